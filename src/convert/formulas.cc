#include "convert/formulas.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/arrange.h"
#include "ops/check.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/search_sorted.h"
#include "ops/shape.h"
#include "ops/special.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

using enum ElementType;

Value is_negative(Builder& b, Value x) { return binary(b, BinaryKind::less, x, 0); }

// Neither format has assertions.
Values plainer(const Site& s, const Check& /*op*/) { return {s.input(0)}; }

Values plainer(const Site& s, const SearchSorted& op) {
  Builder& b = s.builder();
  const Value is_below = binary(b, op.or_equal ? BinaryKind::less_equal : BinaryKind::less,
                                unsqueeze(b, s.input(0), {-2}), unsqueeze(b, s.input(1), {-1}));
  return {squeeze(b, reduce(b, ReduceKind::sum, cast(b, is_below, i64), {-1}), {-1})};
}

Values plainer(const Site& s, const Atan2& /*op*/) {
  Builder& b = s.builder();
  const Value y = s.input(0);
  const Value x = s.input(1);
  const Value is_flat = binary(b, BinaryKind::equal, y, 0);
  const Value angle = select(b, is_flat, y, unary(b, UnaryKind::atan, div(b, y, x)));
  // A reciprocal tells the two zeros apart.
  const auto has_minus = [&](Value v) { return is_negative(b, add(b, v, unary(b, UnaryKind::reciprocal, v))); };
  const Value turned = select(b, has_minus(y), sub(b, angle, std::numbers::pi), add(b, angle, std::numbers::pi));
  return {select(b, has_minus(x), turned, angle)};
}

// TensorFlow's GELU is made of this one.
Values plainer(const Site& s, const Special& op) {
  if (op.kind != SpecialKind::erfc) return {};
  Builder& b = s.builder();
  return {sub(b, scalar(b, s.output().element, 1), unary(b, UnaryKind::erf, s.input(0)))};
}

// The runtimes cannot tell what -1 stands for beside a size of 0.
Values plainer(const Site& s, const Reshape& /*op*/) {
  const std::optional<Shape> shape = fixed_shape(s.output().dims);
  return shape && shape->count() == 0 ? Values{s.builder().constant(Tensor(s.output().element, *shape))} : Values{};
}

Values plainer(const Site& s, const Transpose& op) {
  const Value x = s.input(0);
  if (!only_reshapes(op, {x}) || !constant_sizes(x.dims(), s.output().dims)) return {};
  Builder& b = s.builder();
  return {reshape(b, x, gather(b, shape_of(b, x), integers(b, to_list(op.order)), 0))};
}

Values plainer(const Site& s, const Slice& op) { return op.axes.empty() ? Values{s.input(0)} : Values{}; }
Values plainer(const Site& s, const Squeeze& op) { return op.axes.empty() ? Values{s.input(0)} : Values{}; }
Values plainer(const Site& s, const Reduce& op) { return op.axes.empty() ? Values{s.input(0)} : Values{}; }

// The runtimes have few kernels for these types, and OpenVINO's saturate.
Values widen_small_types(const Patch& p) {
  const auto* unary = p.is<Unary>();
  const auto* binary = p.is<Binary>();
  const auto* scatter = p.is<ScatterElements>();
  const auto* scatter_nd = p.is<ScatterND>();
  const bool computes =
      (unary != nullptr && unary->kind != UnaryKind::invert) ||
      (binary != nullptr && (binary->kind < BinaryKind::bit_and || binary->kind >= BinaryKind::equal)) ||
      (scatter != nullptr && scatter->kind != ScatterKind::replace) ||
      (scatter_nd != nullptr && scatter_nd->kind != ScatterKind::replace) || p.is<Reduce>() != nullptr ||
      p.is<Cumulate>() != nullptr || p.is<ArgExtreme>() != nullptr || p.is<TopK>() != nullptr ||
      p.is<MatMul>() != nullptr || p.is<Range>() != nullptr || p.is<Pad>() != nullptr || p.is<Select>() != nullptr;
  if (!computes) return {};
  const ElementType type = p.input(p.is<Select>() != nullptr ? 1 : 0).element();
  if (type == boolean && p.is<Select>() != nullptr) {
    Builder& b = p.builder();
    return {cast(b, select(b, p.input(0), cast(b, p.input(1), i32), cast(b, p.input(2), i32)), boolean)};
  }
  if (type == u32) return computed_in(Site(p), type, i64);
  return is_plain(type) && size_of(type) < 4 ? computed_in(Site(p), type, is_float(type) ? f32 : i32) : Values{};
}

}  // namespace

std::vector<Rule> common_rules() {
  return {widen_small_types, rule_for<Check, SearchSorted, Atan2, Special, Reshape, Transpose, Slice, Squeeze, Reduce>(
                                 [](const Site& s, const auto& op) { return plainer(s, op); })};
}

Values spelled_out(const Site& s, const Unary& op) {
  using enum UnaryKind;
  Builder& b = s.builder();
  const Value x = s.input(0);
  const Value one = scalar(b, x.element(), 1);
  const auto of = [&](UnaryKind kind, Value y) { return unary(b, kind, y); };
  switch (op.kind) {
    case floor:
    case ceil:
    case round: return is_float(x.element()) ? Values{} : Values{x};
    case reciprocal: return {div(b, one, x)};
    case relu: return {binary(b, BinaryKind::max, x, 0)};
    case leaky_relu: return {binary(b, BinaryKind::prelu, x, op.alpha)};
    case elu: return {mul(b, activation(b, elu, x, op.alpha, 1), op.beta)};
    case hard_sigmoid: return {clip(b, add(b, mul(b, x, op.alpha), op.beta), 0, 1)};
    case silu: return {mul(b, x, of(sigmoid, x))};
    // These two are as PyTorch writes them, which the runtimes know.
    case gelu: return {mul(b, mul(b, x, add(b, of(erf, div(b, x, std::numbers::sqrt2)), one)), 0.5)};
    case gelu_tanh: {
      const Value cubic = add(b, x, mul(b, mul(b, x, mul(b, x, x)), 0.044715));
      return {mul(b, mul(b, x, 0.5), add(b, of(tanh, mul(b, cubic, std::sqrt(2 / std::numbers::pi))), one))};
    }
    default: return {};
  }
}

