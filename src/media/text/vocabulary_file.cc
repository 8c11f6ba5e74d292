#include "media/text/vocabulary_file.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "media/text/normalize.h"
#include "media/text/split.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

using Json = simdjson::simdjson_result<simdjson::dom::element>;

constexpr uint64_t kMostFileBytes = uint64_t{256} << 20;

bool is_absent(const Json& value) { return value.error() != simdjson::SUCCESS || value.is_null(); }
std::string_view text_of(const Json& value) { return value.get_string().value(); }
bool flag_of(const Json& value, bool fallback) { return is_absent(value) ? fallback : value.get_bool().value(); }
bool says(const Json& value, std::string_view word) { return value.is_string() && text_of(value) == word; }

std::vector<Json> items_of(const Json& list) {
  std::vector<Json> items;
  if (is_absent(list)) return items;
  const simdjson::dom::array array = list.get_array().value();
  for (simdjson::dom::element item : array) items.emplace_back(simdjson::dom::element(item));
  return items;
}

int64_t whole_number(const Json& value, std::string_view name) {
  const double number = value.is_number() ? value.get_double().value() : -1;
  if (number < 0 || number > kHighestId || number != std::floor(number)) {
    throw invalid("'{}' needs a whole number from 0 to {}", name, kHighestId)
        .with_remedy(R"(A vocabulary maps each token to its id, as in {"the": 1}.)");
  }
  return static_cast<int64_t>(number);
}

Json parse(simdjson::dom::parser& parser, std::string_view text) {
  const Json root = parser.parse(text.data(), text.size());
  if (root.error() == simdjson::SUCCESS) return root;
  if (root.error() == simdjson::UTF8_ERROR) throw invalid("this is not UTF-8 text").with_remedy("Save it as UTF-8.");
  throw invalid("this is cut short, or is not valid JSON").with_remedy("Write it again with json.dump.");
}

Vocabulary read_ids(const Json& mapping) {
  std::vector<std::string_view> tokens;
  std::vector<int64_t> ids;
  const simdjson::dom::object entries = mapping.get_object().value();
  for (const auto [token, id] : entries) {
    tokens.push_back(token);
    ids.push_back(whole_number(simdjson::dom::element(id), token));
  }
  if (tokens.empty()) throw invalid("the vocabulary is empty");
  return {tokens, ids};
}

VocabularyFile read_keras(const Json& config) {
  VocabularyFile file{.framing = {.pads_front = true, .truncates_front = true}};  // As pad_sequences does.
  Tokenizer& tokenizer = file.tokenizer;
  simdjson::dom::parser parser;
  const Json index = parse(parser, text_of(config["word_index"]));
  tokenizer.vocabulary = read_ids(index);
  if (!is_absent(config["num_words"])) {
    if (const int64_t limit = whole_number(config["num_words"], "num_words"); limit > 0) tokenizer.id_limit = limit;
  }
  if (!is_absent(config["oov_token"])) {
    // It may be a number. JSON has then made it a string, which a later word may spell too.
    const simdjson::dom::element token = config["oov_token"].value();
    const std::string name = token.is_string() ? std::string(token.get_string().value()) : simdjson::minify(token);
    tokenizer.unknown_id = whole_number(index[std::string_view(name)], name);
  }
  file.lowercases = flag_of(config["lower"], true);
  if (flag_of(config["char_level"], false)) {
    if (file.lowercases) tokenizer.normalizers.emplace_back(lower_case);
    tokenizer.split = split_into_characters;
    file.split_kind = SplitKind::characters;
    return file;
  }
  file.separator = from_utf8(text_of(config["split"]));
  if (file.separator.empty()) throw invalid("the Keras tokenizer's `split` is empty");
  std::string filters;
  for (const Json& part :
       config["filters"].is_string() ? std::vector{config["filters"]} : items_of(config["filters"])) {
    filters += text_of(part);
  }
  KerasRules{file.lowercases, from_utf8(filters), file.separator}.apply_to(tokenizer);
  file.split_kind = SplitKind::keras;
  return file;
}

Error lacks(std::string_view part, std::string_view type) {
  return unsupported("the tokenizer's {} is {}, which is not supported", part, type)
      .with_remedy("Tokenise in the client, and send the ids as tensors.");
}

