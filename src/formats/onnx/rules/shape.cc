#include "ops/shape.h"
#include "formats/common_rules.h"
#include "formats/onnx/rules.h"
#include "ops/arrange.h"

namespace inferry::onnx {
namespace {

Value constant(Builder& b, OnnxNode& n) {
  if (n.has("value_float")) return b.constant(Tensor::scalar(n.real("value_float")));
  if (n.has("value_floats")) return b.constant(Tensor::vector(n.reals("value_floats")));
  if (n.has("value_int")) return integer(b, n.integer("value_int"));
  if (n.has("value_ints")) return integers(b, n.integers("value_ints"));
  if (n.has("value_string")) return b.constant(Tensor::scalar(n.text("value_string")));
  if (n.has("value_strings")) return b.constant(Tensor::vector(n.texts("value_strings")));
  return b.constant(n.tensor(n.has("sparse_value") ? "sparse_value" : "value"));
}

Value constant_of_shape(Builder& b, OnnxNode& n) {
  const Value value = n.has("value") ? b.constant(n.tensor("value").reshaped({})) : zero(b, ElementType::f32);
  return expand(b, value, n.sizes_input(0));
}

Value shape(Builder& b, OnnxNode& n) {
  const int rank = n.input(0).rank();
  const auto bound = [&](const char* name, int fallback) {
    const int64_t axis = n.integer(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = bound("start", 0);
  return sizes_of(b, n.input(0), start, std::max(start, bound("end", rank)));
}

Value size(Builder& b, OnnxNode& n) {
  Value count = integer(b, 1);
  for (int axis = 0; axis < n.input(0).rank(); ++axis) count = mul(b, count, size_of(b, n.input(0), axis));
  return count;
}

Value flatten(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int axis = n.integer("axis", 1) == x.rank() ? x.rank() : n.axis("axis", x.rank(), 1);
  return merge_axes(b, merge_axes(b, x, axis, x.rank()), 0, axis);
}

Value squeeze_axes(Builder& b, OnnxNode& n) {
  return squeezed(b, n.input(0), n.attribute_or_input("axes", 1).value_or(Integers{}));
}

Value unsqueeze_axes(Builder& b, OnnxNode& n) {
  const std::optional<Integers> axes = n.attribute_or_input("axes", 1);
  if (!axes) throw invalid("the axes are missing");
  return unsqueeze(b, n.input(0), *axes);
}

Value range(Builder& b, OnnxNode& n) {
  n.ignore("stash_type");  // It asks for float32 or less.
  return b.emit(Range{}, {n.scalar_input(0), n.scalar_input(1), n.scalar_input(2)});
}

Value eye_like(Builder& b, OnnxNode& n) {
  const Value x = n.input_of_rank(0, 2, 2);
  const Value diagonal = binary(b, BinaryKind::equal, diagonal_offsets(b, x), integer(b, n.integer("k", 0)));
  return cast(b, diagonal, n.has("dtype") ? element_type(n.integer("dtype")) : x.element());
}

constexpr auto kRules = std::to_array<Rule>({
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"Expand", [](Builder& b, OnnxNode& n) { return expand(b, n.input(0), n.sizes_input(1)); }, Halves::kept},
    {"EyeLike", eye_like, Halves::kept},
    {"Flatten", flatten, Halves::kept},
    {"Identity", [](Builder& /*b*/, OnnxNode& n) { return n.any_input(0); }, Halves::kept},
    {"Range", range},
    {"Reshape",
     [](Builder& b, OnnxNode& n) {
       return b.emit(Reshape{.zero_copies = !n.flag("allowzero")}, {n.input(0), n.sizes_input(1)});
     },
     Halves::kept},
    {"Shape", shape, Halves::kept},
    {"Size", size, Halves::kept},
    {"Squeeze", squeeze_axes, Halves::kept},
    {"Unsqueeze", unsqueeze_axes, Halves::kept},
});

}  // namespace

Rules shape_rules() { return kRules; }

}  // namespace inferry::onnx
