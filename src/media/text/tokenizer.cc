#include "media/text/tokenizer.h"

#include <algorithm>

#include "media/text/normalize.h"
#include "media/text/split.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

using Take = FunctionRef<void(const Token&)>;

// Gives each literal token to `take`, leftmost and longest first, and what lies between them to `go_on`.
void take_literals(Text text, const Vocabulary& literals, Take take, FunctionRef<void(Text&&)> go_on) {
  if (literals.ids.empty()) {
    go_on(std::move(text));
    return;
  }
  uint32_t done = 0;
  const auto go_on_until = [&](uint32_t end) {
    Text part;
    part.append(text, {done, end});
    if (part.size() > 0) go_on(std::move(part));
  };
  for (uint32_t at = 0; at < text.size(); at = std::max(at + 1, done)) {
    const auto literal = literals.ids.longest_prefix(text.characters().substr(at));
    if (!literal) continue;
    go_on_until(at);
    const Span span{at, done = at + literal->length};
    take({span.of(text.characters()), literal->number, text.origin(span)});
  }
  if (done == 0) {
    go_on(std::move(text));
  } else {
    go_on_until(text.size());
  }
}

size_t size_without_spaces(std::u32string_view word) {
  while (!word.empty() && is_space(word.back())) word.remove_suffix(1);
  return word.size() - end_of_run(word, 0, is_space);
}

// False unless the vocabulary's pieces make up the whole word.
bool find_pieces(std::u32string_view word, const WordPieces& rules, const Trie& ids, std::vector<Trie::Match>& pieces) {
  if (word.size() > rules.longest_word) return false;
  while (!word.empty()) {
    const auto piece = ids.longest_prefix(word, pieces.empty() ? Trie::kRoot : ids.walk(rules.prefix));
    if (!piece) return false;
    pieces.push_back(*piece);
    word.remove_prefix(piece->length);
  }
  return true;
}

void take_words(const Tokenizer& tokenizer, const Text& text, Take take) {
  std::vector<Trie::Match> pieces;
  for (const Span span : tokenizer.split(text.characters())) {
    const std::u32string_view word = span.of(text.characters());
    if (tokenizer.fewest_characters > 0 && size_without_spaces(word) < tokenizer.fewest_characters) continue;
    pieces.clear();
    if (!tokenizer.vocabulary) {
      pieces.push_back({span.size(), 0});
    } else if (tokenizer.pieces) {
      if (!find_pieces(word, *tokenizer.pieces, tokenizer.vocabulary->ids, pieces)) pieces.clear();
    } else if (const auto id = tokenizer.vocabulary->ids.find(word); id && *id < tokenizer.id_limit) {
      pieces.push_back({span.size(), *id});
    }
    if (pieces.empty() && tokenizer.unknown_id) pieces.push_back({span.size(), *tokenizer.unknown_id});
    for (uint32_t at = span.begin; const Trie::Match& piece : pieces) {
      const Span part{at, at + piece.length};
      take({part.of(text.characters()), piece.number, text.origin(part), at > span.begin});
      at = part.end;
    }
  }
}

}  // namespace

Text rewritten(Text text, const std::vector<Rewrite>& rewrites) {
  for (const Rewrite& rewrite : rewrites) text = rewrite(text);
  return text;
}

void Tokenizer::run(std::string_view bytes, Take take) const {
  take_literals(rewritten(Text(bytes), cleaning), literal_tokens, take, [&](Text&& part) {
    take_literals(rewritten(std::move(part), normalizers), normalized_literal_tokens, take,
                  [&](const Text& rest) { take_words(*this, rest, take); });
  });
}

std::optional<int64_t> Tokenizer::id_of(std::string_view token) const {
  const auto id = literal_tokens.find(token);
  return id || !vocabulary ? id : vocabulary->find(token);
}

int64_t Tokenizer::highest_id() const {
  return std::max({vocabulary ? std::min(vocabulary->highest_id, id_limit - 1) : 0, literal_tokens.highest_id,
                   normalized_literal_tokens.highest_id});
}

void KerasRules::apply_to(Tokenizer& tokenizer) const {
  if (lowercase) tokenizer.normalizers.emplace_back(lower_case);
  tokenizer.normalizers.push_back(turn_into_separator(filters, separator));
  tokenizer.split = split_on(separator);
}

void BertNormalizer::apply_to(Tokenizer& tokenizer) const {
  if (drops_controls) tokenizer.normalizers.emplace_back(clean_as_bert);
  if (spaces_out_chinese) tokenizer.normalizers.emplace_back(space_out_chinese);
  if (strips_accents.value_or(lowercase)) tokenizer.normalizers.emplace_back(strip_accents);
  if (lowercase) tokenizer.normalizers.emplace_back(lower_each_character);
}

}  // namespace inferry::media
