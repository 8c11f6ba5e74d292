#include <algorithm>

#include "convert/onnx/rules.h"
#include "ops/compose.h"
#include "ops/matmul.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// The elements of a float32 constant that varies along one axis of x at most, as a vector of that axis's size. Or null.
Value along_axis(Builder& b, Value constant, Value x, int axis) {
  if (constant.constant() == nullptr || constant.rank() > x.rank() || !x.dim(axis).is_fixed()) return {};
  const auto values = per_channel(move_axis(b, with_rank(b, constant, x.rank()), axis, -1), x.dim(axis).value());
  return values ? b.constant(Tensor::vector(*values)) : Value();
}

// x * scale + bias at this node, with the constants on the right.
struct Affine {
  Value x;
  Value scale;
  Value bias;
};

std::optional<Affine> affine_along(const Patch& p, int axis) {
  const Values factors = p.op() == Op(Binary{BinaryKind::add}) ? operands_of(p.input(0), BinaryKind::mul) : Values{};
  if (factors.empty() || !p.is_only_use(p.input(0)) || factors[0].rank() <= std::max(axis, 0)) return std::nullopt;
  const Value x = factors[0];
  axis = normalize_axis(axis, x.rank());
  const Affine found{x, along_axis(p.builder(), factors[1], x, axis), along_axis(p.builder(), p.input(1), x, axis)};
  return found.scale && found.bias ? std::optional(found) : std::nullopt;
}

Values fuse_clip(const Patch& p) {
  const std::optional<Clamp> clamp = as_clamp(p.op(), p.inputs());
  if (!clamp) return {};
  Builder& b = p.builder();
  return Site(p).on({clamp->x, b.constant(Tensor::scalar(clamp->low)), b.constant(Tensor::scalar(clamp->high))},
                    "Clip");
}

Values fuse_gemm(const Patch& p) {
  const auto* product = p.op() == Op(Binary{BinaryKind::add}) ? p.input(0).made_by<MatMul>() : nullptr;
  if (product == nullptr || p.input(0).rank() != 2 || !p.is_only_use(p.input(0))) return {};
  const Value bias = along_axis(p.builder(), p.input(1), p.input(0), 1);
  if (!bias) return {};
  p.builder().set_origin(p.input(0).node->origin);
  return Site(p).on({p.input(0).operand(0), p.input(0).operand(1), bias}, "Gemm", {{"transB", product->transpose_b}});
}

Values fuse_layer_normalization(const Patch& p) {
  const std::optional<Affine> affine = affine_along(p, -1);
  const auto* norm = affine ? affine->x.made_by<Normalize>() : nullptr;
  if (!affine || norm == nullptr || !norm->centred || norm->axes != std::vector{p.output_rank() - 1}) return {};
  return Site(p).on({affine->x.operand(0), affine->scale, affine->bias}, "LayerNormalization",
                    {{"epsilon", norm->epsilon}});
}

// ONNX Runtime keeps its own layout through these, and not through a Mul and an Add.
Values fuse_channel_normalization(const Patch& p) {
  const std::optional<Affine> affine = affine_along(p, 1);
  if (!affine || p.output_rank() < 3 || p.input(1).constant()->size() == 1) return {};
  const auto* norm = affine->x.made_by<Normalize>();
  if (norm != nullptr && norm->centred && std::ssize(norm->axes) == p.output_rank() - 2 && norm->axes.front() == 2) {
    return Site(p).on({affine->x.operand(0), affine->scale, affine->bias}, "InstanceNormalization",
                      {{"epsilon", norm->epsilon}});
  }
  Builder& b = p.builder();
  const auto all = [&](float number) {
    return b.constant(Tensor::vector(std::vector(affine->scale.dim(0).value(), number)));
  };
  return Site(p).on({affine->x, affine->scale, affine->bias, all(0), all(1)}, "BatchNormalization",
                    {{"epsilon", 0.0F}});
}

}  // namespace

std::vector<Rule> onnx_fusions() {
  return {fuse_clip, fuse_gemm, fuse_layer_normalization, fuse_channel_normalization, onnx_recurrent_rule()};
}

}  // namespace inferry::conversion
