#pragma once

#include <optional>

#include "base/function_ref.h"
#include "media/text/text.h"
#include "media/text/vocabulary.h"

namespace inferry::media {

struct Token {
  std::u32string_view characters;  // Valid during the call that gives the token.
  int64_t id = 0;
  Span origin;
  bool continues_word = false;
};

// Cuts each word into the longest pieces that the vocabulary has.
struct WordPieces {
  std::u32string prefix = U"##";  // Of each piece but the first.
  size_t longest_word = 100;      // A longer one is unknown.
};

// From a text to its tokens, by the members in their order.
struct Tokenizer {
  std::vector<Rewrite> cleaning;
  Vocabulary literal_tokens;  // Such as [MASK]. They are taken out whole, wherever they stand.
  std::vector<Rewrite> normalizers;
  Vocabulary normalized_literal_tokens;
  Splitter split;
  size_t fewest_characters = 0;  // Shorter words are dropped. White space at their ends does not count.
  std::optional<WordPieces> pieces;
  std::optional<Vocabulary> vocabulary;  // Without one, every word is a token.
  int64_t id_limit = INT64_MAX;          // Tokens from this id on are unknown.
  std::optional<int64_t> unknown_id;     // Without one, unknown words are dropped.

  void run(std::string_view bytes, FunctionRef<void(const Token&)> take) const;

  std::optional<int64_t> id_of(std::string_view token) const;
  int64_t highest_id() const;
};

Text rewritten(Text text, const std::vector<Rewrite>& rewrites);

// Keras's Tokenizer, with its defaults.
struct KerasRules {
  bool lowercase = true;
  std::u32string filters = U"!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n";
  std::u32string separator = U" ";

  void apply_to(Tokenizer& tokenizer) const;
};

// Hugging Face's BertNormalizer, with its defaults.
struct BertNormalizer {
  bool drops_controls = true;
  bool spaces_out_chinese = true;
  bool lowercase = true;
  std::optional<bool> strips_accents;  // By default, as `lowercase`.

  void apply_to(Tokenizer& tokenizer) const;
};

}  // namespace inferry::media
