#include "formats/openvino/rules.h"
#include "ops/pool.h"

namespace inferry::openvino {
namespace {

Value per_channel(Builder& b, IrNode& n, int index, Value x) {
  return with_trailing_rank(b, require_size(b, n.input_of_rank(index, 1, 1), 0, size_of(b, x, 1)), x.rank() - 1);
}

// Opset 1 has the scale and the bias before the data.
Value batch_norm(Builder& b, IrNode& n) {
  const bool data_first = n.input(0).rank() > 1;
  const Value x = n.input_of_rank(data_first ? 0 : 2, 2);
  const int scale = data_first ? 1 : 0;
  return batch_normalization(b, x, per_channel(b, n, scale, x), per_channel(b, n, scale + 1, x),
                             per_channel(b, n, 3, x), per_channel(b, n, 4, x), n.real("epsilon"));
}

Value group_norm(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value groups = split_axis(b, x, 1, n.count("num_groups"));
  const Normalize op{normalize_axes(axes_from(2, groups.rank()), groups.rank()), n.real("epsilon")};
  return add(b, mul(b, merge_axes(b, b.emit(op, {groups}), 1, 3), per_channel(b, n, 1, x)), per_channel(b, n, 2, x));
}

Integers mvn_axes(IrNode& n, int rank) {
  if (n.has_input(1)) return n.constant_integers(1, "the axes");
  const Integers listed = n.integers("reduction_axes");
  const int first = n.flag("across_channels") ? 1 : 2;
  return listed.empty() ? axes_from(first, rank) : listed;
}

Value mean_variance_norm(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const Integers axes = mvn_axes(n, x.rank());
  const float epsilon = n.real("eps");
  const bool inside_root = n.choice<bool>("eps_mode", {{"inside_sqrt", true}, {"outside_sqrt", false}});
  const bool divides = n.flag("normalize_variance");
  if (divides && inside_root && !axes.empty()) return b.emit(Normalize{normalize_axes(axes, x.rank()), epsilon}, {x});
  const Value centred = sub(b, x, reduce(b, ReduceKind::mean, x, axes));
  if (!divides || axes.empty()) return centred;
  const Value deviation = unary(b, UnaryKind::sqrt, reduce(b, ReduceKind::mean, mul(b, centred, centred), axes));
  return div(b, centred, add(b, deviation, epsilon));
}

Value divided_by_norm(Builder& b, Value x, const Integers& axes, BinaryKind guard, float epsilon) {
  return div(b, x,
             unary(b, UnaryKind::sqrt, binary(b, guard, reduce(b, ReduceKind::sum, mul(b, x, x), axes), epsilon)));
}

// Without axes, each element is divided by itself.
Value normalize_l2(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const Integers axes = n.constant_integers(1, "the axes");
  const auto guard = n.choice<BinaryKind>("eps_mode", {{"add", BinaryKind::add}, {"max", BinaryKind::max}});
  const float epsilon = n.real("eps");
  if (axes.empty()) return cast(b, cast(b, x, ElementType::boolean), x.element());
  return divided_by_norm(b, x, axes, guard, epsilon);
}

// The window lies across the channels, or across all spatial axes.
Value lrn(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const std::vector<int> axes = normalize_axes(n.constant_integers(1, "the axes"), x.rank());
  const int64_t size = n.count("size");
  const float alpha = n.real("alpha");
  const float beta = n.real("beta");
  const float bias = n.real("bias");
  if (size % 2 == 0) throw unsupported("a window of an even size is not supported");
  if (axes == std::vector{1}) return local_response_normalization(b, x, size, alpha, beta, bias);
  if (!std::ranges::equal(axes, axes_from(2, x.rank())))
    throw unsupported("its axes must be the channels, or all spatial ones");
  const Window window{std::vector<WindowAxis>(axes.size(), {.size = size, .before = size / 2, .after = size / 2})};
  const Value mean = b.emit(Pool{PoolKind::average_padded, window}, {to_channels_last(b, mul(b, x, x))});
  return mul(b, x, binary(b, BinaryKind::pow, add(b, mul(b, to_channels_first(b, mean), alpha), bias), -beta));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchNormInference", batch_norm},
    {"GRN",
     [](Builder& b, IrNode& n) { return divided_by_norm(b, n.input(0), {1}, BinaryKind::add, n.real("bias", 1)); }},
    {"GroupNormalization", group_norm},
    {"LRN", lrn},
    {"MVN", mean_variance_norm},
    {"NormalizeL2", normalize_l2},
});

}  // namespace

Rules normalization_rules() { return kRules; }

}  // namespace inferry::openvino
