#pragma once

#include "media/text/text.h"

namespace inferry::media {

// Unicode's normal forms.
Text to_nfc(const Text& text);
Text to_nfd(const Text& text);
Text to_nfkc(const Text& text);
Text to_nfkd(const Text& text);

// Python's str.lower(), where a sigma that ends a word becomes ς.
Text lower_case(const Text& text);
// Without regard to neighbours, as Hugging Face's tokenizers do it.
Text lower_each_character(const Text& text);

// NFD, without the nonspacing marks.
Text strip_accents(const Text& text);
// Drops marks of every kind, and decomposes nothing.
Text drop_marks(const Text& text);
// Drops control characters, and makes all white space plain.
Text clean_as_bert(const Text& text);
// Puts spaces around each Chinese character, as BERT does.
Text space_out_chinese(const Text& text);

}  // namespace inferry::media
