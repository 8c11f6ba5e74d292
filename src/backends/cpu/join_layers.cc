#include "backends/cpu/join_layers.h"

#include <algorithm>
#include <set>

#include "backends/cpu/recurrent.h"
#include "backends/cpu/row_scan.h"

namespace inferry::cpu {
namespace {

bool is_layer(const Node& node) {
  return node.op.as<RowScans>() != nullptr || node.op.as<PackedRecurrent>() != nullptr;
}

// The nodes in stages. Layers have the odd stages to themselves, and none depends on another of its own stage.
std::vector<std::vector<const Node*>> stages_of(const Graph& graph) {
  std::vector<size_t> stage_of(graph.nodes().size());
  std::vector<std::vector<const Node*>> stages;
  for (const auto& node : graph.nodes()) {
    size_t& stage = stage_of[node->position];
    for (const Value input : node->inputs) stage = std::max(stage, (stage_of[input.node->position] + 1) / 2 * 2);
    if (is_layer(*node)) ++stage;
    stages.resize(std::max(stages.size(), stage + 1));
    stages[stage].push_back(node.get());
  }
  return stages;
}

}  // namespace

Graph join_layers(Graph graph) {
  if (std::ranges::none_of(graph.nodes(), [](const auto& node) { return is_layer(*node); }) || graph.is_stateful())
    return graph;
  std::set<Value> read(graph.outputs().begin(), graph.outputs().end());
  for (const auto& node : graph.nodes()) read.insert(node->inputs.begin(), node->inputs.end());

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
    RowScans scans;
    PackedRecurrent layers;
    std::vector<const Node*> scan_nodes;
    std::vector<const Node*> layer_nodes;
    for (const Node* node : stage) {
      if (const auto* scan = node->op.as<RowScans>()) {
        scans.lanes.push_back(scan->lanes.front());
        scans.bodies.push_back(scan->bodies.front());
        scan_nodes.push_back(node);
      } else if (const auto* layer = node->op.as<PackedRecurrent>()) {
        layers.lanes.emplace_back(layer->lanes.front()).outputs_every_step = read.contains({node});
        layer_nodes.push_back(node);
      } else if (node->op.as<Leaf>() == nullptr) {
        emit(node->op, {&node, 1});
      } else if (const Tensor* constant = Value{node}.constant()) {
        copies[{node}] = builder.constant(*constant);
      }
    }
    if (!scan_nodes.empty()) emit(scans, scan_nodes);
    if (!layer_nodes.empty()) emit(layers, layer_nodes);
  }
  Values outputs;
  for (const Value output : graph.outputs()) outputs.push_back(copies.at(output));
  return builder.finish(std::move(outputs));
}

}  // namespace inferry::cpu