void add_normalizer(const Json& normalizer, VocabularyFile& file) {
  if (is_absent(normalizer)) return;
  const std::string_view type = text_of(normalizer["type"]);
  if (type == "Sequence") {
    for (const Json& part : items_of(normalizer["normalizers"])) add_normalizer(part, file);
    return;
  }
  if (type == "BertNormalizer") {
    const bool lowercase = flag_of(normalizer["lowercase"], true);
    BertNormalizer{flag_of(normalizer["clean_text"], true), flag_of(normalizer["handle_chinese_chars"], true),
                   lowercase, flag_of(normalizer["strip_accents"], lowercase)}
        .apply_to(file.tokenizer);
    file.lowercases |= lowercase;
    return;
  }
  using Named = std::pair<std::string_view, Text (*)(const Text&)>;
  static constexpr auto kRewrites = std::to_array<Named>({{"NFC", to_nfc},
                                                          {"NFD", to_nfd},
                                                          {"NFKC", to_nfkc},
                                                          {"NFKD", to_nfkd},
                                                          {"Lowercase", lower_each_character},
                                                          {"StripAccents", drop_marks}});
  const auto* const rewrite = std::ranges::find(kRewrites, type, &Named::first);
  if (rewrite == kRewrites.end()) throw lacks("normalizer", type);
  file.tokenizer.normalizers.emplace_back(rewrite->second);
  file.lowercases |= type == "Lowercase";
}

Splitter read_pre_tokenizer(const Json& pre_tokenizer) {
  const std::string_view type = is_absent(pre_tokenizer) ? "null" : text_of(pre_tokenizer["type"]);
  if (type == "BertPreTokenizer") return split_as_bert;
  if (type == "Whitespace") return split_letters_from_symbols;
  if (type == "WhitespaceSplit") return split_on_unicode_space;
  throw lacks("pre_tokenizer", type);
}

void read_added_tokens(const Json& list, Tokenizer& tokenizer) {
  std::array<std::vector<std::string>, 2> tokens;  // Raw, and normalised.
  std::array<std::vector<int64_t>, 2> ids;
  // As in Hugging Face's loader, new tokens are numbered on from the vocabulary whatever ids the file gives them.
  int64_t next_id = tokenizer.vocabulary->highest_id + 1;
  for (const Json& added : items_of(list)) {
    const std::string_view content = text_of(added["content"]);
    if (flag_of(added["single_word"], false)) throw lacks(fmt::format("token '{}'", content), "single_word");
    const bool normalized = flag_of(added["normalized"], false);
    const auto known_id = tokenizer.vocabulary->find(content);
    ids[normalized].push_back(known_id ? *known_id : next_id++);
    tokens[normalized].emplace_back(normalized ? to_utf8(rewritten(Text(content), tokenizer.normalizers).characters())
                                               : content);
  }
  tokenizer.literal_tokens = {std::vector<std::string_view>(tokens[0].begin(), tokens[0].end()), ids[0]};
  tokenizer.normalized_literal_tokens = {std::vector<std::string_view>(tokens[1].begin(), tokens[1].end()), ids[1]};
}

void read_post_processor(const Json& processor, Framing& framing) {
  if (is_absent(processor)) return;
  const std::string_view type = text_of(processor["type"]);
  if (type == "BertProcessing" || type == "RobertaProcessing") {
    framing.opening_ids = {whole_number(processor["cls"].at(1), "cls")};
    framing.closing_ids = {whole_number(processor["sep"].at(1), "sep")};
    return;
  }
  if (type != "TemplateProcessing") throw lacks("post_processor", type);
  std::vector<int64_t>* side = &framing.opening_ids;
  for (const Json& part : items_of(processor["single"])) {
    // Version 1 of the file names each special token, and version 2 gives its ids in place.
    if (!is_absent(part["Sequence"]) || !is_absent(part["seq"])) {
      side = &framing.closing_ids;
      continue;
    }
    const Json special =
        is_absent(part["ids"]) ? processor["special_tokens"][text_of(part["SpecialToken"]["id"])] : part;
    for (const Json& id : items_of(special["ids"])) side->push_back(whole_number(id, "ids"));
  }
}

