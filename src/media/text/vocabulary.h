#pragma once

#include "media/text/trie.h"

namespace inferry::media {

inline constexpr int64_t kHighestId = int64_t{1} << 53;

struct Vocabulary {
  Trie ids;
  int64_t highest_id = 0;

  // Of two entries for one token, the later counts.
  Vocabulary(std::span<const std::string_view> tokens, std::span<const int64_t> their_ids);
  Vocabulary() = default;

  static Vocabulary numbered(std::span<const std::string_view> tokens, int64_t first_id);
  // A token on each line. A blank line takes an id too.
  static Vocabulary from_lines(std::string_view content, int64_t first_id);

  std::optional<int64_t> find(std::string_view token) const;
};

}  // namespace inferry::media
