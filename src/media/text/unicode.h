#pragma once

#include <string>
#include <string_view>

// UTF-8, and the classes of characters as Python defines them.
namespace inferry::media {

// Throws at the first byte that is not UTF-8.
std::u32string from_utf8(std::string_view bytes);
// The same into a buffer, for loops.
void from_utf8(std::string_view bytes, std::u32string& characters);
std::string to_utf8(std::u32string_view characters);

constexpr bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

constexpr bool in_range(char32_t character, char32_t first, char32_t last) {
  return character >= first && character <= last;
}
constexpr bool is_ascii(char32_t character) { return character < 0x80; }
constexpr bool is_ascii_digit(char32_t character) { return in_range(character, '0', '9'); }
constexpr bool is_ascii_letter(char32_t character) { return in_range(character | 0x20U, 'a', 'z'); }
constexpr bool is_ascii_alphanumeric(char32_t character) {
  return is_ascii_digit(character) || is_ascii_letter(character);
}

// Unicode's general category, as "Lu".
std::string_view category_of(char32_t character);

// What \s, \d and \w match.
bool is_space(char32_t character);
bool is_digit(char32_t character);
bool is_word_character(char32_t character);

char32_t to_lower(char32_t character);
// One character that stands for all the cases of a letter.
char32_t fold_case(char32_t character);

}  // namespace inferry::media
