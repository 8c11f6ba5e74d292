#include "media/text/jieba_dictionary.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

// The sum of any file's frequencies then fits in 64 bits.
constexpr int64_t kMostFrequency = 100'000'000'000;

int64_t parse_frequency(std::string_view field, size_t line_index) {
  const int64_t frequency = to_number<int64_t>(field).value_or(-1);
  if (frequency < 0 || frequency > kMostFrequency) {
    throw invalid("line {} needs a frequency from 0 to {} after its word", line_index + 1, kMostFrequency)
        .with_remedy("Write each line as `word 3`, with one space.");
  }
  return frequency;
}

// Takes the last field off `line` if it has only characters from `first` to `last`.
std::optional<std::string_view> take_last_field(std::string_view& line, char first, char last) {
  const size_t space = line.rfind(' ');
  if (space == std::string_view::npos) return std::nullopt;
  const std::string_view field = line.substr(space + 1);
  if (field.empty() || !std::ranges::all_of(field, [&](char byte) { return byte >= first && byte <= last; })) {
    return std::nullopt;
  }
  line = line.substr(0, space);
  return field;
}

}  // namespace

JiebaDictionary JiebaDictionary::read(const std::filesystem::path& file) try {
  const std::string content = read_file(file);
  std::vector<std::string_view> words = split_utf8_lines(content);
  std::vector<int64_t> frequencies(words.size());
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view line = trimmed(words[index]);
    words[index] = line.substr(0, line.find(' '));
    if (line.empty()) continue;
    const std::string_view rest = line.substr(std::min(words[index].size() + 1, line.size()));
    frequencies[index] = parse_frequency(rest.substr(0, rest.find(' ')), index);
  }
  JiebaDictionary dictionary{Trie(words)};
  std::u32string word;
  for (size_t index = 0; index < words.size(); ++index) {
    from_utf8(words[index], word);
    dictionary.frequencies.set(word, frequencies[index]);
    dictionary.total += frequencies[index];
  }
  if (dictionary.total == 0) throw invalid("the dictionary has no words");
  return dictionary;
} catch (const Error& error) {
  throw error.about(file.string());
}

std::vector<UserWord> read_user_dictionary(const std::filesystem::path& file) try {
  const std::string content = read_file(file);
  const std::vector<std::string_view> lines = split_utf8_lines(content);
  std::vector<UserWord> words;
  for (size_t index = 0; index < lines.size(); ++index) {
    std::string_view line = without_byte_order_mark(trimmed(lines[index]));
    if (line.empty()) continue;
    take_last_field(line, 'a', 'z');
    const auto frequency = take_last_field(line, '0', '9');
    words.push_back({std::string(line), frequency ? std::optional(parse_frequency(*frequency, index)) : std::nullopt});
  }
  return words;
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace inferry::media
