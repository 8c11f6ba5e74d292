#include "media/text/jieba.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "media/text/jieba_dictionary.h"
#include "media/text/jieba_folder.h"
#include "media/text/jieba_hmm.h"
#include "media/text/split.h"

namespace inferry::media {
namespace {

std::shared_ptr<const JiebaDictionary> standard_dictionary() {
  static const auto dictionary =
      std::make_shared<const JiebaDictionary>(JiebaDictionary::read(find_jieba_folder() / "dict.txt"));
  return dictionary;
}

const JiebaHmm& standard_hmm() {
  static const JiebaHmm hmm(find_jieba_folder() / "finalseg");
  return hmm;
}

// Only runs of these are looked up. Any other character is a word by itself.
bool may_be_in_word(char32_t character) {
  return JiebaHmm::knows(character) || is_ascii_alphanumeric(character) ||
         std::u32string_view(U"+#&._%-").find(character) != std::u32string_view::npos;
}

void append_characters(Span span, std::vector<Span>& words) {
  for (uint32_t at = span.begin; at < span.end; ++at) words.push_back({at, at + 1});
}

// The end of [a-zA-Z0-9]+(\.\d+)?%? from `begin`.
uint32_t end_of_alphanumeric(std::u32string_view text, uint32_t begin) {
  uint32_t end = end_of_run(text, begin, is_ascii_alphanumeric);
  if (end + 1 < text.size() && text[end] == '.' && is_ascii_digit(text[end + 1])) {
    end = end_of_run(text, end + 1, is_ascii_digit);
  }
  return end < text.size() && text[end] == '%' ? end + 1 : end;
}

class Jieba {
 public:
  explicit Jieba(const JiebaOptions& options)
      : dictionary_(options.dictionary
                        ? std::make_shared<const JiebaDictionary>(JiebaDictionary::read(*options.dictionary))
                        : standard_dictionary()),
        total_(dictionary_->total) {
    std::vector<UserWord> added;
    for (const auto& file : options.user_dictionaries) {
      std::ranges::move(read_user_dictionary(file), std::back_inserter(added));
    }
    std::vector<std::string_view> spellings;
    spellings.reserve(added.size());
    for (const UserWord& entry : added) spellings.emplace_back(entry.word);
    user_words_ = Trie(spellings);
    if (std::ranges::count(added, 0, &UserWord::frequency) > 0) banned_words_ = Trie(spellings);
    for (const UserWord& entry : added) {
      const std::u32string word = from_utf8(entry.word);
      const int64_t frequency = entry.frequency ? *entry.frequency : frequency_to_keep_whole(word);
      user_words_.set(word, frequency);
      if (frequency == 0) banned_words_.set(word, 0);
      total_ += frequency;
    }
    // Set last, since jieba weighs new words without it.
    if (options.hmm) hmm_ = &standard_hmm();
  }

  std::vector<Span> cut(std::u32string_view text) const {
    std::vector<Span> words;
    words.reserve(text.size());
    std::vector<Route> routes;
    for (uint32_t begin = 0; begin < text.size();) {
      uint32_t end = end_of_run(text, begin, may_be_in_word);
      if (end > begin) {
        cut_block(text, {begin, end}, routes, words);
      } else {
        end += text.substr(begin).starts_with(U"\r\n") ? 2 : 1;
        words.push_back({begin, end});
      }
      begin = end;
    }
    return words;
  }

 private:
  // The likeliest way from a character to the end of its block.
  struct Route {
    double score = 0;
    uint32_t first_word_size = 0;
  };

  // Where some characters lead in both lists of words.
  struct Place {
    Trie::Node standard = Trie::kRoot;
    Trie::Node user = Trie::kRoot;

    bool exists() const { return standard != Trie::kNowhere || user != Trie::kNowhere; }
  };

  Place place_of(std::u32string_view word) const {
    return {dictionary_->frequencies.walk(word), user_words_.walk(word)};
  }

  int64_t frequency_at(Place place) const {
    const int64_t own = user_words_.number_at(place.user);
    return own >= 0 ? own : std::max<int64_t>(dictionary_->frequencies.number_at(place.standard), 0);
  }