VocabularyFile read_hugging_face(const Json& root) {
  VocabularyFile file;
  Tokenizer& tokenizer = file.tokenizer;
  const Json model = root["model"];
  // Old files leave the type out.
  std::string_view type = is_absent(model["max_input_chars_per_word"]) ? "WordLevel" : "WordPiece";
  if (!is_absent(model["merges"])) type = "BPE";
  if (model["vocab"].is_array()) type = "Unigram";
  if (!is_absent(model["type"])) type = text_of(model["type"]);
  if (type == "WordPiece") {
    const int64_t longest_word = whole_number(model["max_input_chars_per_word"], "max_input_chars_per_word");
    tokenizer.pieces = {from_utf8(text_of(model["continuing_subword_prefix"])), static_cast<size_t>(longest_word)};
    file.split_kind = SplitKind::wordpiece;
  } else if (type != "WordLevel") {
    throw lacks("model", type);
  }
  tokenizer.vocabulary = read_ids(model["vocab"]);
  add_normalizer(root["normalizer"], file);
  if (!is_absent(root["piece_normalizer"])) throw lacks("piece_normalizer", text_of(root["piece_normalizer"]["type"]));
  tokenizer.split = read_pre_tokenizer(root["pre_tokenizer"]);
  read_added_tokens(root["added_tokens"], tokenizer);
  tokenizer.unknown_id = tokenizer.id_of(text_of(model["unk_token"]));
  read_post_processor(root["post_processor"], file.framing);

  if (const Json truncation = root["truncation"]; !is_absent(truncation)) {
    file.framing.longest = whole_number(truncation["max_length"], "max_length");
    file.framing.truncates_front = says(truncation["direction"], "Left");
  }
  if (const Json padding = root["padding"]; !is_absent(padding)) {
    file.framing.padding_id = whole_number(padding["pad_id"], "pad_id");
    file.framing.pads_front = says(padding["direction"], "Left");
  }
  return file;
}

VocabularyFile plain(Vocabulary vocabulary, bool numbered_by_place) {
  return {.tokenizer = {.vocabulary = std::move(vocabulary)}, .numbered_by_place = numbered_by_place};
}

VocabularyFile read_json(std::string_view text, int64_t first_id) try {
  simdjson::dom::parser parser;
  Json root = parse(parser, text);
  // Keras's to_json() gives a string, which many pass to json.dump.
  if (root.is_string()) root = parse(parser, std::string(text_of(root)));
  if (root.is_array()) {
    std::vector<std::string_view> tokens;
    std::ranges::transform(items_of(root), std::back_inserter(tokens), text_of);
    return plain(Vocabulary::numbered(tokens, first_id), true);
  }
  if (says(root["class_name"], "Tokenizer")) return read_keras(root["config"]);
  if (root["word_index"].is_string()) return read_keras(root);
  return root["model"].is_object() ? read_hugging_face(root) : plain(read_ids(root), false);
} catch (const simdjson::simdjson_error&) {
  throw invalid("this JSON is no list of tokens, object of tokens and ids, or whole Keras or Hugging Face tokenizer")
      .with_remedy("Save the vocabulary again in one of those forms.");
}

// A list of tokens may begin with [PAD], or with a line for each of { and ".
bool looks_like_json(std::string_view text) {
  const auto skip_space = [](std::string_view rest) {
    return rest.substr(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  };
  text = skip_space(text);
  if (text.starts_with("\"{")) return true;
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  text = skip_space(text.substr(1));
  if (text.starts_with('}') || text.starts_with(']')) return skip_space(text.substr(1)).empty();
  // Single quotes are Python's, and deserve JSON's error.
  return text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text[1] != '\n' && text[1] != '\r';
}

}  // namespace

VocabularyFile VocabularyFile::read(const std::filesystem::path& file, int64_t first_id) try {
  if (size_of_file(file) > kMostFileBytes) throw over_limit("the vocabulary is larger than {} bytes", kMostFileBytes);
  const std::string content = read_file(file);
  if (content.starts_with('\x80') || content.starts_with("(dp") || content.starts_with("ccopy_reg")) {
    throw unsupported("this is a Python pickle, which only Python can read")
        .with_remedy("Save tokenizer.to_json(), or the vocabulary with json.dump.");
  }
  const std::string_view text = without_byte_order_mark(content);
  return looks_like_json(text) ? read_json(text, first_id) : plain(Vocabulary::from_lines(text, first_id), true);
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace inferry::media
