#pragma once

#include "media/text/text.h"

namespace inferry::media {

// Python's str.split().
std::vector<Span> split_on_whitespace(std::u32string_view text);
// The same, but for four control characters that only Python takes for white space.
std::vector<Span> split_on_unicode_space(std::u32string_view text);
// Each character, spaces too.
std::vector<Span> split_into_characters(std::u32string_view text);
// BERT's words: white space divides, and each punctuation mark stands alone.
std::vector<Span> split_as_bert(std::u32string_view text);
// Runs of letters, and runs of other symbols, as Hugging Face's `Whitespace` gives them.
std::vector<Span> split_letters_from_symbols(std::u32string_view text);

// The pieces between separators that are not empty.
Splitter split_on(std::u32string separator);
// Puts `separator` in place of each of `characters`.
Rewrite turn_into_separator(std::u32string characters, std::u32string separator);
// Python's separator.join(split(text)).
Rewrite join_words(Splitter split, std::u32string separator);

// The end of the run of characters from `begin` that are `wanted`.
template <class Predicate>
uint32_t end_of_run(std::u32string_view text, uint32_t begin, Predicate wanted) {
  while (begin < text.size() && wanted(text[begin])) ++begin;
  return begin;
}

}  // namespace inferry::media
