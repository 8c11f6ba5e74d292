#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

bool is_unary(Value value, const Unary& wanted) {
  const auto* op = value.made_by<Unary>();
  return op != nullptr && *op == wanted;
}

bool is_all_zero(Value value) {
  const std::optional<Dims> integers = value.type().integers();
  return integers && std::ranges::count(*integers, Dim(0)) == std::ssize(*integers);
}

Values drop_identity(const Patch& p) {
  if (p.inputs().empty() || !p.keeps_shape_of(0)) return {};
  const auto* slice = p.is<Slice>();
  const auto* cast = p.is<Cast>();
  const auto* binary = p.is<Binary>();
  const bool scales = binary != nullptr && (binary->kind == BinaryKind::mul || binary->kind == BinaryKind::div);
  const bool is_identity = p.op().traits().is_view || p.is<Expand>() != nullptr ||
                           (p.is<Concat>() != nullptr && p.inputs().size() == 1) ||
                           (slice != nullptr && std::ranges::count(slice->steps, 1) == std::ssize(slice->steps)) ||
                           (cast != nullptr && cast->to == p.input(0).element()) ||
                           (p.is<Pad>() != nullptr && is_all_zero(p.input(1)) && is_all_zero(p.input(2))) ||
                           (scales && scalar_of(p.input(1)) == 1.0F);
  return is_identity ? Values{p.input(0)} : Values{};
}

// op(x, expand(y)) -> op(x, y), where x has those sizes anyway
Values drop_expansion(const Patch& p) {
  if (p.is<Binary>() == nullptr && p.is<Select>() == nullptr) return {};
  Values inputs = p.inputs();
  for (Value& input : inputs) {
    const auto has_its_shape = [&](Value other) {
      return other.made_by<Expand>() == nullptr && other.rank() >= input.rank() &&
             std::equal(input.dims().rbegin(), input.dims().rend(), other.dims().rbegin());
    };
    if (input.made_by<Expand>() != nullptr && std::ranges::any_of(inputs, has_its_shape)) input = input.operand(0);
  }
  return inputs == p.inputs() ? Values{} : Values{p.emit(p.op(), inputs)};
}

// x ** 2 -> x * x, and x ** 3 -> x * x * x
Values expand_small_power(const Patch& p) {
  const auto* op = p.is<Binary>();
  if (op == nullptr || op->kind != BinaryKind::pow || !p.keeps_shape_of(0)) return {};
  const std::optional<float> exponent = scalar_of(p.input(1));
  if (exponent != 2.0F && exponent != 3.0F) return {};
  const Value x = p.input(0);
  const Value square = mul(p.builder(), x, x);
  return {exponent == 2.0F ? square : mul(p.builder(), square, x)};
}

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

// d / sqrt(mean(d * d) + epsilon) -> Normalize(d); and with d = x - mean(x), the centred Normalize(x)
Values recognise_normalization(const Patch& p) {
  const auto* op = p.is<Binary>();
  if (op == nullptr || op->kind != BinaryKind::div || !is_unary(p.input(1), {UnaryKind::sqrt})) return {};
  const Value d = p.input(0);
  const Value sum = p.input(1).operand(0);
  if (!is_binary(sum, BinaryKind::add) || !p.keeps_shape_of(0)) return {};
  const std::optional<float> epsilon = scalar_of(sum.operand(1));
  const auto* mean = sum.operand(0).made_by<Reduce>();
  if (!epsilon || mean == nullptr || mean->kind != ReduceKind::mean) return {};
  const Value square = sum.operand(0).operand(0);
  if (!is_binary(square, BinaryKind::mul) || square.node->inputs != Values{d, d}) return {};

  const bool centred =
      is_binary(d, BinaryKind::sub) && d.operand(1).node->op == Op(*mean) && d.operand(1).operand(0) == d.operand(0);
  return {p.emit(Normalize{mean->axes, *epsilon, centred}, {centred ? d.operand(0) : d})};
}

// a @ transpose(b) -> MatMul with transpose_b, so that whatever is left of the Transpose moves whole rows.
Values absorb_transpose(const Patch& p) {
  const auto* op = p.is<MatMul>();
  const auto* transposed = op != nullptr ? p.input(1).made_by<Transpose>() : nullptr;
  if (transposed == nullptr || !p.is_only_use(p.input(1))) return {};
  std::vector<int> order = transposed->order;
  std::swap(order.back(), order[order.size() - 2]);
  if (order.back() != std::ssize(order) - 1) return {};
  return {p.emit(MatMul{!op->transpose_b}, {p.input(0), transpose(p.builder(), p.input(1).operand(0), order)})};
}

}  // namespace

std::vector<Rule> simplification_rules() {
  return {drop_identity,          drop_expansion, expand_small_power,      recognise_swish,
          recognise_hard_sigmoid, recognise_gelu, recognise_normalization, absorb_transpose};
}

Graph simplify(Graph graph) {
  std::vector<Rule> rules = simplification_rules();
  const auto add_rules = [&](const std::vector<Rule>& more) { rules.insert(rules.end(), more.begin(), more.end()); };
  add_rules(movement_rules());
  add_rules(folding_rules());
  add_rules(layout_rules());
  graph = rewrite_fully(std::move(graph), rules);
  // Loops are recognised by their simplified bodies.
  if (std::ranges::all_of(graph.nodes(), [](const auto& node) { return node->op.bodies().empty(); })) return graph;
  add_rules(loop_rules());
  return rewrite_fully(std::move(graph), rules);
}

}  // namespace inferry
