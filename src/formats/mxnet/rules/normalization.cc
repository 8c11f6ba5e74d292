#include <limits>

#include "formats/mxnet/rules.h"

namespace inferry::mxnet {
namespace {

// A weight with one number for each position on x's `axis`.
Value along(Builder& b, MxNode& n, int index, Value x, int axis) {
  return with_trailing_rank(b, n.weight(index, {x.dim(axis)}), x.rank() - axis);
}

Value scale_and_shift(Builder& b, MxNode& n, Value x, int axis) {
  return add(b, mul(b, x, along(b, n, 1, x, axis)), along(b, n, 2, x, axis));
}

Value normalize(Builder& b, Value x, int first, int last, float epsilon) {
  return b.emit(Normalize{normalize_axes(axes_from(first, last), x.rank()), epsilon}, {x});
}

// Inference always uses the stored statistics.
Value batch_norm(Builder& b, MxNode& n) {
  n.ignore({"key", "max_calib_range", "min_calib_range", "momentum", "ndev", "output_mean_var", "use_global_stats"});
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 1);
  const Value gamma = along(b, n, 1, x, axis);
  const Value beta = along(b, n, 2, x, axis);
  const Value mean = along(b, n, 3, x, axis);
  const Value variance = along(b, n, 4, x, axis);
  return batch_normalization(b, x, n.flag("fix_gamma", true) ? scalar(b, x.element(), 1) : gamma, beta, mean, variance,
                             n.real("eps", 1e-3F));
}

Value instance_norm(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 3);
  return scale_and_shift(b, n, normalize(b, x, 2, x.rank(), n.real("eps", 1e-3F)), 1);
}

Value layer_norm(Builder& b, MxNode& n) {
  n.ignore({"output_mean_var"});
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), -1);
  return scale_and_shift(b, n, normalize(b, x, axis, axis + 1, n.real("eps", 1e-5F)), axis);
}

// The scale and the shift are per group, not per channel.
Value group_norm(Builder& b, MxNode& n) {
  n.ignore({"output_mean_var"});
  const Value groups = split_axis(b, n.input_of_rank(0, 3), 1, n.count("num_groups", 1));
  return merge_axes(b, scale_and_shift(b, n, normalize(b, groups, 2, groups.rank(), n.real("eps", 1e-5F)), 1), 1, 3);
}

Value l2_normalization(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const auto axes = n.choice<Integers>(
      "mode", {{"instance", axes_from(1, x.rank())}, {"channel", {1}}, {"spatial", axes_from(2, x.rank())}});
  const Value squares = reduce(b, ReduceKind::sum, mul(b, x, x), axes);
  return div(b, x, unary(b, UnaryKind::sqrt, add(b, squares, n.real("eps", 1e-10F))));
}

Value lrn(Builder& b, MxNode& n) {
  return local_response_normalization(b, n.input_of_rank(0, 2), n.count("nsize"), n.real("alpha", 1e-4F),
                                      n.real("beta", 0.75F), n.real("knorm", 2));
}

Value softmax_output(Builder& b, MxNode& n) {
  n.ignore({"grad_scale", "ignore_label", "normalization", "out_grad", "smooth_alpha", "use_ignore"});
  const Value x = n.input_of_rank(0, 1);
  const bool over_last = n.flag("preserve_shape");
  if (n.flag("multi_output")) return b.emit(Softmax{1}, {x});
  if (over_last) return b.emit(Softmax{x.rank() - 1}, {x});
  return reshape(b, b.emit(Softmax{1}, {merge_axes(b, x, 1, x.rank())}), shape_of(b, x));
}

Value softmax_activation(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 1);
  return b.emit(Softmax{n.choice<int>("mode", {{"instance", x.rank() - 1}, {"channel", 1}})}, {x});
}

Value softmax(Builder& b, MxNode& n) {
  const ElementType type = n.element_type("dtype", n.input(0).element());
  Value x = n.input(0);
  const Softmax op{n.axis("axis", x.rank(), -1), n.op() == "log_softmax"};
  if (n.op() == "softmin") x = unary(b, UnaryKind::neg, x);
  if (const double temperature = n.number("temperature", 1); temperature != 1) x = div(b, x, temperature);
  if (!n.flag("use_length")) return cast(b, b.emit(op, {x}), type);

  const Value lengths =
      unsqueeze(b, cast(b, n.input_of_rank(1, x.rank() - 1, x.rank() - 1), ElementType::i64), {op.axis});
  const Value counted = less(b, positions(b, size_of(b, x, op.axis), op.axis, x.rank()), lengths);
  const Value masked = select(b, counted, x, scalar(b, x.element(), std::numeric_limits<float>::lowest()));
  return cast(b, select(b, counted, b.emit(op, {masked}), zero(b, x.element())), type);
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchNorm", batch_norm},
    {"GroupNorm", group_norm},
    {"InstanceNorm", instance_norm},
    {"L2Normalization", l2_normalization},
    {"LRN", lrn},
    {"LayerNorm", layer_norm},
    {"SoftmaxActivation", softmax_activation},
    {"SoftmaxOutput", softmax_output},
    {"_contrib_BatchNormWithReLU", [](Builder& b, MxNode& n) { return unary(b, UnaryKind::relu, batch_norm(b, n)); }},
    {"log_softmax", softmax},
    {"softmax", softmax},
    {"softmin", softmax},
});

}  // namespace

Rules normalization_rules() { return kRules; }

}  // namespace inferry::mxnet
