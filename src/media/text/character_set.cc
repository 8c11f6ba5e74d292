#include "media/text/character_set.h"

#include <algorithm>

namespace inferry::media {
namespace {

constexpr char32_t kLastCasedCharacter = 0x1E943;

bool in_class(char name, char32_t character, bool ascii_only) {
  const char kind = static_cast<char>(name | 0x20);
  bool member = kind == 'd' && is_digit(character);
  if (kind == 'w') member = is_word_character(character);
  if (kind == 's') member = is_space(character) && !(ascii_only && in_range(character, 0x1C, 0x1F));
  if (ascii_only && !is_ascii(character)) member = false;
  return member == (name == kind);
}

}  // namespace

CharacterSet::CharacterSet(Members members, bool ignore_case, bool ascii_only)
    : members_(std::move(members)), ignore_case_(ignore_case), ascii_only_(ascii_only) {
  auto all = members_.ranges;
  if (ignore_case) {
    for (const auto& [first, last] : members_.ranges) {
      for (char32_t character = first; character <= std::min(last, kLastCasedCharacter); ++character) {
        if (const char32_t other = folded(character); other != character) all.emplace_back(other, other);
      }
    }
  }
  std::ranges::sort(all);
  auto& merged = members_.ranges;
  merged.clear();
  for (const auto& range : all) {
    if (merged.empty() || range.first > merged.back().second) merged.push_back(range);
    merged.back().second = std::max(merged.back().second, range.second);
  }
  for (char32_t character = 0; is_ascii(character); ++character) ascii_[character] = look_up(character);
}

char32_t CharacterSet::folded(char32_t character) const {
  return ignore_case_ && (!ascii_only_ || is_ascii(character)) ? fold_case(character) : character;
}

bool CharacterSet::look_up(char32_t character) const {
  const char32_t key = folded(character);
  const auto range = std::ranges::lower_bound(members_.ranges, key, {}, &std::pair<char32_t, char32_t>::second);
  const bool member =
      (range != members_.ranges.end() && range->first <= key) ||
      std::ranges::any_of(members_.classes, [&](char name) { return in_class(name, character, ascii_only_); });
  return member != members_.negated;
}

}  // namespace inferry::media
