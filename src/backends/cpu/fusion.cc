#include "backends/cpu/fusion.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/banded_convs.h"
#include "backends/cpu/fast.h"
#include "backends/cpu/line_conv.h"
#include "backends/cpu/matmul.h"
#include "ops/compose.h"

namespace inferry::cpu {
namespace {

const Epilogue* epilogue_of(Value value) {
  if (const auto* conv = value.made_by<PackedConv>()) return &conv->epilogue;
  if (const auto* product = value.made_by<PackedMatMul>()) return &product->epilogue;
  return nullptr;
}

Value with_epilogue(const Patch& p, Value value, const Epilogue& epilogue, Values inputs) {
  const auto changed = [&](auto op) -> Op {
    op.epilogue = epilogue;
    return op;
  };
  const auto* conv = value.made_by<PackedConv>();
  return p.emit_over(value, conv != nullptr ? changed(*conv) : changed(*value.made_by<PackedMatMul>()),
                     std::move(inputs));
}

// Narrows the activation to also do max(x, bound) or min(x, bound), if one clamp can do both.
bool add_bound(Activation& activation, BinaryKind kind, float bound) {
  const bool is_clamp = activation.kind == Activation::Kind::none || activation.kind == Activation::Kind::clamp;
  if (!is_clamp || !(bound >= activation.low && bound <= activation.high)) return false;
  activation.kind = Activation::Kind::clamp;
  (kind == BinaryKind::max ? activation.low : activation.high) = bound;
  return true;
}

// Adds this node's work on its input `side` to the epilogue that makes that input, and to that op's inputs.
bool absorb(const Patch& p, int side, Epilogue& epilogue, Values& inputs) {
  Activation& activation = epilogue.activation;
  const bool is_linear = activation.kind == Activation::Kind::none;
  const int64_t columns = p.input(side).dims().back().value();
  const auto add_slopes = [&](std::vector<float> slopes) {
    epilogue.slopes = std::make_shared<const std::vector<float>>(std::move(slopes));
    activation = {.kind = Activation::Kind::prelu, .slopes = epilogue.slopes->data()};
    return is_linear;
  };
  if (const auto* unary = p.is<Unary>()) {
    if (unary->kind == UnaryKind::leaky_relu) return add_slopes(std::vector(columns, unary->alpha));
    if (unary->kind == UnaryKind::relu) return add_bound(activation, BinaryKind::max, 0);
    activation.kind = Activation::Kind::hard_swish;
    return unary->kind == UnaryKind::hard_swish && is_linear;
  }

  const BinaryKind kind = p.is<Binary>()->kind;
  const Value other = p.input(1 - side);
  if (const std::optional<float> bound = scalar_of(other);
      bound && (kind == BinaryKind::max || kind == BinaryKind::min)) {
    return add_bound(activation, kind, *bound);
  }
  if (kind == BinaryKind::prelu && side == 0) {
    const auto slopes = per_channel(other, columns);
    return slopes && add_slopes(*slopes);
  }
  if (kind != BinaryKind::add || !is_linear) return false;
  if (const auto bias = per_channel(other, columns)) {
    inputs[kBias] = add(p.builder(), inputs[kBias], p.builder().constant(Tensor::vector(*bias)));
    return true;
  }
  inputs.push_back(other);
  return p.keeps_shape_of(1 - side) && !std::exchange(epilogue.has_residual, true);
}

}  // namespace

Values fuse_into_epilogue(const Patch& p) {
  if (p.is<Unary>() == nullptr && p.is<Binary>() == nullptr) return {};
  for (int side = 0; side < std::ssize(p.inputs()); ++side) {
    const Value value = p.input(side);
    if (epilogue_of(value) == nullptr || !p.is_only_use(value) || !p.keeps_shape_of(side)) continue;
    Epilogue epilogue = *epilogue_of(value);
    Values inputs = value.node->inputs;
    if (absorb(p, side, epilogue, inputs)) return {with_epilogue(p, value, epilogue, std::move(inputs))};
  }
  return {};
}

Values fuse_as_tail(const Patch& p) {
  const auto* chain = p.is<Chain>();
  if (chain == nullptr || p.inputs().size() != 1) return {};
  const Value value = p.input(0);
  if (epilogue_of(value) == nullptr || epilogue_of(value)->tail || !p.is_only_use(value)) return {};
  Epilogue epilogue = *epilogue_of(value);
  epilogue.tail = Expression(*chain);
  return {with_epilogue(p, value, epilogue, value.node->inputs)};
}

Values fuse_pooling(const Patch& p) {
  const auto* pool = p.is<Fast<Pool>>();
  const auto* conv = pool != nullptr ? p.input(0).made_by<PackedConv>() : nullptr;
  if (conv == nullptr || !p.is_only_use(p.input(0)) || !PooledConv::can_join(*conv, pool->op)) return {};
  const PooledConv pooled{*conv, pool->op};
  const Values& inputs = p.input(0).node->inputs;
  const auto* first = inputs[kData].made_by<PackedConv>();
  if (first == nullptr || !p.is_only_use(inputs[kData]) || !BandedConvs::can_join(*first, pooled))
    return {p.emit_over(p.input(0), pooled, inputs)};
  Values all = inputs[kData].node->inputs;
  all.insert(all.end(), {inputs[kWeights], inputs[kBias]});
  return {p.emit_over(inputs[kData], BandedConvs{*first, pooled}, all)};
}

Values fuse_expansion(const Patch& p) {
  const auto* filter = p.is<PackedConv>();
  if (filter == nullptr || !filter->is_depthwise() || filter->op.window.rank() != 2 || filter->epilogue.has_residual)
    return {};
  const Value wide = p.input(kData);
  const auto* expansion = wide.made_by<PackedConv>();
  if (expansion == nullptr || !expansion->is_pointwise() || expansion->op.groups != 1 ||
      expansion->epilogue.has_residual || !p.is_only_use(wide)) {
    return {};
  }
  Values inputs = wide.node->inputs;
  inputs.insert(inputs.end(), {p.input(kWeights), p.input(kBias)});
  return {p.emit_over(wide, ExpandedDepthwise{*expansion, *filter}, inputs)};
}

Values fuse_concat(const Patch& p) {
  const auto* conv = p.is<PackedConv>();
  if (conv == nullptr || p.input(kData).node->op != Op(Fast<Concat>{{3}}) || !p.is_only_use(p.input(kData))) return {};
  Values inputs = p.input(kData).node->inputs;
  if (!ConcatConv::can_join(inputs.size(), *conv)) return {};
  inputs.insert(inputs.begin() + 1, {p.input(kWeights), p.input(kBias)});
  return {p.emit(ConcatConv{*conv}, inputs)};
}

}  // namespace inferry::cpu
