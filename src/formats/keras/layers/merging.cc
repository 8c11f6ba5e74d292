#include "formats/keras/layers/activation.h"
#include "ops/arrange.h"

namespace inferry::keras {
namespace {

// The inputs in one type and rank, with their masks. Missing axes go in after the batch.
Flows aligned_inputs(Builder& b, LayerCall& n) {
  int rank = n.input().rank();
  bool any_float = false;
  for (size_t index = 0; index < n.inputs().size(); ++index) {
    rank = std::max(rank, n.input(index).rank());
    any_float = any_float || is_float(n.input(index).element());
  }
  // Keras 3.0 to 3.3 lose the masks of a list.
  const bool sees_masks = !n.version().at_least(3) || n.version().at_least(3, 4);
  Flows flows;
  for (size_t index = 0; index < n.inputs().size(); ++index) {
    const Value x = any_float ? cast(b, n.input(index), n.compute_type()) : n.input(index);
    flows.push_back(
        {x.rank() == 0 ? x : unsqueeze(b, x, axes_from(1, 1 + rank - x.rank())), sees_masks ? n.mask(index) : Value{}});
  }
  return flows;
}

// A step is kept if no input masks it, or from Keras 3.4 on if any input keeps it.
Value joint_mask(Builder& b, const LayerCall& n, const Flows& inputs) {
  const bool any = n.version().at_least(3, 4);
  Value joint;
  for (const Flow& input : inputs) {
    if (!input.mask && any) return {};
    if (input.mask)
      joint = joint ? binary(b, any ? BinaryKind::bit_or : BinaryKind::bit_and, joint, input.mask) : input.mask;
  }
  return joint;
}

// In the products, minima and maxima of Keras 3.4 on, a masked step of one input leaves the others as they are.
Value merge_unmasked(Builder& b, BinaryKind kind, const Flows& inputs) {
  const auto keep = [&](const Flow& input) {
    return input.mask ? unsqueeze(b, input.mask, {-1}) : b.constant(Tensor::scalar(true));
  };
  Value y = inputs.front().value;
  Value kept = keep(inputs.front());
  for (const Flow& input : std::span(inputs).subspan(1)) {
    y = select(b, keep(input), select(b, kept, binary(b, kind, y, input.value), input.value), y);
    kept = binary(b, BinaryKind::bit_or, kept, keep(input));
  }
  return kind == BinaryKind::mul ? select(b, kept, y, zero(b, y.element())) : y;
}

template <BinaryKind kKind>
Flows merge(Builder& b, LayerCall& n) {
  const Flows inputs = aligned_inputs(b, n);
  const Value mask = joint_mask(b, n, inputs);
  const bool any_mask = std::ranges::any_of(inputs, [](const Flow& input) { return static_cast<bool>(input.mask); });
  if (any_mask && n.version().at_least(3, 4) && kKind != BinaryKind::add && kKind != BinaryKind::sub) {
    return {{merge_unmasked(b, kKind, inputs), mask}};
  }
  Value y = inputs.front().value;
  for (const Flow& input : std::span(inputs).subspan(1)) y = binary(b, kKind, y, input.value);
  return {{y, mask}};
}

Flows average(Builder& b, LayerCall& n) {
  const Flow sum = merge<BinaryKind::add>(b, n).front();
  return {{div(b, cast(b, sum.value, n.compute_type()), static_cast<double>(n.inputs().size())), sum.mask}};
}

Flows concatenate(Builder& b, LayerCall& n) {
  const Flows inputs = aligned_inputs(b, n);
  const int64_t axis = n.integer("axis");
  Values parts;
  for (const Flow& input : inputs) parts.push_back(input.value);
  const Value y = concat(b, parts, axis);
  if (std::ranges::none_of(inputs, [](const Flow& input) { return static_cast<bool>(input.mask); })) return {{y}};

  Values masks;
  for (const auto& [x, mask] : inputs) {
    if (mask && mask.rank() >= x.rank()) {
      masks.push_back(mask);
    } else {
      masks.push_back(
          unsqueeze(b, mask ? mask : filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, x.rank() - 1)), {-1}));
    }
  }
  const ReduceKind kind = n.version().at_least(3, 4) ? ReduceKind::max : ReduceKind::min;
  return {{y, squeeze(b, reduce(b, kind, concat(b, masks, axis), {-1}), {-1})}};
}

Value dot(Builder& b, LayerCall& n) {
  n.require("axes");
  const Integers axes = n.integers("axes");
  if (axes.empty() || axes.size() > 2) n.refuse("axes");
  const auto operand = [&](int index, int64_t axis) {
    Value x = cast(b, n.input(index), n.compute_type());
    if (normalize_axis(axis, x.rank()) == 0) n.refuse("axes");
    if (n.flag("normalize")) x = unit_length(b, x, {axis}, n.version().at_least(3) ? 1e-14 : 1e-12);
    return move_axis(b, x, axis, index == 0 ? -1 : 1);
  };
  const Value x = operand(0, axes.front());
  const Value y = operand(1, axes.back());
  const Value product = matmul(b, merge_axes(b, x, 1, x.rank() - 1), merge_axes(b, y, 2, y.rank()));
  if (x.rank() == 2 && y.rank() == 2) return squeeze(b, product, {1});
  return reshape(b, product, join_sizes(b, {sizes_of(b, x, 0, x.rank() - 1), sizes_of(b, y, 2, y.rank())}));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Add", merge<BinaryKind::add>},
    {"Average", average},
    {"Concatenate", concatenate},
    {"Dot", dot},
    {"Maximum", merge<BinaryKind::max>},
    {"Minimum", merge<BinaryKind::min>},
    {"Multiply", merge<BinaryKind::mul>},
    {"Subtract", merge<BinaryKind::sub>},
});

}  // namespace

Rules merging_rules() { return kRules; }

}  // namespace inferry::keras
