#include "passes/quantised.h"

#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

using enum ElementType;

// A quantiser and a dequantiser are a dozen nodes. The bound keeps other expressions from taking long.
constexpr int kMostNodes = 48;

Grid range_of(ElementType type) {
  const double count = std::exp2(8.0 * static_cast<double>(size_of(type)));
  const double lowest = type == i8 || type == i16 || type == i32 || type == i64 ? -count / 2 : 0;
  return {lowest, lowest + count - 1, 1};
}

Grid of_constant(const Tensor& tensor) {
  if (tensor.type() != f32 || tensor.size() == 0) return {};
  Grid grid{*tensor.data<float>(), *tensor.data<float>(), 1};
  for (const float number : tensor.values<float>()) {
    if (!std::isfinite(number)) return {};
    grid = {std::min<double>(grid.low, number), std::max<double>(grid.high, number),
            std::trunc(number) == number ? grid.step : 0};
  }
  return grid;
}

// The step that x keeps when it is added to y, or compared with it.
double shared_step(const Grid& x, const Grid& y) {
  if (x.step == 0 || y.low != y.high) return x.step == y.step ? x.step : 0;
  const double steps = y.low / x.step;
  return std::abs(steps - std::nearbyint(steps)) <= (x.step == 1 ? 0 : 2e-7 * std::abs(steps)) ? x.step : 0;
}

Grid of_binary(BinaryKind kind, const Grid& x, const Grid& y) {
  switch (kind) {
    case BinaryKind::add: return {x.low + y.low, x.high + y.high, shared_step(x, y)};
    case BinaryKind::sub: return {x.low - y.high, x.high - y.low, shared_step(x, y)};
    case BinaryKind::max: return {std::max(x.low, y.low), std::max(x.high, y.high), shared_step(x, y)};
    case BinaryKind::min: return {std::min(x.low, y.low), std::min(x.high, y.high), shared_step(x, y)};
    case BinaryKind::mul:
      return y.low == y.high && y.low > 0 ? Grid{x.low * y.low, x.high * y.low, x.step * y.low} : Grid{};
    default: return {};
  }
}

Grid follow(Value value, int& nodes_left) {
  if (const Tensor* constant = value.constant()) return of_constant(*constant);
  if (is_integer(value.element())) return range_of(value.element());
  if (value.element() != f32 || value.node->inputs.empty() || --nodes_left < 0) return {};
  const Op& op = value.node->op;
  const auto operand = [&](int index) { return follow(value.operand(index), nodes_left); };
  const auto* pool = op.as<Pool>();
  const auto is_unpadded = [](const WindowAxis& axis) {
    return axis.before < axis.size && axis.after < axis.size && axis.dilation == 1;
  };
  const bool picks = pool != nullptr && pool->kind == PoolKind::max && pool->window.rounding != WindowRounding::up &&
                     std::ranges::all_of(pool->window.axes, is_unpadded);
  if (picks || op.traits().is_view || op.as<Cast>() != nullptr || op.as<Transpose>() != nullptr ||
      op.as<Slice>() != nullptr) {
    return operand(0);
  }
  if (op == Op(Unary{UnaryKind::relu})) return of_binary(BinaryKind::max, operand(0), {0, 0, 1});
  if (op == Op(Unary{UnaryKind::round})) {
    const Grid x = operand(0);
    return {std::floor(x.low), std::ceil(x.high), 1};
  }
  if (const auto* binary = op.as<Binary>()) {
    const Grid y = operand(1);
    return of_binary(binary->kind, operand(0), y);
  }
  if (op.as<MatMul>() == nullptr || !value.operand(0).dims().back().is_fixed()) return {};
  const Grid x = operand(0);
  const Grid y = x.step == 1 ? operand(1) : Grid{};
  const double largest = x.largest() * y.largest() * static_cast<double>(value.operand(0).dims().back().value());
  return y.step == 1 ? Grid{-largest, largest, 1} : Grid{};
}

// The float32 value that a cast to `value`'s type was given, if that cast lost nothing. Transposes may follow the cast.
Value before_cast(Builder& b, Value value) {
  if (const auto* moved = value.made_by<Transpose>()) {
    const Value x = before_cast(b, value.operand(0));
    return x ? b.emit(*moved, {x}) : x;
  }
  if (value.made_by<Cast>() == nullptr || value.operand(0).element() != f32) return {};
  const Grid grid = grid_of(value.operand(0));
  const Grid room = is_integer(value.element()) ? range_of(value.element()) : Grid{};
  return grid.step == 1 && grid.low >= room.low && grid.high <= room.high ? value.operand(0) : Value();
}

