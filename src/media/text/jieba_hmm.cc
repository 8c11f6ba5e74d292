#include "media/text/jieba_hmm.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/errors.h"
#include "base/files.h"

namespace inferry::media {
namespace {

// A character's place in its word. jieba breaks ties towards the later letter, so the order matters.
enum State : uint8_t { kBegin, kEnd, kMiddle, kSingle };
constexpr std::u32string_view kStateLetters = U"BEMS";
constexpr std::array<std::array<State, 2>, 4> kStatesBefore = {
    {{kEnd, kSingle}, {kBegin, kMiddle}, {kBegin, kMiddle}, {kEnd, kSingle}}};
constexpr double kImpossible = -3.14e100;

Error damaged() { return invalid("this is not one of jieba's tables").with_remedy("Install jieba again."); }

size_t state_named(char32_t letter) {
  const size_t state = kStateLetters.find(letter);
  if (state == std::u32string_view::npos) throw damaged();
  return state;
}

// Reads `P={'B': {'\u4e00': -3.65, ...}, ...}`, or a table of one level, which has no outer key.
void read_table(const std::filesystem::path& file, FunctionRef<void(char32_t outer, char32_t key, double)> visit) try {
  const std::string content = read_file(file);
  std::string_view rest = content;
  const auto take_through = [&](char end) {
    const size_t at = rest.find(end);
    if (at == std::string_view::npos) throw damaged();
    const std::string_view taken = rest.substr(0, at);
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', at + 1), rest.size()));
    return taken;
  };
  take_through('{');
  char32_t outer = 0;
  while (rest.find('\'') != std::string_view::npos) {
    take_through('\'');
    const std::string_view name = take_through('\'');
    uint32_t key = name.size() == 1 ? name.front() : 0;
    if (name.starts_with("\\u")) std::from_chars(name.data() + 2, name.data() + name.size(), key, 16);
    take_through(':');
    if (rest.starts_with('{')) {
      outer = key;
      continue;
    }
    double value = 0;
    if (key == 0 || std::from_chars(rest.data(), rest.data() + rest.size(), value).ec != std::errc()) throw damaged();
    visit(outer, key, value);
  }
  if (rest.find(outer == 0 ? "}" : "}}") == std::string_view::npos) throw damaged();
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace

JiebaHmm::JiebaHmm(const std::filesystem::path& folder) {
  start_.fill(kImpossible);
  transition_.fill(start_);
  emission_.assign(kLast - kFirst + 1, start_);
  read_table(folder / "prob_start.py",
             [&](char32_t, char32_t state, double value) { start_[state_named(state)] = value; });
  read_table(folder / "prob_trans.py", [&](char32_t from, char32_t to, double value) {
    transition_[state_named(from)][state_named(to)] = value;
  });
  read_table(folder / "prob_emit.py", [&](char32_t state, char32_t character, double value) {
    if (knows(character)) emission_[character - kFirst][state_named(state)] = value;
  });
}

// Viterbi's algorithm. The sums are in jieba's order, since rounding decides between impossible paths.
void JiebaHmm::cut(std::u32string_view text, Span run, FunctionRef<void(Span)> take_word) const {
  ByState scores = emission_[text[run.begin] - kFirst];
  for (size_t state = 0; state < 4; ++state) scores[state] += start_[state];
  // For each character, two bits for each state: the best state before it. Later, the character's own state.
  std::string path(run.size(), 0);
  for (uint32_t at = 1; at < run.size(); ++at) {
    const ByState& emission = emission_[text[run.begin + at] - kFirst];
    const ByState earlier = scores;
    unsigned choices = 0;
    for (size_t state = 0; state < 4; ++state) {
      const auto [first, second] = kStatesBefore[state];
      const double by_first = earlier[first] + transition_[first][state] + emission[state];
      const double by_second = earlier[second] + transition_[second][state] + emission[state];
      scores[state] = std::max(by_first, by_second);
      choices |= unsigned{by_second >= by_first ? second : first} << (2 * state);
    }
    path[at] = static_cast<char>(choices);
  }
  unsigned state = scores[kSingle] >= scores[kEnd] ? kSingle : kEnd;
  for (uint32_t at = run.size(); at-- > 0;) {
    const auto choices = static_cast<uint8_t>(std::exchange(path[at], static_cast<char>(state)));
    state = (choices >> (2 * state)) & 3U;
  }
  for (uint32_t begin = run.begin, at = run.begin; at < run.end; ++at) {
    const char place = path[at - run.begin];
    if (place == kEnd || place == kSingle) take_word({std::exchange(begin, at + 1), at + 1});
  }
}

}  // namespace inferry::media
