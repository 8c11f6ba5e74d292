#include "ops/indexing.h"
#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/search.h"

namespace inferry::onnx {
namespace {

// The length of the last axis decides the output's rank.
Value index_rows(Builder& b, OnnxNode& n) {
  const Value indices = n.input_of_rank(1, 1);
  b.require_constant(size_of(b, indices, -1), "the length of an index");
  return indices;
}

Value gather_elements(Builder& b, OnnxNode& n) {
  return b.emit(GatherElements{n.axis("axis", n.input(0).rank(), 0)}, {n.input(0), n.input(1)});
}

Value gather_nd(Builder& b, OnnxNode& n) {
  const Value indices = index_rows(b, n);
  return b.emit(GatherND{n.axis("batch_dims", indices.rank(), 0)}, {n.input(0), indices});
}

template <class Scatter>
Value scatter(Builder& b, OnnxNode& n, Scatter op, Value indices) {
  using enum ScatterKind;
  op.kind = n.choice<ScatterKind>(
      "reduction", {{"none", replace}, {"add", add}, {"mul", mul}, {"min", min}, {"max", max}, {"mean", add}});
  const Value data = n.input(0);
  const Value updates = n.input(2);
  const Value result = b.emit(op, {data, indices, updates});
  if (n.text("reduction", "") != "mean") return result;
  const auto ones_like = [&](Value x) { return filled(b, x.element(), 1, shape_of(b, x)); };
  const Value counts = b.emit(op, {ones_like(data), indices, ones_like(updates)});
  // Integers round down.
  return div(b, is_integer(data.element()) ? sub(b, result, binary(b, BinaryKind::mod, result, counts)) : result,
             counts);
}

Value scatter_elements(Builder& b, OnnxNode& n) {
  return scatter(b, n, ScatterElements{.axis = n.axis("axis", n.input(0).rank(), 0)}, n.input(1));
}

Value tensor_scatter(Builder& b, OnnxNode& n) {
  const Value cache = n.input(0);
  const Value update = n.input_of_rank(1, cache.rank(), cache.rank());
  const int axis = n.axis("axis", cache.rank(), -2);
  Value places = positions(b, size_of(b, update, axis), axis, cache.rank());
  if (n.has_input(2)) places = add(b, places, with_trailing_rank(b, n.input_of_rank(2, 1, 1), cache.rank()));
  if (n.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    places = binary(b, BinaryKind::mod, places, size_of(b, cache, axis));
  }
  return b.emit(ScatterElements{.axis = axis}, {cache, expand(b, places, shape_of(b, update)), update});
}

Value one_hot_values(Builder& b, OnnxNode& n) {
  Value indices = cast(b, n.input(0), ElementType::i64);
  const Value depth = cast(b, n.scalar_input(1), ElementType::i64);
  const Value values = require_size(b, n.input_of_rank(2, 1, 1), 0, integer(b, 2));
  indices = select(b, binary(b, BinaryKind::less, indices, 0), add(b, indices, depth), indices);
  const Value hot = one_hot(b, indices, depth, n.axis("axis", indices.rank() + 1, -1));
  return select(b, hot, pick(b, values, 0, 1), pick(b, values, 0, 0));
}

// The input and its axis; without one, the input is flattened.
std::pair<Value, int> along_axis_or_flat(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  if (n.has("axis")) return {x, n.axis("axis", x.rank())};
  return {merge_axes(b, x, 0, x.rank()), 0};
}

Value compress_slices(Builder& b, OnnxNode& n) {
  const auto [x, axis] = along_axis_or_flat(b, n);
  return compress(b, x, n.input_of_rank(1, 1, 1), axis);
}

Values unique(Builder& b, OnnxNode& n) {
  const auto [x, axis] = along_axis_or_flat(b, n);
  const Values found = b.emit_all(Unique{.sorted = n.flag("sorted", true)}, {move_axis(b, x, axis, 0)});
  return {gather(b, x, found[0], axis), found[0], found[1], found[2]};
}

Value non_zero(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  return b.emit(NonZero{}, {cast(b, x, ElementType::boolean)});
}

Values top_k(Builder& b, OnnxNode& n) {
  n.ignore("sorted");  // Sorted is right either way.
  const Value k = n.opset() < 10 ? integer(b, n.integer("k")) : n.scalar_input(1);
  return b.emit_all(TopK{n.axis("axis", n.input(0).rank(), -1), n.flag("largest", true)}, {n.input(0), k});
}

constexpr auto kRules = std::to_array<Rule>({
    {"Compress", compress_slices, Halves::kept},
    {"Gather", [](Builder& b, OnnxNode& n) { return gather(b, n.input(0), n.input(1), n.integer("axis", 0)); },
     Halves::kept},
    {"GatherElements", gather_elements, Halves::kept},
    {"GatherND", gather_nd, Halves::kept},
    {"NonZero", non_zero},
    {"OneHot", one_hot_values, Halves::kept},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", [](Builder& b, OnnxNode& n) { return scatter(b, n, ScatterND{}, index_rows(b, n)); }},
    {"TensorScatter", tensor_scatter, Halves::kept},
    {"TopK", top_k, Halves::kept},
    {"Unique", unique, Halves::kept},
});

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace inferry::onnx
