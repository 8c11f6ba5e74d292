#include "media/text/unicode.h"

#include <utf8proc.h>

#include <array>

#include "base/errors.h"

namespace inferry::media {

void from_utf8(std::string_view bytes, std::u32string& characters) {
  const auto* const data = reinterpret_cast<const uint8_t*>(bytes.data());
  characters.clear();
  characters.reserve(bytes.size());
  for (ptrdiff_t at = 0; at < std::ssize(bytes);) {
    utf8proc_int32_t character = data[at];
    const ptrdiff_t length = is_ascii(character) ? 1 : utf8proc_iterate(data + at, std::ssize(bytes) - at, &character);
    if (length < 0) throw invalid("the text is not UTF-8 at byte {}", at).with_remedy("Encode it as UTF-8.");
    characters.push_back(static_cast<char32_t>(character));
    at += length;
  }
}

std::u32string from_utf8(std::string_view bytes) {
  std::u32string characters;
  from_utf8(bytes, characters);
  return characters;
}

std::string to_utf8(std::u32string_view characters) {
  std::string bytes;
  for (const char32_t character : characters) {
    std::array<uint8_t, 4> encoded{};
    const auto length = utf8proc_encode_char(static_cast<int32_t>(character), encoded.data());
    bytes.append(reinterpret_cast<const char*>(encoded.data()), length);
  }
  return bytes;
}

std::string_view category_of(char32_t character) {
  return {utf8proc_category_string(static_cast<int32_t>(character)), 2};
}

bool is_space(char32_t character) {
  if (is_ascii(character)) return in_range(character, '\t', '\r') || in_range(character, 0x1C, ' ');
  return character == 0x85 || (character <= 0x3000 && category_of(character)[0] == 'Z');
}

bool is_digit(char32_t character) { return category_of(character) == "Nd"; }

bool is_word_character(char32_t character) {
  const char kind = category_of(character)[0];
  return kind == 'L' || kind == 'N' || character == '_';
}

char32_t to_lower(char32_t character) { return utf8proc_tolower(static_cast<int32_t>(character)); }

// By way of the capital, which joins letters such as σ and ς.
char32_t fold_case(char32_t character) { return to_lower(utf8proc_toupper(static_cast<int32_t>(character))); }

}  // namespace inferry::media
