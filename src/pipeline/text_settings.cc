#include "pipeline/text_settings.h"

#include <array>

#include "base/errors.h"
#include "base/files.h"
#include "media/text/jieba.h"
#include "media/text/normalize.h"
#include "media/text/regex.h"
#include "media/text/split.h"
#include "media/text/unicode.h"

namespace inferry::pipeline {
namespace {

using media::SplitKind;
using media::Tokenizer;
using media::VocabularyFile;

std::optional<bool> flag_in(const Setting& step, std::string_view key) {
  const Setting* const setting = step.find(key);
  return setting == nullptr ? std::nullopt : std::optional(setting->flag());
}

std::filesystem::path file_named(const Setting& name) {
  return name.blaming([&] { return path_inside(name.file().parent_path(), name.text()); });
}

// A key that would have no effect is a mistake.
void refuse_keys(const Setting& step, std::initializer_list<std::string_view> keys, std::string_view reason) {
  for (const std::string_view key : keys) {
    if (const Setting* setting = step.find(key)) throw setting->blame(invalid("'{}' {}", key, reason));
  }
}

VocabularyFile read_vocabulary(const Setting& step) {
  const Setting* const name = step.find("vocabulary");
  if (name == nullptr) {
    refuse_keys(step, {"first_id", "num_words", "unknown", "start", "end", "pad_with"}, "needs a `vocabulary`");
    return {};
  }
  const Setting* const first = step.find("first_id");
  const int64_t first_id = first == nullptr ? 0 : first->integer(0, INT32_MAX);
  VocabularyFile file = name->blaming([&] { return VocabularyFile::read(file_named(*name), first_id); });
  if (!file.numbered_by_place) refuse_keys(step, {"first_id"}, "is not for a vocabulary that gives its own ids");
  return file;
}

std::vector<media::Rewrite> read_cleaning(const Setting& step) {
  std::vector<media::Rewrite> cleaning;
  if (const Setting* form = step.find("normalize")) {
    constexpr std::array kForms = {media::to_nfc, media::to_nfd, media::to_nfkc, media::to_nfkd};
    cleaning.emplace_back(kForms[form->choice({"nfc", "nfd", "nfkc", "nfkd"})]);
  }
  if (const Setting* replace = step.find("replace")) {
    for (const Setting& pair : replace->items()) {
      const auto parts = pair.items();
      if (parts.size() != 2) {
        throw pair.blame(invalid("'replace' needs a list of pairs, each a pattern and its replacement")
                             .with_remedy(R"(Write it as [['\d+', '0'], ['#', '']].)"));
      }
      cleaning.push_back(pair.blaming([&] { return media::regex_replacement(parts[0].text(), parts[1].text()); }));
    }
  }
  return cleaning;
}

media::Splitter read_jieba(const Setting& step) {
  media::JiebaOptions options{.hmm = flag_in(step, "hmm").value_or(true)};
  if (const Setting* name = step.find("dictionary")) options.dictionary = file_named(*name);
  if (const Setting* names = step.find("user_dictionary")) {
    for (const Setting& name : names->items()) options.user_dictionaries.push_back(file_named(name));
  }
  return step.blaming([&] { return media::jieba_splitter(options); });
}

// For the kinds that need nothing but the text.
media::Splitter simple_splitter(SplitKind kind, const Setting& step) {
  if (kind == SplitKind::jieba) return read_jieba(step);
  return kind == SplitKind::characters ? media::split_into_characters : media::split_on_whitespace;
}

// A tokenizer's file has its own rules. Words that are split in another way are joined again for it.
void keep_own_rules(const Setting& step, SplitKind kind, VocabularyFile& file) {
  constexpr std::string_view kReason = "cannot change the rules in a tokenizer's file";
  refuse_keys(step, {"strip_accents", "filters"}, kReason);
  if (flag_in(step, "lowercase") == !file.lowercases) refuse_keys(step, {"lowercase"}, kReason);
  if (kind == file.split_kind) return;
  if (kind == SplitKind::keras || kind == SplitKind::wordpiece || file.split_kind == SplitKind::characters) {
    refuse_keys(step, {"split"}, kReason);
  }
  file.tokenizer.cleaning.push_back(media::join_words(simple_splitter(kind, step), file.separator));
}

// As Hugging Face's BertTokenizer treats a vocab.txt.
void set_bert_rules(const Setting& step, VocabularyFile& file) {
  Tokenizer& tokenizer = file.tokenizer;
  if (!tokenizer.vocabulary) throw step.require("split").blame(invalid("WordPiece needs a `vocabulary`"));
  const bool is_cased = tokenizer.id_of("A").has_value();
  media::BertNormalizer{.lowercase = flag_in(step, "lowercase").value_or(!is_cased),
                        .strips_accents = flag_in(step, "strip_accents")}
      .apply_to(tokenizer);
  tokenizer.split = media::split_as_bert;
  tokenizer.pieces = media::WordPieces();
  std::vector<std::string_view> specials;
  std::vector<int64_t> ids;
  for (const std::string_view special : {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}) {
    const auto id = tokenizer.id_of(special);
    if (!id) continue;
    specials.push_back(special);
    ids.push_back(*id);
    if (special == "[CLS]") file.framing.opening_ids = {*id};
    if (special == "[SEP]") file.framing.closing_ids = {*id};
  }
  tokenizer.literal_tokens = {specials, ids};
}

void set_rules(const Setting& step, SplitKind kind, VocabularyFile& file) {
  if (kind == SplitKind::wordpiece) {
    set_bert_rules(step, file);
    return;
  }
  Tokenizer& tokenizer = file.tokenizer;
  if (flag_in(step, "strip_accents") == true) tokenizer.normalizers.emplace_back(media::strip_accents);
  if (kind == SplitKind::keras) {
    media::KerasRules rules{.lowercase = flag_in(step, "lowercase").value_or(true)};
    if (const Setting* filters = step.find("filters")) {
      rules.filters = filters->blaming([&] { return media::from_utf8(filters->text()); });
    }
    rules.apply_to(tokenizer);
    file.framing.pads_front = file.framing.truncates_front = true;
  } else {
    if (flag_in(step, "lowercase") == true) tokenizer.normalizers.emplace_back(media::lower_case);
    tokenizer.split = simple_splitter(kind, step);
  }
}

// A number is an id, and anything else a token.
int64_t read_id(const Setting& setting, const Tokenizer& tokenizer) {
  // YAML reads a bare [UNK] as a list.
  const bool is_bare = setting.is_list() && setting.items().size() == 1;
  const std::string token = is_bare ? "[" + setting.items().front().text() + "]" : setting.text();
  if (token.find_first_not_of("-0123456789") == std::string::npos) {
    return setting.integer(-media::kHighestId, media::kHighestId);
  }
  if (const auto id = setting.blaming([&] { return tokenizer.id_of(token); })) return *id;
  throw setting.blame(invalid("the vocabulary has no token '{}'", token)
                          .with_remedy(fmt::format("Give '{}' one of its tokens, or an id.", setting.key())));
}

std::optional<int64_t> id_of_any(const Tokenizer& tokenizer, std::initializer_list<std::string_view> tokens) {
  for (const std::string_view token : tokens) {
    if (const auto id = tokenizer.id_of(token)) return id;
  }
  return std::nullopt;
}

void read_special_ids(const Setting& step, Tokenizer& tokenizer, media::Framing& framing) {
  const auto is_word = [](const Setting& setting, std::string_view word) {
    return !setting.is_list() && setting.text() == word;
  };
  if (const Setting* unknown = step.find("unknown")) {
    tokenizer.unknown_id = is_word(*unknown, "drop") ? std::nullopt : std::optional(read_id(*unknown, tokenizer));
  }
  for (const auto& [key, ids] : {std::pair{"start", &framing.opening_ids}, {"end", &framing.closing_ids}}) {
    const Setting* const token = step.find(key);
    if (token == nullptr) continue;
    ids->clear();
    if (!is_word(*token, "none")) ids->push_back(read_id(*token, tokenizer));
  }
  if (const Setting* padding = step.find("pad_with")) framing.padding_id = read_id(*padding, tokenizer);
}

}  // namespace

TextSettings TextSettings::read(const Setting& step) {
  step.allow_keys({"normalize", "replace",    "strip_accents",   "lowercase", "split",      "filters",
                   "hmm",       "dictionary", "user_dictionary", "min_chars", "vocabulary", "first_id",
                   "num_words", "unknown",    "start",           "end",       "length",     "max_length",
                   "pad",       "pad_with",   "truncate"});
  VocabularyFile file = read_vocabulary(step);
  Tokenizer& tokenizer = file.tokenizer;
  media::Framing& framing = file.framing;
  tokenizer.cleaning = read_cleaning(step);

  const Setting* const split = step.find("split");
  const auto kind =
      split == nullptr
          ? file.split_kind
          : static_cast<SplitKind>(split->choice({"whitespace", "characters", "keras", "wordpiece", "jieba"}));
  if (kind != SplitKind::jieba) refuse_keys(step, {"hmm", "dictionary", "user_dictionary"}, "needs `split: jieba`");
  if (kind != SplitKind::keras) refuse_keys(step, {"filters"}, "needs `split: keras`");
  if (tokenizer.split) {
    keep_own_rules(step, kind, file);
  } else {
    set_rules(step, kind, file);
    tokenizer.unknown_id = id_of_any(tokenizer, {"[UNK]", "<unk>", "<UNK>", "<oov>", "<OOV>"});
  }
  if (!framing.padding_id) framing.padding_id = id_of_any(tokenizer, {"[PAD]", "<pad>", "<PAD>"});
  read_special_ids(step, tokenizer, framing);

  const bool keeps_text_whole = split == nullptr && !tokenizer.vocabulary;
  if (keeps_text_whole) {
    refuse_keys(step, {"min_chars", "length", "max_length", "pad", "truncate"}, "needs `split`");
    tokenizer.split = [](std::u32string_view text) {
      return std::vector<media::Span>{{0, static_cast<uint32_t>(text.size())}};
    };
  }
  if (tokenizer.pieces) refuse_keys(step, {"num_words"}, "is not for WordPiece");
  if (const Setting* count = step.find("num_words")) tokenizer.id_limit = count->integer(1, media::kHighestId);
  if (const Setting* count = step.find("min_chars")) tokenizer.fewest_characters = count->integer(0, INT32_MAX);
  if (const Setting* side = step.find("pad")) framing.pads_front = side->choice({"front", "back"}) == 0;
  if (const Setting* side = step.find("truncate")) framing.truncates_front = side->choice({"front", "back"}) == 0;
  return {std::move(tokenizer), std::move(framing), keeps_text_whole};
}

}  // namespace inferry::pipeline