// The bounds of a Slice that takes neighbours along the last axis alone.
std::optional<std::pair<int64_t, int64_t>> columns_of(Value value) {
  if (value.node->op != Op(Slice{{value.rank() - 1}, {1}})) return std::nullopt;
  const Tensor* start = value.operand(1).constant();
  const Tensor* end = value.operand(2).constant();
  if (start == nullptr || end == nullptr) return std::nullopt;
  return std::pair(to_integers(*start).front(), to_integers(*end).front());
}

// A deep product of whole numbers is imported in pieces that float32 sums exactly. This is that product, or null.
Value rejoined_product(Builder& b, Value sum) {
  Values pieces;
  for (; is_binary(sum, BinaryKind::add) && std::ssize(pieces) < 2 * kMostNodes; sum = sum.operand(0))
    pieces.push_back(sum.operand(1));
  pieces.push_back(sum);
  std::ranges::reverse(pieces);

  Value x;
  Values weights;
  int64_t depth = 0;
  for (const Value piece : pieces) {
    if (piece.made_by<Cast>() == nullptr || piece.operand(0).node->op != Op(MatMul{})) return {};
    const Value part = piece.operand(0).operand(0);
    const Value rows = weights.emplace_back(piece.operand(0).operand(1));
    const auto columns = columns_of(part);
    if (!columns || columns->first != depth || (x && x != part.operand(0)) || rows.constant() == nullptr) return {};
    if (rows.element() != f32 || rows.rank() != 2 || rows.dim(1) != weights.front().dim(1)) return {};
    x = part.operand(0);
    depth += rows.dim(0).value();
  }
  if (x.dims().back() != depth) return {};
  const Value product = matmul(b, x, concat(b, weights, 0));
  return grid_of(product).largest() <= INT32_MAX ? product : Value();
}

// An integer as float32 arithmetic, or null. Sums past 2^24 are rounded a little sooner than the cast would have.
Value as_float(Builder& b, Value value, int depth = 0) {
  if (const Value x = before_cast(b, value)) return x;
  if (depth > 0 && value.constant() != nullptr) return cast(b, value, f32);
  if (value.element() != i32 || depth > 2 * kMostNodes) return {};
  if (is_binary(value, BinaryKind::add)) {
    if (const Value product = rejoined_product(b, value)) return product;
    const Value x = as_float(b, value.operand(0), depth + 1);
    const Value y = x ? as_float(b, value.operand(1), depth + 1) : x;
    const auto is_small = [](Value term) { return grid_of(term).largest() < INT32_MAX / 2; };
    return y && is_small(x) && is_small(y) ? add(b, x, y) : Value();
  }
  // A convolution of whole numbers is imported as float64, which is exact.
  const Value sums = value.made_by<Cast>() != nullptr ? value.operand(0) : value;
  if (sums.made_by<Conv>() == nullptr || sums.element() != f64) return {};
  const Value x = before_cast(b, sums.operand(0));
  if (!x || sums.operand(1).constant() == nullptr || sums.operand(2).constant() == nullptr) return {};
  const Values inputs{x, cast(b, sums.operand(1), f32), cast(b, sums.operand(2), f32)};
  const Tensor& weights = *inputs[1].constant();
  const auto depth_of_sums = static_cast<double>(weights.shape().count(1, weights.rank()));
  const Grid by = grid_of(inputs[1]);
  const Grid bias = grid_of(inputs[2]);
  const bool fits = grid_of(x).largest() * by.largest() * depth_of_sums + bias.largest() <= INT32_MAX;
  return fits ? unary(b, UnaryKind::round, b.emit(sums.node->op, inputs)) : Value();
}

}  // namespace

double Grid::largest() const {
  return step > 0 ? std::max(-low, high) / step : std::numeric_limits<double>::infinity();
}

Grid grid_of(Value value) {
  int nodes_left = kMostNodes;
  return follow(value, nodes_left);
}

Values drop_integer_casts(const Patch& p) {
  if (p.op() != Op(Cast{f32}) || !is_integer(p.input(0).element())) return {};
  const Value x = as_float(p.builder(), p.input(0));
  return x ? Values{x} : Values{};
}

}  // namespace inferry
