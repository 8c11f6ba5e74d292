#include <algorithm>
#include <iterator>

#include "ops/compose.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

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
  std::vector<Rule> rules{drop_identity, drop_expansion, expand_small_power};
  std::ranges::copy(activation_rules(), std::back_inserter(rules));
  rules.insert(rules.end(), {recognise_normalization, absorb_transpose});
  return rules;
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
