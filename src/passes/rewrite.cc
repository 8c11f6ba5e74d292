#include "passes/rewrite.h"

#include <algorithm>

namespace inferry {
namespace {

// Each sweep carries a change through the whole graph, so real models settle in three or four.
constexpr int kMaxSweeps = 12;

Op with_rewritten_bodies(const Op& op, std::span<const Rule> rules, bool* changed) {
  if (op.bodies().empty()) return op;
  Bodies bodies;
  for (const auto& body : op.bodies()) bodies.push_back(std::make_shared<const Graph>(rewrite(*body, rules, changed)));
  return op.with_bodies(std::move(bodies));
}

}  // namespace

int Patch::uses(Value value) const {
  const auto found = uses_.find(value);
  return found == uses_.end() ? 0 : found->second;
}

Value Patch::emit_over(Value absorbed, const Op& op, Values inputs) const {
  builder_.set_origin(absorbed.node->origin);
  return emit(op, std::move(inputs));
}

Graph rewrite(const Graph& graph, std::span<const Rule> rules, bool* changed) {
  std::map<Value, int> old_uses;
  for (const auto& node : graph.nodes()) {
    for (const Value input : node->inputs) ++old_uses[input];
  }
  for (const Value output : graph.outputs()) ++old_uses[output];

  Builder builder;
  std::vector<Values> copies(graph.nodes().size());
  const auto copies_of = [&](Values values) {
    for (Value& value : values) value = copies[value.node->position][value.index];
    return values;
  };
  for (const Value input : graph.inputs()) {
    builder.set_origin(input.node->origin);
    copies[input.node->position] = {builder.input(input.type())};
  }

  std::map<Value, int> uses;
  for (const auto& node : graph.nodes()) {
    Values& results = copies[node->position];
    builder.set_origin(node->origin);
    if (node->op.as<Leaf>() == nullptr) {
      const Values inputs = copies_of(node->inputs);
      const Patch patch(builder, *node, inputs, uses);
      for (auto rule = rules.begin(); rule != rules.end() && results.empty(); ++rule) results = (*rule)(patch);
      if (changed != nullptr && !results.empty()) *changed = true;
      if (results.empty()) results = builder.emit_all(with_rewritten_bodies(node->op, rules, changed), inputs);
    } else if (const Tensor* constant = Value{node.get()}.constant(); constant != nullptr && results.empty()) {
      results = {builder.constant(*constant)};
    }
    for (int index = 0; const Value result : results) uses[result] += old_uses[{node.get(), index++}];
  }
  return builder.finish(copies_of(graph.outputs()));
}

Graph rewrite_fully(Graph graph, std::span<const Rule> rules) {
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
    changed = false;
    graph = rewrite(graph, rules, &changed);
  }
  return graph;
}

std::optional<float> scalar_of(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr || constant->type() != ElementType::f32 || constant->size() != 1) return std::nullopt;
  return *constant->data<float>();
}

std::optional<std::vector<float>> per_channel(Value value, int64_t channels) {
  if (const std::optional<float> scalar = scalar_of(value)) return std::vector(channels, *scalar);
  const Tensor* constant = value.constant();
  if (constant == nullptr || constant->type() != ElementType::f32 || constant->size() != channels ||
      constant->shape().back() != channels) {
    return std::nullopt;
  }
  const std::span<const float> values = constant->values<float>();
  return std::vector(values.begin(), values.end());
}

}  // namespace inferry
