#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

// A parameter whose first axis is x's channels.
Value per_channel(Builder& b, Value parameter, Value x) {
  parameter = require_size(b, cast(b, parameter, x.element()), 0, size_of(b, x, 1));
  return with_trailing_rank(b, parameter, x.rank() - 1);
}

Value normalize(Builder& b, OnnxNode& n, Value x, int first_axis, bool centred = true) {
  n.ignore("stash_type");  // It asks for float32 or less.
  const std::vector<int> axes = normalize_axes(axes_from(first_axis, x.rank()), x.rank());
  return b.emit(Normalize{axes, n.real("epsilon", 1e-5F), centred}, {x});
}

Value scale_channels(Builder& b, OnnxNode& n, Value x) {
  return add(b, mul(b, x, per_channel(b, n.input_of_rank(1, 1, 1), x)), per_channel(b, n.input_of_rank(2, 1, 1), x));
}

Value batch_norm(Builder& b, OnnxNode& n) {
  if (n.flag("training_mode") || n.has_output(1)) {
    throw unsupported("training mode is not supported").with_remedy("Export the model for inference.");
  }
  n.ignore("momentum");
  n.ignore("spatial");  // The parameters' rank says the same.
  const Value x = n.input_of_rank(0, 2);
  const auto parameter = [&](int index) { return per_channel(b, n.input_of_rank(index, 1, x.rank() - 1), x); };
  return batch_normalization(b, x, parameter(1), parameter(2), parameter(3), parameter(4), n.real("epsilon", 1e-5F));
}

Value group_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value groups = normalize(b, n, split_axis(b, x, 1, n.count("num_groups")), 2);
  // Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
  if (n.opset() < 21) return merge_axes(b, scale_channels(b, n, groups), 1, 3);
  return scale_channels(b, n, merge_axes(b, groups, 1, 3));
}

// The statistics are float32 even beside 16-bit results, so this rule makes its own casts.
Values layer_norm(Builder& b, OnnxNode& n) {
  const Value x = unrounded(b, n.input(0));
  const int axis = n.axis("axis", x.rank(), -1);
  Value y = mul(b, normalize(b, n, x, axis), unrounded(b, n.input(1)));
  if (n.has_input(2)) y = add(b, y, unrounded(b, n.input(2)));
  y = cast(b, y, n.input(0).element());
  if (!n.has_output(1) && !n.has_output(2)) return {y};

  const Integers axes = axes_from(axis, x.rank());
  const Value mean = reduce(b, ReduceKind::mean, x, axes);
  const Value centred = sub(b, x, mean);
  const Value variance = reduce(b, ReduceKind::mean, mul(b, centred, centred), axes);
  const Value deviation = unary(b, UnaryKind::sqrt, add(b, variance, n.real("epsilon", 1e-5F)));
  const ElementType stash = element_type(n.integer("stash_type", 1));
  return {y, cast(b, mean, stash), cast(b, unary(b, UnaryKind::reciprocal, deviation), stash)};
}

// The result has the scale's type.
Value rms_norm(Builder& b, OnnxNode& n) {
  const Value x = unrounded(b, n.input(0));
  const Value scale = unrounded(b, n.input(1));
  const Value unit = normalize(b, n, x, n.axis("axis", x.rank(), -1), false);
  return cast(b, mul(b, cast(b, unit, scale.element()), scale), n.input(1).element());
}

Value mean_variance_norm(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Integers axes = n.has("axes") ? n.integers("axes") : Integers{0, 2, 3};
  if (axes.empty()) axes = axes_from(0, x.rank());
  const Value centred = sub(b, x, reduce(b, ReduceKind::mean, x, axes));
  const Value deviation = unary(b, UnaryKind::sqrt, reduce(b, ReduceKind::mean, mul(b, centred, centred), axes));
  return div(b, centred, add(b, deviation, n.real("epsilon", 1e-9F)));
}

Value lp_normalization(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  // In float64 the squares of float32 neither overflow nor vanish.
  const Value wide = cast(b, x, ElementType::f64);
  const Value norm = lp_norm(b, wide, n.count("p", 2), {n.integer("axis", -1)});
  const Value divisor = select(b, binary(b, BinaryKind::equal, norm, 0), scalar(b, ElementType::f64, 1), norm);
  return cast(b, div(b, wide, divisor), x.element());
}

Value lrn(Builder& b, OnnxNode& n) {
  return local_response_normalization(b, n.input_of_rank(0, 2), n.count("size"), n.real("alpha", 1e-4F),
                                      n.real("beta", 0.75F), n.real("bias", 1));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchNormalization", batch_norm},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization",
     [](Builder& b, OnnxNode& n) { return scale_channels(b, n, normalize(b, n, n.input_of_rank(0, 3), 2)); }},
    {"LRN", lrn},
    {"LayerNormalization", layer_norm, Halves::kept},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", rms_norm, Halves::kept},
});

}  // namespace

Rules normalization_rules() { return kRules; }

}  // namespace inferry::onnx
