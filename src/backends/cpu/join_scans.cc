#include <algorithm>

#include "backends/cpu/row_scan.h"

namespace inferry::cpu {
namespace {

// The nodes in stages. Scans have the odd stages to themselves, and none depends on another of its own stage.
std::vector<std::vector<const Node*>> stages_of(const Graph& graph) {
  std::vector<size_t> stage_of(graph.nodes().size());
  std::vector<std::vector<const Node*>> stages;
  for (const auto& node : graph.nodes()) {
    size_t& stage = stage_of[node->position];
    for (const Value input : node->inputs) stage = std::max(stage, (stage_of[input.node->position] + 1) / 2 * 2);
    if (node->op.as<RowScans>() != nullptr) ++stage;
    stages.resize(std::max(stages.size(), stage + 1));
    stages[stage].push_back(node.get());
  }
  return stages;
}

}  // namespace

Graph join_scans(Graph graph) {
  const auto count =
      std::ranges::count_if(graph.nodes(), [](const auto& node) { return node->op.template as<RowScans>(); });
  if (count < 2 || graph.is_stateful()) return graph;

  Builder builder;
  std::map<Value, Value> copies;
  for (const Value input : graph.inputs()) copies[input] = builder.input(input.type());
  const auto emit = [&](const Op& op, std::span<const Node* const> nodes) {
    Values inputs;
    for (const Node* node : nodes) {
      for (const Value input : node->inputs) inputs.push_back(copies.at(input));
    }
    builder.set_origin(nodes.front()->origin);
    const Values results = builder.emit_all(op, inputs);
    auto result = results.begin();
    for (const Node* node : nodes) {
      for (Value value{node}; value.index < std::ssize(node->outputs); ++value.index) copies[value] = *result++;
    }
  };

  for (const std::vector<const Node*>& stage : stages_of(graph)) {
    RowScans joined;
    for (const Node* node : stage) {
      if (const auto* scans = node->op.as<RowScans>()) {
        joined.lanes.push_back(scans->lanes.front());
        joined.bodies.push_back(scans->bodies.front());
      } else if (node->op.as<Leaf>() == nullptr) {
        emit(node->op, {&node, 1});
      } else if (const Tensor* constant = Value{node}.constant()) {
        copies[{node}] = builder.constant(*constant);
      }
    }
    if (!joined.lanes.empty()) emit(joined, stage);
  }
  Values outputs;
  for (const Value output : graph.outputs()) outputs.push_back(copies.at(output));
  return builder.finish(std::move(outputs));
}

}  // namespace inferry::cpu
