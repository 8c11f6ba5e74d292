#include "passes/patterns.h"

#include <algorithm>

#include "ops/movement.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "passes/rewrite.h"

namespace inferry {

Values inline_graph(Builder& b, const Graph& graph, const Values& inputs) {
  const Origin origin = b.origin();
  std::vector<Values> copies(graph.nodes().size());
  const auto copies_of = [&](Values values) {
    for (Value& value : values) value = copies[value.node->position][value.index];
    return values;
  };
  for (size_t i = 0; i < inputs.size(); ++i) copies[graph.inputs()[i].node->position] = {inputs[i]};
  for (const auto& node : graph.nodes()) {
    Values& results = copies[node->position];
    if (!results.empty()) continue;
    b.set_origin(node->origin);
    const Tensor* constant = node->inputs.empty() ? Value{node.get()}.constant() : nullptr;
    results = constant != nullptr ? Values{b.constant(*constant)} : b.emit_all(node->op, copies_of(node->inputs));
  }
  b.set_origin(origin);
  return copies_of(graph.outputs());
}

Values operands_of(Value value, BinaryKind kind) { return is_binary(value, kind) ? value.node->inputs : Values{}; }

std::optional<double> uniform_value(Value value) {
  bool is_summed = false;
  for (; value.constant() == nullptr; value = value.operand(0)) {
    const Op& op = value.node->op;
    const bool sums = op.as<Reduce>() != nullptr && op.as<Reduce>()->kind == ReduceKind::sum;
    is_summed |= sums;
    if (!sums && !op.traits().is_view && op.as<Expand>() == nullptr && op.as<Transpose>() == nullptr &&
        op.as<Slice>() == nullptr) {
      return std::nullopt;
    }
  }
  if (!is_plain(value.element()) || value.constant()->size() == 0) return std::nullopt;
  const Tensor numbers = evaluate(Cast{ElementType::f64}, {*value.constant()}).front();
  const double first = *numbers.data<double>();
  const bool is_uniform = std::ranges::count(numbers.values<double>(), first) == numbers.size();
  return is_uniform && (!is_summed || first == 0) ? std::optional(first) : std::nullopt;
}

bool only_reshapes(const Op& op, const Values& inputs) {
  if (op.as<Transpose>() == nullptr) return op.traits().is_view;
  std::vector<int> order = op.as<Transpose>()->order;
  std::erase_if(order, [&](int axis) { return inputs[0].dim(axis) == 1; });
  return std::ranges::is_sorted(order);
}

std::optional<Clamp> as_clamp(const Op& op, const Values& inputs) {
  const bool ends_with_min = op == Op(Binary{BinaryKind::min});
  if (!ends_with_min && op != Op(Binary{BinaryKind::max})) return std::nullopt;
  const bool follows_relu = ends_with_min && inputs[0].node->op == Op(Unary{UnaryKind::relu});
  if (!follows_relu && operands_of(inputs[0], ends_with_min ? BinaryKind::max : BinaryKind::min).empty())
    return std::nullopt;
  const Value x = inputs[0].operand(0);
  const std::optional<float> inner = follows_relu ? 0 : scalar_of(inputs[0].operand(1));
  const std::optional<float> outer = scalar_of(inputs[1]);
  if (!inner || !outer || x.rank() < std::max(inputs[0].rank(), inputs[1].rank())) return std::nullopt;
  const Clamp clamp{x, ends_with_min ? *inner : *outer, ends_with_min ? *outer : *inner};
  return clamp.low < clamp.high ? std::optional(clamp) : std::nullopt;
}

}  // namespace inferry
