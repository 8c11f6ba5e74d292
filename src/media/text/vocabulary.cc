#include "media/text/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/text_lines.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

bool ends_in_number_column(std::string_view line) {
  const size_t before = line.find_last_not_of("0123456789");
  return before > 0 && before < line.size() - 1 &&
         std::string_view("\t ,;:").find(line[before]) != std::string_view::npos;
}

bool is_piece_of_json(std::string_view line) {
  return (line.starts_with('"') || line.starts_with("{\"") || line.starts_with("[\"")) &&
         (line.find("\": ") != std::string_view::npos || line.find("\", \"") != std::string_view::npos);
}

}  // namespace

Vocabulary::Vocabulary(std::span<const std::string_view> tokens, std::span<const int64_t> their_ids) : ids(tokens) {
  std::u32string token;
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (their_ids[index] < 0 || their_ids[index] > kHighestId) {
      throw invalid("the id of '{}' is {}, which is not from 0 to {}", tokens[index], their_ids[index], kHighestId);
    }
    from_utf8(tokens[index], token);
    ids.set(token, their_ids[index]);
    highest_id = std::max(highest_id, their_ids[index]);
  }
}

Vocabulary Vocabulary::numbered(std::span<const std::string_view> tokens, int64_t first_id) {
  if (tokens.empty()) throw invalid("the vocabulary is empty");
  std::vector<int64_t> ids(tokens.size());
  std::iota(ids.begin(), ids.end(), first_id);
  return {tokens, ids};
}

Vocabulary Vocabulary::from_lines(std::string_view content, int64_t first_id) {
  std::vector<std::string_view> lines = split_utf8_lines(content);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    // A vocabulary of characters may have a line for the space.
    if (!trimmed(line).empty()) line = trimmed(line);
  }
  if (const auto line = std::ranges::find_if(lines, is_piece_of_json); line != lines.end()) {
    throw invalid("line {} is JSON, but the file does not begin as JSON", line - lines.begin() + 1)
        .with_remedy("Remove the comment or other text around the JSON.");
  }
  // Taken as tokens, such lines would match no word. Whether the numbers are ids or counts cannot be told.
  if (2 * std::ranges::count_if(lines, ends_in_number_column) > std::ssize(lines)) {
    throw invalid("the lines have a number after each token")
        .with_remedy("Keep only the tokens, in the order of their ids, or write a JSON object of tokens and ids.");
  }
  return numbered(lines, first_id);
}

std::optional<int64_t> Vocabulary::find(std::string_view token) const { return ids.find(from_utf8(token)); }

}  // namespace inferry::media
