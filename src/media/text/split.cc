#include "media/text/split.h"

#include <algorithm>

#include "media/text/unicode.h"

namespace inferry::media {
namespace {

// Neighbours of one role make a word, if that role is `letter` or `symbol`.
enum class Role { space, letter, symbol, alone };

template <class RoleOf>
std::vector<Span> split_by(std::u32string_view text, RoleOf role_of) {
  std::vector<Span> words;
  Role previous = Role::space;
  for (uint32_t at = 0; at < text.size(); ++at) {
    const Role role = role_of(text[at]);
    if (role == Role::alone || (role != Role::space && role != previous)) words.push_back({at, at});
    if (role != Role::space) ++words.back().end;
    previous = role;
  }
  return words;
}

// Unicode's white space, to which Python adds four control characters.
bool is_unicode_space(char32_t character) { return is_space(character) && !in_range(character, 0x1C, 0x1F); }

}  // namespace

std::vector<Span> split_on_whitespace(std::u32string_view text) {
  return split_by(text, [](char32_t character) { return is_space(character) ? Role::space : Role::letter; });
}

std::vector<Span> split_on_unicode_space(std::u32string_view text) {
  return split_by(text, [](char32_t character) { return is_unicode_space(character) ? Role::space : Role::letter; });
}

std::vector<Span> split_into_characters(std::u32string_view text) {
  return split_by(text, [](char32_t) { return Role::alone; });
}

std::vector<Span> split_as_bert(std::u32string_view text) {
  return split_by(text, [](char32_t character) {
    if (is_ascii_alphanumeric(character)) return Role::letter;
    if (is_unicode_space(character)) return Role::space;
    return in_range(character, '!', '~') || category_of(character)[0] == 'P' ? Role::alone : Role::letter;
  });
}

std::vector<Span> split_letters_from_symbols(std::u32string_view text) {
  return split_by(text, [](char32_t character) {
    if (is_unicode_space(character)) return Role::space;
    const std::string_view kind = category_of(character);
    const bool is_joiner = in_range(character, 0x200C, 0x200D);
    const bool is_enclosed_letter = in_range(character, 0x24B6, 0x24E9) || in_range(character, 0x1F130, 0x1F149) ||
                                    in_range(character, 0x1F150, 0x1F169) || in_range(character, 0x1F170, 0x1F189);
    const bool is_letter = kind[0] == 'L' || kind[0] == 'M' || kind == "Nd" || kind == "Nl" || kind == "Pc";
    return is_letter || is_joiner || is_enclosed_letter ? Role::letter : Role::symbol;
  });
}

Splitter split_on(std::u32string separator) {
  return [separator = std::move(separator)](std::u32string_view text) {
    std::vector<Span> words;
    for (size_t begin = 0; begin < text.size();) {
      const size_t end = std::min(text.find(separator, begin), text.size());
      if (end > begin) words.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end)});
      begin = end + separator.size();
    }
    return words;
  };
}

Rewrite turn_into_separator(std::u32string characters, std::u32string separator) {
  std::ranges::sort(characters);
  return [characters = std::move(characters), separator = std::move(separator)](const Text& text) {
    Text out;
    for (uint32_t at = 0; at < text.size(); ++at) {
      const bool divides = std::ranges::binary_search(characters, text[at]);
      for (const char32_t character : divides ? separator : text.characters().substr(at, 1)) {
        out.append(character, text.origin(at));
      }
    }
    return out;
  };
}

Rewrite join_words(Splitter split, std::u32string separator) {
  return [split = std::move(split), separator = std::move(separator)](const Text& text) {
    Text out;
    for (const Span word : split(text.characters())) {
      if (out.size() > 0) {
        for (const char32_t character : separator) out.append(character, text.origin(Span{word.begin, word.begin}));
      }
      out.append(text, word);
    }
    return out;
  };
}

}  // namespace inferry::media
