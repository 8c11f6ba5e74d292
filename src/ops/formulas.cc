#include "ops/formulas.h"

#include <limits>

#include "ops/arrange.h"
#include "ops/pool.h"

namespace inferry {

Value activation(Builder& b, UnaryKind kind, Value x, float alpha, float beta) {
  return b.emit(Unary{kind, alpha, beta}, {x});
}

Value clip(Builder& b, Value x, Value low, Value high) {
  if (low) x = binary(b, BinaryKind::max, x, low);
  return high ? binary(b, BinaryKind::min, x, high) : x;
}

Value clip(Builder& b, Value x, double low, double high) {
  return clip(b, x, scalar(b, x.element(), low), scalar(b, x.element(), high));
}

Value scaled(Builder& b, Value x, double factor) { return factor == 1 ? x : mul(b, x, factor); }

Value less(Builder& b, Value x, Value y) { return binary(b, BinaryKind::less, x, y); }

Value is_finite(Builder& b, Value x) {
  return binary(b, BinaryKind::less, unary(b, UnaryKind::abs, x), std::numeric_limits<double>::infinity());
}

Value swish(Builder& b, Value x, float alpha) {
  return alpha == 1 ? unary(b, UnaryKind::silu, x) : mul(b, x, unary(b, UnaryKind::sigmoid, mul(b, x, alpha)));
}

// Near zero these two work in float64 on identities that do not cancel.
Value expm1(Builder& b, Value x) {
  const Value wide = cast(b, x, ElementType::f64);
  const Value half_tanh = unary(b, UnaryKind::tanh, mul(b, wide, 0.5));
  const Value result = mul(b, half_tanh, add(b, unary(b, UnaryKind::exp, wide), 1));
  return select(b, binary(b, BinaryKind::less, unary(b, UnaryKind::abs, x), 1e-20), x, cast(b, result, x.element()));
}

Value log1p(Builder& b, Value x) {
  const Value wide = cast(b, x, ElementType::f64);
  const Value size = unary(b, UnaryKind::abs, x);
  const Value near = mul(b, unary(b, UnaryKind::atanh, div(b, wide, add(b, wide, 2))), 2);
  const Value result =
      select(b, binary(b, BinaryKind::less, size, 0.5), near, unary(b, UnaryKind::log, add(b, wide, 1)));
  return select(b, binary(b, BinaryKind::less, size, 1e-20), x, cast(b, result, x.element()));
}

Value lp_norm(Builder& b, Value x, int64_t p, const std::vector<int64_t>& axes) {
  if (p == 2) return unary(b, UnaryKind::sqrt, reduce(b, ReduceKind::sum, mul(b, x, x), axes));
  const Value size = unary(b, UnaryKind::abs, x);
  if (p == 1) return reduce(b, ReduceKind::sum, size, axes);
  const auto power = static_cast<double>(p);
  return binary(b, BinaryKind::pow, reduce(b, ReduceKind::sum, binary(b, BinaryKind::pow, size, power), axes),
                1 / power);
}

Value log_sum_exp(Builder& b, Value x, const std::vector<int64_t>& axes) {
  const Value peak = reduce(b, ReduceKind::max, x, axes);
  const Value shift = select(b, is_finite(b, peak), peak, zero(b, x.element()));
  const Value sum = reduce(b, ReduceKind::sum, unary(b, UnaryKind::exp, sub(b, x, shift)), axes);
  return add(b, unary(b, UnaryKind::log, sum), shift);
}

Value batch_normalization(Builder& b, Value x, Value scale, Value bias, Value mean, Value variance, float epsilon) {
  const Value factor = div(b, scale, unary(b, UnaryKind::sqrt, add(b, variance, epsilon)));
  return add(b, mul(b, x, factor), sub(b, bias, mul(b, mean, factor)));
}

Value local_response_normalization(Builder& b, Value x, int64_t size, float alpha, float beta, float bias) {
  // To the pool, the channels are the one spatial axis.
  const Pool across{PoolKind::average_padded, {.axes = {{.size = size, .before = (size - 1) / 2, .after = size / 2}}}};
  const Value mean = reshape(b, b.emit(across, {merge_axes(b, mul(b, x, x), 2, x.rank())}), shape_of(b, x));
  return mul(b, x, binary(b, BinaryKind::pow, add(b, mul(b, mean, alpha), bias), -beta));
}

Value step_mask(Builder& b, Value steps, Value lengths) {
  return less(b, positions(b, steps, 0, 2), cast(b, lengths, ElementType::i64));
}

}  // namespace inferry
