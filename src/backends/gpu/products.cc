#include <numeric>

#include "backends/gpu/elementwise.h"
#include "backends/gpu/lowering.h"
#include "ops/matmul.h"

namespace inferry::gpu {
namespace {

Formula with_last_axes_swapped(const Formula& x) {
  std::vector<int> order(x.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order.end()[-2]);
  return x.permute(order);
}

// [batch..., rows, columns] as [count, rows, columns], with the batch axes of `out`.
Formula batched(ScriptWriter& writer, const Formula& x, const Shape& out) {
  const int rank = out.rank();
  Shape shape = out;
  shape[rank - 2] = x.shape()[x.shape().rank() - 2];
  shape[rank - 1] = x.shape().back();
  const Formula computed = x.has_arithmetic() && x.shape().count() < shape.count() ? x.dense(writer) : x;
  return computed.broadcast_to(shape).reshape(writer, {out.count(0, rank - 2), shape[rank - 2], shape[rank - 1]});
}

Operands lower_matmul(const Lowering& in) {
  const Shape& out = in.outputs[0];
  const int64_t depth = in.shape(0).back();
  if (depth == 0) return {zero(ElementType::f32).broadcast_to(out)};
  Formula left = in.input(0);
  Formula right = in.op<MatMul>().transpose_b ? with_last_axes_swapped(in.input(1)) : in.input(1);
  if (right.shape().count() == depth * out.back()) {
    left = left.reshape(in.writer, {1, left.shape().count() / depth, depth});
    right = right.reshape(in.writer, {1, depth, out.back()});
  } else {
    left = batched(in.writer, left, out);
    right = batched(in.writer, right, out);
  }
  Sums sums = multiply(in.writer, left, right, in.allows_half && is_worth_halving(depth, out.back()));
  sums.shape = out;
  return {std::move(sums)};
}

Layout matmul_layout(const Node& node, int /*input*/, bool allows_half) {
  const auto last_size = [](const Dims& dims) { return dims.back().fixed().value_or(0); };
  return {.is_half =
              allows_half && is_worth_halving(last_size(node.inputs[0].dims()), last_size(node.outputs[0].dims))};
}

}  // namespace

std::vector<DeviceRule> product_rules() { return {{MatMul::name, lower_matmul, is_float32, {}, true, matmul_layout}}; }

}  // namespace inferry::gpu
