
#include "base/ascii.h"
#include "formats/tensorflow/sparse.h"
#include "ops/bit_cast.h"
#include "ops/decode.h"
#include "ops/hash.h"
#include "ops/search.h"
#include "ops/strings.h"
#include "ops/text.h"

namespace inferry::tensorflow {
namespace {

Value text(Builder& b, const std::string& content) { return b.constant(Tensor::scalar(content)); }

Value replaced(Builder& b, Value x, const std::string& pattern, const std::string& rewrite) {
  return b.emit(RegexReplace(pattern, rewrite), {x});
}

// The static ops have as attributes what the others have as inputs.
std::string attribute_or_input(Builder& b, TfNode& n, const char* name, int index) {
  return n.input_count() > index ? text_input(b, n, index, fmt::format("the {}", name)) : n.text(name);
}

Value regex_replace(Builder& b, TfNode& n) {
  return b.emit(RegexReplace(attribute_or_input(b, n, "pattern", 1), attribute_or_input(b, n, "rewrite", 2),
                             n.flag("replace_global", true)),
                {n.input(0)});
}

Value regex_match(Builder& b, TfNode& n) {
  return b.emit(RegexMatch{attribute_or_input(b, n, "pattern", 1)}, {n.input(0)});
}

// ChangeCase maps one character to one. Unicode's other rules for modern alphabets come first.
template <bool kUpper>
Value change_case(Builder& b, TfNode& n) {
  const bool ascii_only = n.choice<bool>("encoding", {{"", true}, {"utf-8", false}});
  Value x = n.input(0);
  if (!ascii_only && kUpper) x = replaced(b, x, "ß", "SS");
  if (!ascii_only && !kUpper) {
    x = replaced(b, x, R"(([\p{Lu}\p{Ll}]\pM*)Σ($|[^\p{Lu}\p{Ll}\pM]))", R"(\1ς\2)");
    x = replaced(b, x, "İ", "i\u0307");
  }
  return b.emit(ChangeCase{kUpper, ascii_only}, {x});
}

bool in_characters(TfNode& n) { return n.choice<bool>("unit", {{"BYTE", false}, {"UTF8_CHAR", true}}); }

Value substring(Builder& b, TfNode& n) {
  // Only in bytes does a negative length take the rest.
  const Value length = as_int64(b, in_characters(n) ? maximum(b, n.input(2), 0) : n.input(2));
  return b.emit(Substring{in_characters(n)}, {n.input(0), as_int64(b, n.input(1)), length});
}

Value join(Builder& b, TfNode& n) {
  const std::string separator = n.text("separator", "");
  Value joined = n.input(0);
  for (const Value part : n.inputs(1, n.input_count() - 1)) {
    if (!separator.empty()) joined = b.emit(StringJoin{}, {joined, text(b, separator)});
    joined = b.emit(StringJoin{}, {joined, part});
  }
  return joined;
}

// The axes are joined in the order given.
Value reduce_join(Builder& b, TfNode& n) {
  Value x = n.input(0);
  const JoinRows op{n.text("separator", "")};
  const Integers axes = n.constant_integers(1, "the axes");
  for (const int64_t axis : axes) {
    const Value rows = move_axis(b, x, axis, -1);
    const int last = x.rank() - 1;
    const Value joined = b.emit(op, {flattened(b, rows), even_splits(b, rows, last)});
    x = unsqueeze(b, reshape(b, joined, sizes_of(b, rows, 0, last)), {axis});
  }
  return without_reduced(b, n, x, axes);
}

// Each cell of the output is a row to join, from its first piece that is not empty.
Value segment_join(Builder& b, TfNode& n) {
  const Value slices = merge_axes(b, n.input(0), 0, n.input(1).rank());
  const Value inner = sizes_of(b, slices, 1, slices.rank());
  const Value width = reduce_axis(b, ReduceKind::product, inner, 0);
  const Value count = size_input(b, n, 2);
  const Value segments = unsqueeze(b, flattened(b, non_negative(b, n.input(1))), {1});
  Value owners = flattened(b, add(b, mul(b, segments, width), positions(b, width)));
  const Value cells = mul(b, count, width);
  const Value pieces = flattened(b, slices);
  const Value order = positions(b, size_of(b, owners, 0));
  const Value never = integer(b, INT64_MAX);
  const Value first =
      combine_rows(b, ScatterKind::min, select(b, is_zero(b, pieces), never, order), owners, cells, never);
  const Value kept = inverted(b, less(b, order, gather(b, first, owners, 0)));
  owners = compress(b, owners, kept, 0);
  const Value sorted = gather(b, compress(b, pieces, kept, 0), sorting_order(b, owners), 0);
  const Value joined = b.emit(JoinRows{n.text("separator", "")},
                              {sorted, splits_from_lengths(b, lengths_from_owners(b, owners, cells))});
  return reshape(b, joined, join_sizes(b, {count, inner}));
}

Values split_strings(Builder& b, TfNode& n, StringSplit op) {
  op.delimiter = text_input(b, n, 1, "the delimiter");
  const Values split = b.emit_all(op, {n.input_of_rank(0, 1, 1)});
  const Value used = less(b, positions(b, size_of(b, split[0], 1)), unsqueeze(b, split[1], {1}));
  const Value indices = transpose(b, b.emit(NonZero{}, {used}), {1, 0});
  return {indices, b.emit(GatherND{}, {split[0], indices}), shape_of(b, split[0])};
}

Values split_on_bytes(Builder& b, TfNode& n) {
  return split_strings(b, n, {.on_any_byte = true, .skip_empty = n.flag("skip_empty", true)});
}

Values split_on_text(Builder& b, TfNode& n) {
  const int64_t most = n.integer("maxsplit", -1);
  return split_strings(b, n, {.most_splits = most > 0 ? most : INT64_MAX, .keeps_rest = true});
}

Values n_grams(Builder& b, TfNode& n) {
  const NGrams op{n.integers("ngram_widths"), n.text("separator"),    n.text("left_pad"),
                  n.text("right_pad"),        n.integer("pad_width"), n.flag("preserve_short_sequences")};
  const Values runs = b.emit_all(op, {n.input(0), as_int64(b, n.input(1))});
  return {runs[0], cast(b, runs[1], n.input(1).element())};
}

template <HashKind kKind>
Value hash_bucket(Builder& b, TfNode& n) {
  constexpr int64_t kMurmurSeed = 0xDECAFCAFFE;
  const Integers key =
      kKind == HashKind::sip ? n.integers("key") : Integers{kKind == HashKind::murmur ? kMurmurSeed : 0, 0};
  if (key.size() != 2) throw invalid("the key must be 2 numbers, not {}", key.size());
  const HashStrings op{kKind, {static_cast<uint64_t>(key[0]), static_cast<uint64_t>(key[1])}};
  return bucket_of(b, b.emit(op, {n.input(0)}), n.integer("num_buckets"));
}

Value as_string(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const std::string fill = n.text("fill", "");
  FormatNumbers op{.conversion = is_float(x.element()) ? 'f' : 'd',
                   .flag = fill.empty() ? '\0' : fill.front(),
                   .width = static_cast<int>(count_attribute(n, "width", -1, -1)),
                   .precision = static_cast<int>(count_attribute(n, "precision", -1, -1))};
  if (n.flag("scientific")) op.conversion = 'e';
  if (n.flag("shortest")) op.conversion = 'g';
  if (x.element() == ElementType::string && op.width < 1) return x;
  if (x.element() == ElementType::boolean) return select(b, x, text(b, "true"), text(b, "false"));
  return b.emit(op, {x});
}

// Cast would take 1.5 as an integer, and wrap one that is too large.
Value parse_numbers(Builder& b, Value x, ElementType type) {
  if (!is_integer(type)) return cast(b, x, type);
  const Value numbers = cast(b, x, type);
  const Value plain = replaced(b, x, R"(^\s*(?:[+-]?(0)+|\+?0*(\d+)|(-)0*(\d+))\s*$)", R"(\1\2\3\4)");
  return unless(b, numbers, inverted(b, equal(b, cast(b, numbers, ElementType::string), plain)),
                fmt::format("a string is not a number of type {}", to_string(type)));
}

Value decode_bytes(Builder& b, TfNode& n) {
  const ElementType type = n.type("out_type");
  const auto size = static_cast<int64_t>(size_of(type));
  const bool big_endian = !n.flag("little_endian", true);
  const StringBytes op{n.input_count() > 1 ? std::optional(n.constant_integer(1, "the length")) : std::nullopt};
  Value bytes = b.emit(op, {n.input(0)});
  if (size == 1) return cast(b, bytes, type);
  const int axis = bytes.rank() - 1;
  bytes = split_axis(b, bytes, axis, {div(b, size_of(b, bytes, axis), integer(b, size)), integer(b, size)});
  return b.emit(BitCast{type}, {big_endian ? reverse(b, bytes, axis + 1) : bytes});
}

// Each further input is a column's default, which is empty if the column is required.
Values decode_csv(Builder& b, TfNode& n) {
  const std::string delimiter = n.text("field_delim", ",");
  const Value absent = text(b, n.text("na_value", ""));
  Integers columns = n.integers("select_cols");
  const bool selects = !columns.empty();
  if (!selects) columns = axes_from(0, n.input_count() - 1);
  if (delimiter.size() != 1 || columns.empty() || columns.back() > INT32_MAX)
    throw invalid("its delimiter or its columns are not valid");
  const Value fields =
      b.emit(SplitCsv{columns.back() + 1, selects, delimiter[0], n.flag("use_quote_delim", true)}, {n.input(0)});
  Values outputs;
  for (int index = 1; const int64_t column : columns) {
    const Value fallback = flattened(b, n.input(index++));
    const Value field = pick(b, fields, -1, column);
    const Value missing = either(b, is_zero(b, field), equal(b, field, absent));
    const Value given = parse_numbers(b, select(b, missing, text(b, "0"), field), fallback.element());
    outputs.push_back(fallback.dim(0) == 0
                          ? unless(b, given, missing, fmt::format("column {} is required, but empty", column))
                          : select(b, missing, pick(b, fallback, 0, 0), given));
  }
  return outputs;
}

void require_utf8(TfNode& n, const char* attribute) {
  std::string name = lower_case(n.text(attribute));
  std::erase(name, '-');
  if (name != "utf8") throw unsupported("encoding '{}' is not supported", n.text(attribute)).with_remedy("Use UTF-8.");
}

enum class OnError : uint8_t { replace, ignore, fail };

OnError on_error(TfNode& n) {
  return n.choice<OnError>("errors",
                           {{"replace", OnError::replace}, {"ignore", OnError::ignore}, {"strict", OnError::fail}});
}

Value replacement(Builder& b, TfNode& n) {
  return cast(b, integer(b, n.integer("replacement_char", 0xFFFD)), ElementType::i32);
}

// Gives the splits, the code points and their offsets.
Values code_points(Builder& b, TfNode& n) {
  require_utf8(n, "input_encoding");
  const Values decoded = b.emit_all(DecodeUtf8{}, {n.input(0)});
  const Value broken = is_negative(b, decoded[0]);
  const Value unwanted = n.flag("replace_control_characters") ? binary(b, BinaryKind::less, decoded[0], 0x20) : broken;
  const Value characters = select(b, unwanted, replacement(b, n), decoded[0]);
  if (on_error(n) == OnError::replace) return {decoded[1], characters, decoded[2]};
  if (on_error(n) == OnError::fail)
    return {decoded[1], unless(b, characters, broken, "a string is not valid UTF-8"), decoded[2]};
  const Value kept = inverted(b, unwanted);
  return {gather(b, splits_from_lengths(b, as_int64(b, kept)), decoded[1], 0), compress(b, characters, kept, 0),
          compress(b, decoded[2], kept, 0)};
}

Values decode_unicode(Builder& b, TfNode& n) {
  Values outputs = code_points(b, n);
  outputs[0] = cast(b, outputs[0], n.type("Tsplits", ElementType::i64));
  return outputs;
}

Value encoded(Builder& b, TfNode& n, Value characters, Value splits) {
  require_utf8(n, "output_encoding");
  Value pieces = b.emit(EncodeUtf8{}, {characters});
  const Value substitute = b.emit(EncodeUtf8{}, {replacement(b, n)});
  if (on_error(n) == OnError::replace) pieces = select(b, is_zero(b, pieces), substitute, pieces);
  if (on_error(n) == OnError::fail) pieces = unless(b, pieces, is_zero(b, pieces), "a code point is no character");
  return b.emit(JoinRows{}, {pieces, splits});
}

Value transcode(Builder& b, TfNode& n) {
  const Values decoded = code_points(b, n);
  return reshape(b, encoded(b, n, decoded[1], decoded[0]), shape_of(b, n.input(0)));
}

constexpr auto kRules = std::to_array<Rule>({
    {"AsString", as_string},
    {"DecodeBase64", [](Builder& b, TfNode& n) { return b.emit(Base64{}, {n.input(0)}); }},
    {"DecodeCSV", decode_csv},
    {"DecodePaddedRaw", decode_bytes},
    {"DecodeRaw", decode_bytes},
    {"EncodeBase64",
     [](Builder& b, TfNode& n) { return b.emit(Base64{.encodes = true, .pads = n.flag("pad")}, {n.input(0)}); }},
    {"ReduceJoin", reduce_join},
    {"RegexFullMatch", regex_match},
    {"RegexReplace", regex_replace},
    {"StaticRegexFullMatch", regex_match},
    {"StaticRegexReplace", regex_replace},
    {"StringJoin", join},
    {"StringLength", [](Builder& b, TfNode& n) { return b.emit(StringLength{in_characters(n)}, {n.input(0)}); }},
    {"StringLower", change_case<false>},
    {"StringNGrams", n_grams},
    {"StringSplit", split_on_bytes},
    {"StringSplitV2", split_on_text},
    {"StringStrip", [](Builder& b, TfNode& n) { return replaced(b, n.input(0), R"(^[\s\v]+|[\s\v]+$)", ""); }},
    {"StringToHashBucket", hash_bucket<HashKind::murmur>},
    {"StringToHashBucketFast", hash_bucket<HashKind::farm>},
    {"StringToHashBucketStrong", hash_bucket<HashKind::sip>},
    {"StringToNumber",
     [](Builder& b, TfNode& n) { return parse_numbers(b, n.input(0), n.type("out_type", ElementType::f32)); }},
    {"StringUpper", change_case<true>},
    {"Substr", substring},
    {"UnicodeDecode", decode_unicode},
    {"UnicodeDecodeWithOffsets", decode_unicode},
    {"UnicodeEncode", [](Builder& b, TfNode& n) { return encoded(b, n, n.input(0), as_int64(b, n.input(1))); }},
    {"UnicodeTranscode", transcode},
    {"UnsortedSegmentJoin", segment_join},
});

}  // namespace

Rules string_rules() { return kRules; }

}  // namespace inferry::tensorflow
