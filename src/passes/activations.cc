#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

// x * sigmoid(x) -> silu(x), and x * hard_sigmoid(x) -> hard_swish(x)
Values recognise_swish(const Patch& p) {
  const auto* op = p.is<Binary>();
  if (op == nullptr || op->kind != BinaryKind::mul) return {};
  for (const int side : {0, 1}) {
    const Value x = p.input(side);
    const Value gate = p.input(1 - side);
    if (gate.made_by<Unary>() == nullptr || gate.operand(0) != x) continue;
    if (is_unary(gate, {UnaryKind::sigmoid})) return {unary(p.builder(), UnaryKind::silu, x)};
    if (is_unary(gate, {UnaryKind::hard_sigmoid, 1.0F / 6, 0.5F}))
      return {unary(p.builder(), UnaryKind::hard_swish, x)};
  }
  return {};
}

// The x of min(max(x + 3, 0), 6), or null.
Value shifted_relu6_input(Value value) {
  for (const auto& [kind, number] :
       {std::pair(BinaryKind::min, 6.0F), {BinaryKind::max, 0.0F}, {BinaryKind::add, 3.0F}}) {
    if (!is_binary(value, kind) || scalar_of(value.operand(1)) != number || value.operand(0).rank() != value.rank())
      return {};
    value = value.operand(0);
  }
  return value;
}

// relu6(x + 3) / 6 -> hard_sigmoid(x), and x * relu6(x + 3) / 6 -> hard_swish(x)
Values recognise_hard_sigmoid(const Patch& p) {
  const auto* op = p.is<Binary>();
  const std::optional<float> factor = op != nullptr && p.keeps_shape_of(0) ? scalar_of(p.input(1)) : std::nullopt;
  if (!factor || !(op->kind == BinaryKind::div ? factor == 6.0F : op->kind == BinaryKind::mul && factor == 1.0F / 6))
    return {};
  const Value scaled = p.input(0);
  if (const Value x = shifted_relu6_input(scaled)) return {p.emit(Unary{UnaryKind::hard_sigmoid, 1.0F / 6, 0.5F}, {x})};
  for (int side = 0; side < 2 && is_binary(scaled, BinaryKind::mul); ++side) {
    const Value x = scaled.operand(side);
    if (shifted_relu6_input(scaled.operand(1 - side)) == x) return {unary(p.builder(), UnaryKind::hard_swish, x)};
  }
  return {};
}

// Whether `value` is `x` times the constant `factor`, to the digits that exporters write.
bool is_multiple(Value value, Value x, float factor) {
  const bool divides = is_binary(value, BinaryKind::div);
  if ((!divides && !is_binary(value, BinaryKind::mul)) || value.rank() != x.rank()) return false;
  const int side = divides || value.operand(0) == x ? 0 : 1;
  const float given = scalar_of(value.operand(1 - side)).value_or(0);
  return value.operand(side) == x && std::abs((divides ? 1 / given : given) - factor) <= 1e-7F;
}

// The x of 1 + erf(x / sqrt(2)), or null.
Value erf_gate_input(Value gate) {
  for (int side = 0; side < 2 && is_binary(gate, BinaryKind::add); ++side) {
    const Value erf = gate.operand(side);
    if (!is_unary(erf, {UnaryKind::erf}) || scalar_of(gate.operand(1 - side)) != 1.0F) continue;
    for (const Value x : erf.operand(0).node->inputs) {
      if (gate.rank() == x.rank() && is_multiple(erf.operand(0), x, std::numbers::sqrt2_v<float> / 2)) return x;
    }
  }
  return {};
}

// x * (1 + erf(x / sqrt(2))) * 0.5, in any order -> gelu(x)
Values recognise_gelu(const Patch& p) {
  const auto* op = p.is<Binary>();
  for (int side = 0; side < 2 && op != nullptr && op->kind == BinaryKind::mul; ++side) {
    if (!is_binary(p.input(side), BinaryKind::mul)) continue;
    const std::array factors{p.input(side).operand(0), p.input(side).operand(1), p.input(1 - side)};
    for (const Value gate : factors) {
      const Value x = erf_gate_input(gate);
      const auto is_half = [&](Value factor) { return scalar_of(factor) == 0.5F && factor.rank() <= x.rank(); };
      if (x && std::ranges::count(factors, x) == 1 && std::ranges::any_of(factors, is_half))
        return {unary(p.builder(), UnaryKind::gelu, x)};
    }
  }
  return {};
}

// x < 0 ? x * slope : x, however the comparison is put -> prelu(x, slope)
Values recognise_prelu(const Patch& p) {
  if (p.is<Select>() == nullptr || p.input(1).element() != ElementType::f32) return {};
  const Value test = p.input(0);
  if (!is_binary(test, BinaryKind::less) && !is_binary(test, BinaryKind::less_equal)) return {};
  for (const int side : {0, 1}) {
    const Value x = test.operand(side);
    const Value scaled = p.input(1 + side);
    if (p.input(2 - side) != x || scalar_of(test.operand(1 - side)) != 0.0F || test.rank() != x.rank()) continue;
    if (!is_binary(scaled, BinaryKind::mul) || std::ranges::count(scaled.node->inputs, x) != 1) continue;
    // At zero the forms agree only if the slope is finite.
    const Value slope = scaled.operand(scaled.operand(0) == x ? 1 : 0);
    const auto is_finite = [](float number) { return std::isfinite(number); };
    if (slope.constant() != nullptr && std::ranges::all_of(slope.constant()->values<float>(), is_finite))
      return {binary(p.builder(), BinaryKind::prelu, x, slope)};
  }
  return {};
}

}  // namespace

std::vector<Rule> activation_rules() {
  return {recognise_swish, recognise_hard_sigmoid, recognise_gelu, recognise_prelu};
}

}  // namespace inferry