  // jieba's suggest_freq: just enough for the word to beat its own parts.
  int64_t frequency_to_keep_whole(std::u32string_view word) const {
    const auto total = static_cast<double>(total_);
    double probability = 1;
    for (const Span part : cut(word)) {
      const Place place = place_of(part.of(word));
      probability *= static_cast<double>(place.exists() ? frequency_at(place) : 1) / total;
    }
    return std::max(static_cast<int64_t>(probability * total) + 1, frequency_at(place_of(word)));
  }

  // The sums are in jieba's order, and a tie goes to the longer word.
  void find_routes(std::u32string_view block, std::vector<Route>& routes) const {
    const double log_total = std::log(static_cast<double>(total_));
    routes.assign(block.size() + 1, {});
    // The dictionary is larger than the processor's nearer caches.
    const Trie& trie = dictionary_->frequencies;
    for (const char32_t character : block) trie.prefetch(Trie::kRoot, character);
    for (size_t at = 1; at < block.size(); ++at) trie.prefetch(trie.next(Trie::kRoot, block[at - 1]), block[at]);
    for (size_t begin = block.size(); begin-- > 0;) {
      Route& best = routes[begin];
      Place place;
      for (size_t end = begin; end < block.size() && place.exists();) {
        const char32_t character = block[end++];
        place = {trie.next(place.standard, character), user_words_.next(place.user, character)};
        const int64_t frequency = frequency_at(place);
        if (frequency == 0) continue;
        const double score = std::log(static_cast<double>(frequency)) - log_total + routes[end].score;
        if (best.first_word_size == 0 || score >= best.score) best = {score, static_cast<uint32_t>(end - begin)};
      }
      if (best.first_word_size == 0) best = {routes[begin + 1].score - log_total, 1};
    }
  }

  void cut_block(std::u32string_view text, Span block, std::vector<Route>& routes, std::vector<Span>& words) const {
    find_routes(block.of(text), routes);
    const auto word_size = [&](uint32_t at) { return routes[at - block.begin].first_word_size; };
    for (uint32_t begin = block.begin; begin < block.end;) {
      // Lone characters are gathered: all of them for the HMM, and without it only Latin letters and digits.
      uint32_t end = begin;
      while (word_size(end) == 1 && (hmm_ != nullptr || is_ascii_alphanumeric(text[end]))) ++end;
      if (end == begin) end += word_size(begin);
      if (hmm_ == nullptr || end - begin == word_size(begin)) {
        words.push_back({begin, end});
      } else if (frequency_at(place_of(Span{begin, end}.of(text))) > 0) {
        append_characters({begin, end}, words);
      } else {
        cut_unknown(text.substr(0, end), begin, words);
      }
      begin = end;
    }
  }

  // Cuts `text` from `begin` to its end.
  void cut_unknown(std::u32string_view text, uint32_t begin, std::vector<Span>& words) const {
    const auto is_symbol = [](char32_t character) { return is_ascii(character) && !is_ascii_alphanumeric(character); };
    for (uint32_t end = 0; begin < text.size(); begin = end) {
      if (is_ascii(text[begin])) {
        end = is_symbol(text[begin]) ? end_of_run(text, begin, is_symbol) : end_of_alphanumeric(text, begin);
        words.push_back({begin, end});
        continue;
      }
      end = end_of_run(text, begin, JiebaHmm::knows);
      hmm_->cut(text, {begin, end}, [&](Span word) {
        if (banned_words_.find(word.of(text))) {
          append_characters(word, words);
        } else {
          words.push_back(word);
        }
      });
    }
  }

  std::shared_ptr<const JiebaDictionary> dictionary_;
  Trie user_words_;
  Trie banned_words_;  // Those that were given a frequency of 0, which the HMM must not find either.
  int64_t total_;
  const JiebaHmm* hmm_ = nullptr;
};

}  // namespace

Splitter jieba_splitter(const JiebaOptions& options) {
  return [jieba = std::make_shared<const Jieba>(options)](std::u32string_view text) { return jieba->cut(text); };
}

}  // namespace inferry::media
