#include "ops/text.h"
#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/search.h"
#include "ops/strings.h"

namespace inferry::onnx {
namespace {

Values string_split(Builder& b, OnnxNode& n) {
  return b.emit_all(StringSplit{n.text("delimiter", ""), n.integer("maxsplit", INT64_MAX)}, {n.input(0)});
}

Value string_normalizer(Builder& b, OnnxNode& n) {
  if (const std::string locale = n.text("locale", ""); locale.starts_with("tr") || locale.starts_with("az")) {
    throw unsupported("the letter case of locale '{}' is not supported", locale);
  }
  const Value input = n.input_of_rank(0, 1, 2);
  Value words = input.rank() == 2 ? squeeze(b, input, {0}) : input;
  const Value stop_words = b.constant(Tensor::vector(n.texts("stopwords")));
  const bool is_case_sensitive = n.flag("is_case_sensitive");
  const auto comparable = [&](Value text) { return is_case_sensitive ? text : b.emit(ChangeCase{}, {text}); };
  const Value found = look_up(b, comparable(words), comparable(stop_words));
  words = compress(b, words, binary(b, BinaryKind::equal, found, size_of(b, stop_words, 0)), 0);

  const auto upper =
      n.choice<std::optional<bool>>("case_change_action", {{"NONE", std::nullopt}, {"LOWER", false}, {"UPPER", true}});
  if (upper) words = b.emit(ChangeCase{*upper}, {words});
  // With no word left, there is one empty string.
  const Value missing = cast(b, binary(b, BinaryKind::equal, size_of(b, words, 0), 0), ElementType::i64);
  return with_rank(b, pad(b, words, 0, integer(b, 0), missing, zero(b, ElementType::string)), input.rank());
}

// Whichever of PREFIX_tensor, PREFIX_strings, PREFIX_floats and PREFIX_int64s the node has.
Value typed_list(Builder& b, OnnxNode& n, const std::string& prefix) {
  if (n.has(prefix + "_tensor")) return b.constant(n.tensor(prefix + "_tensor"));
  if (n.has(prefix + "_strings")) return b.constant(Tensor::vector(n.texts(prefix + "_strings")));
  if (n.has(prefix + "_floats")) return b.constant(Tensor::vector(n.reals(prefix + "_floats")));
  return integers(b, n.integers(prefix + "_int64s"));
}

Value label_encoder(Builder& b, OnnxNode& n) {
  const Value keys = typed_list(b, n, "keys");
  const Value values = typed_list(b, n, "values");
  if (keys.dims() != values.dims()) throw invalid("it has different numbers of keys and values");
  const Tensor text = Tensor::scalar(n.text("default_string", "_Unused"));
  const Tensor real = Tensor::scalar(n.real("default_float", -0.0F));
  const Tensor whole = Tensor::scalar(n.integer("default_int64", -1));
  Tensor fallback = is_float(values.element()) ? real : whole;
  if (values.element() == ElementType::string) fallback = text;
  if (n.has("default_tensor")) fallback = n.tensor("default_tensor");
  const Value table = concat(b, {values, cast(b, b.constant(fallback.reshaped({1})), values.element())}, 0);
  return gather(b, table, look_up(b, n.input(0), keys), 0);
}

constexpr auto kRules = std::to_array<Rule>({
    {"RegexFullMatch", [](Builder& b, OnnxNode& n) { return b.emit(RegexMatch{n.text("pattern")}, {n.input(0)}); }},
    {"StringConcat", [](Builder& b, OnnxNode& n) { return b.emit(StringJoin{}, {n.input(0), n.input(1)}); }},
    {"StringNormalizer", string_normalizer},
    {"StringSplit", string_split},
    {"ai.onnx.ml.LabelEncoder", label_encoder},
});

}  // namespace

Rules text_rules() { return kRules; }

}  // namespace inferry::onnx