Values spelled_out(const Site& s, const Binary& op) {
  Builder& b = s.builder();
  const Value x = s.input(0);
  const Value y = s.input(1);
  if (op.kind == BinaryKind::prelu) return {select(b, is_negative(b, x), mul(b, x, y), x)};
  if (op.kind != BinaryKind::mod) return {};
  const Value rest = binary(b, BinaryKind::remainder, x, y);
  return {select(b, is_negative(b, mul(b, rest, unary(b, UnaryKind::sign, y))), add(b, rest, y), rest)};
}

Values spelled_out(const Site& s, const Normalize& op) {
  Builder& b = s.builder();
  const auto mean = [&](Value x) { return reduce(b, ReduceKind::mean, x, to_list(op.axes)); };
  const Value x = op.centred ? sub(b, s.input(0), mean(s.input(0))) : s.input(0);
  return {div(b, x, unary(b, UnaryKind::sqrt, add(b, mean(mul(b, x, x)), op.epsilon)))};
}

Values spelled_out(const Site& s, const Pad& op) {
  Builder& b = s.builder();
  Value x = s.input(0);
  for (int64_t at = 0; const int axis : op.axes) {
    const Value front = cast(b, pick(b, s.input(1), 0, at), i64);
    const Value back = cast(b, pick(b, s.input(2), 0, at++), i64);
    const Value before = binary(b, BinaryKind::max, front, 0);
    const Value after = binary(b, BinaryKind::max, back, 0);
    // Negative amounts crop first.
    const Value start = sub(b, before, front);
    const Value size = sub(b, add(b, size_of(b, x, axis), sub(b, back, after)), start);
    const Value cell = sub(b, positions(b, add(b, add(b, before, size), after)), before);
    if (op.mode == PadMode::edge) {
      x = gather(b, x, add(b, clip(b, cell, integer(b, 0), sub(b, size, 1)), start), axis);
      continue;
    }
    // Mirroring repeats with this period, in whose second half the cells count down.
    const Value period = op.mode == PadMode::wrap ? size : mul(b, sub(b, size, op.mode == PadMode::reflect ? 1 : 0), 2);
    const Value turned = binary(b, BinaryKind::mod, cell, binary(b, BinaryKind::max, period, 1));
    const Value mirrored = sub(b, sub(b, period, turned), op.mode == PadMode::symmetric ? 1 : 0);
    x = gather(b, x, add(b, select(b, less(b, turned, size), turned, mirrored), start), axis);
  }
  return {x};
}

Values computed_in(const Site& s, ElementType from, ElementType to) {
  Builder& b = s.builder();
  Values inputs = s.inputs();
  for (Value& input : inputs) input = input.element() == from ? cast(b, input, to) : input;
  Values outputs = b.emit_all(s.op(), inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ElementType type = s.outputs()[i].element;
    // The maximum of no numbers is below 0, and stands for false.
    const bool is_flag = type == boolean && outputs[i].element() == to;
    outputs[i] = is_flag ? less(b, zero(b, to), outputs[i]) : cast(b, outputs[i], type);
  }
  return outputs;
}

std::pair<Value, Value> padding_of_every_axis(const Site& s, const Pad& op) {
  Builder& b = s.builder();
  Integers places(s.input(0).rank(), std::ssize(op.axes));
  for (int64_t at = 0; const int axis : op.axes) places[axis] = at++;
  const auto spread = [&](Value amounts) {
    return gather(b, concat(b, {cast(b, amounts, i64), integers(b, {0})}, 0), integers(b, places), 0);
  };
  return {spread(s.input(1)), spread(s.input(2))};
}

bool is_unusual_mirror(const Site& s, const Pad& op) {
  for (int side = 1; side <= 2 && (op.mode == PadMode::reflect || op.mode == PadMode::symmetric); ++side) {
    const Dims amounts = s.input(side).type().integers().value_or(Dims());
    for (size_t at = 0; at < amounts.size(); ++at) {
      const Dim& amount = amounts[at];
      if (amount.fixed().value_or(0) < 0 || (amount != 0 && (amount - s.input(0).dim(op.axes[at])).is_never_negative()))
        return true;
    }
  }
  return false;
}

Value indexed_regions(const Site& s) {
  Builder& b = s.builder();
  return concat(b, {cast(b, unsqueeze(b, s.input(2), {1}), s.input(1).element()), s.input(1)}, 1);
}

std::optional<Integers> constant_sizes(const Dims& input, const Dims& output) {
  Integers sizes;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (output[axis] == 0) return std::nullopt;
    sizes.push_back(output[axis].fixed().value_or(axis < input.size() && input[axis] == output[axis] ? 0 : -1));
  }
  // Beside a copied size, which may be 0, what is left over could not be told.
  const auto open = std::ranges::count(sizes, -1);
  const bool follows = open == 0 || (open == 1 && std::ranges::count(sizes, 0) == 0);
  return follows ? std::optional(sizes) : std::nullopt;
}

}  // namespace inferry::conversion
