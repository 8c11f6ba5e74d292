#include "media/text/normalize.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>

#include "media/text/unicode.h"

namespace inferry::media {
namespace {

constexpr char32_t kFirstMark = 0x300;

int combining_class(char32_t character) {
  return character < kFirstMark ? 0 : utf8proc_get_property(static_cast<int32_t>(character))->combining_class;
}

struct Placed {
  char32_t character;
  Span origin;
};

void flush(std::vector<Placed>& pending, Text& out) {
  for (const Placed& placed : pending) out.append(placed.character, placed.origin);
  pending.clear();
}

// utf8proc's own routine loses the origins, and takes quadratic time on a run of marks.
Text decompose(const Text& text, int options) {
  Text out;
  std::vector<Placed> marks;
  const auto flush_marks = [&] {
    if (marks.empty()) return;
    std::ranges::stable_sort(marks, {}, [](const Placed& mark) { return combining_class(mark.character); });
    flush(marks, out);
  };
  std::array<int32_t, 32> parts{};  // The longest decomposition has 18.
  for (uint32_t at = 0; at < text.size(); ++at) {
    parts[0] = static_cast<int32_t>(text[at]);
    const auto count = is_ascii(text[at]) ? 1
                                          : utf8proc_decompose_char(parts[0], parts.data(), parts.size(),
                                                                    static_cast<utf8proc_option_t>(options), nullptr);
    for (int i = 0; i < count; ++i) {
      const auto part = static_cast<char32_t>(parts.at(i));
      if (combining_class(part) != 0) {
        marks.push_back({part, text.origin(at)});
      } else {
        flush_marks();
        out.append(part, text.origin(at));
      }
    }
  }
  flush_marks();
  return out;
}

std::optional<char32_t> composite_of(char32_t first, char32_t second) {
  constexpr char32_t kVowelYae = 0x11A7;  // utf8proc 2.8 takes it for a final consonant, and swallows it.
  if (second < kFirstMark || second == kVowelYae) return std::nullopt;
  std::array pair = {static_cast<int32_t>(first), static_cast<int32_t>(second)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(pair.data(), 2, options) != 1) return std::nullopt;
  return static_cast<char32_t>(pair[0]);
}

Text compose(const Text& decomposed) {
  Text out;
  std::vector<Placed> cluster;  // A character, and the marks that have not merged into it.
  for (uint32_t at = 0; at < decomposed.size(); ++at) {
    const Placed next{decomposed[at], decomposed.origin(at)};
    const int order = combining_class(next.character);
    const bool reaches_first =
        cluster.size() == 1 || (!cluster.empty() && combining_class(cluster.back().character) < order);
    if (const auto both = reaches_first ? composite_of(cluster[0].character, next.character) : std::nullopt) {
      cluster[0] = {*both, {cluster[0].origin.begin, std::max(cluster[0].origin.end, next.origin.end)}};
      continue;
    }
    if (order == 0) flush(cluster, out);
    cluster.push_back(next);
  }
  flush(cluster, out);
  return out;
}

bool is_case_ignorable(char32_t character) {
  constexpr std::u32string_view kWithinWords =
      U"'.:\u00B7\u0387\u055F\u05F4\u2018\u2019\u2024\u2027\uFE13\uFE52\uFE55\uFF07\uFF0E\uFF1A";
  const std::string_view kind = category_of(character);
  return kind == "Mn" || kind == "Me" || kind == "Cf" || kind == "Lm" || kind == "Sk" ||
         kWithinWords.find(character) != std::u32string_view::npos;
}

bool is_cased(char32_t character) {
  const std::string_view kind = category_of(character);
  const auto code = static_cast<int32_t>(character);
  return kind == "Lu" || kind == "Ll" || character == U'ª' || character == U'º' ||
         utf8proc_tolower(code) != utf8proc_toupper(code);
}

bool ends_a_word(std::u32string_view text, size_t at) {
  const auto before = std::find_if_not(text.rend() - static_cast<ptrdiff_t>(at), text.rend(), is_case_ignorable);
  const auto* const after = std::find_if_not(text.data() + at + 1, text.data() + text.size(), is_case_ignorable);
  return before != text.rend() && is_cased(*before) && (after == text.data() + text.size() || !is_cased(*after));
}

Text lowered(const Text& text, bool final_sigma) {
  Text out;
  for (uint32_t at = 0; at < text.size(); ++at) {
    const bool is_final = final_sigma && text[at] == U'Σ' && ends_a_word(text.characters(), at);
    out.append(is_final ? U'ς' : to_lower(text[at]), text.origin(at));
    if (text[at] == U'İ') out.append(U'\u0307', text.origin(at));
  }
  return out;
}

Text without(const Text& text, bool (*unwanted)(char32_t)) {
  Text out;
  for (uint32_t at = 0; at < text.size(); ++at) {
    if (!unwanted(text[at])) out.append(text[at], text.origin(at));
  }
  return out;
}

bool is_control(char32_t character) {
  if (in_range(character, ' ', '~') || character == '\t' || character == '\n' || character == '\r') return false;
  const std::string_view kind = category_of(character);
  return kind == "Cc" || kind == "Cf" || kind == "Co" || character == U'\uFFFD';
}

// Hugging Face's ranges, which start Extension E at U+2B920 where Unicode has U+2B820.
bool is_chinese(char32_t character) {
  return in_range(character, 0x4E00, 0x9FFF) || in_range(character, 0x3400, 0x4DBF) ||
         in_range(character, 0xF900, 0xFAFF) || in_range(character, 0x20000, 0x2A6DF) ||
         in_range(character, 0x2A700, 0x2B81F) || in_range(character, 0x2B920, 0x2CEAF) ||
         in_range(character, 0x2F800, 0x2FA1F);
}

}  // namespace

Text to_nfd(const Text& text) { return decompose(text, UTF8PROC_DECOMPOSE); }
Text to_nfkd(const Text& text) { return decompose(text, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT); }
Text to_nfc(const Text& text) { return compose(to_nfd(text)); }
Text to_nfkc(const Text& text) { return compose(to_nfkd(text)); }

Text lower_case(const Text& text) { return lowered(text, true); }
Text lower_each_character(const Text& text) { return lowered(text, false); }

Text strip_accents(const Text& text) {
  return without(to_nfd(text),
                 [](char32_t character) { return !is_ascii(character) && category_of(character) == "Mn"; });
}

Text drop_marks(const Text& text) {
  return without(text, [](char32_t character) { return category_of(character)[0] == 'M'; });
}

Text clean_as_bert(const Text& text) {
  Text out;
  for (uint32_t at = 0; at < text.size(); ++at) {
    if (!is_control(text[at])) out.append(is_space(text[at]) ? U' ' : text[at], text.origin(at));
  }
  return out;
}

Text space_out_chinese(const Text& text) {
  Text out;
  for (uint32_t at = 0; at < text.size(); ++at) {
    const bool spaced = is_chinese(text[at]);
    if (spaced) out.append(' ', text.origin(at));
    out.append(text[at], text.origin(at));
    if (spaced) out.append(' ', text.origin(at));
  }
  return out;
}

}  // namespace inferry::media
