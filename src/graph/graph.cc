#include "graph/graph.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry {
namespace {

std::string name_of(Value value) {
  return fmt::format("%{}{}", value.node->position, value.index > 0 ? fmt::format(".{}", value.index) : "");
}

std::string names_of(const Values& values) {
  std::string text;
  for (const Value value : values) text += (text.empty() ? "" : ", ") + name_of(value);
  return text;
}

void print(const Graph& graph, const std::string& indent, std::string& text) {
  text += fmt::format("{}inputs {}\n", indent, names_of(graph.inputs()));
  for (const auto& node : graph.nodes()) {
    text += fmt::format("{}%{} = {}({})", indent, node->position, node->op.describe(), names_of(node->inputs));
    for (const Type& type : node->outputs) {
      text += " -> " + to_string(type);
      if (const std::optional<Dims> integers = type.integers()) text += " = " + to_string(*integers);
    }
    text += node->origin.node.empty() ? "\n" : fmt::format("  # {}\n", node->origin.node);
    for (const auto& body : node->op.bodies()) print(*body, indent + "    ", text);
  }
  text += fmt::format("{}outputs {}\n", indent, names_of(graph.outputs()));
}

}  // namespace

std::string to_string(const Origin& origin) {
  if (origin.op.empty()) return origin.node.empty() ? "" : fmt::format("node '{}'", origin.node);
  return fmt::format("node '{}' ({})", origin.node, origin.op);
}

bool Graph::owns(Value value) const {
  const auto position = static_cast<size_t>(value.node->position);
  return position < nodes_.size() && nodes_[position].get() == value.node;
}

bool Graph::is_stateful() const {
  return std::ranges::any_of(nodes_, [](const auto& node) { return inferry::is_stateful(node->op); });
}

Graph Graph::outline() const {
  // Scales are few, and positions along a sequence are some thousands.
  const auto is_weight = [](const Tensor& tensor) {
    return tensor.size() > (tensor.type() == ElementType::i32 || tensor.type() == ElementType::i64 ? 8192 : 32);
  };
  Graph copy;
  const auto copies_of = [&](Values values) {
    for (Value& value : values) value.node = copy.nodes_[value.node->position].get();
    return values;
  };
  for (const auto& original : nodes_) {
    auto node = std::make_unique<Node>(*original);
    node->inputs = copies_of(node->inputs);
    for (Type& type : node->outputs) {
      if (type.constant)
        type.constant = is_weight(*type.constant) ? std::nullopt : std::optional(type.constant->clone());
    }
    Bodies bodies;
    for (const auto& body : node->op.bodies()) bodies.push_back(std::make_shared<const Graph>(body->outline()));
    if (!bodies.empty()) node->op = node->op.with_bodies(std::move(bodies));
    copy.nodes_.push_back(std::move(node));
  }
  copy.inputs_ = copies_of(inputs_);
  copy.outputs_ = copies_of(outputs_);
  return copy;
}

bool is_stateful(const Op& op) {
  return op.traits().is_stateful || std::ranges::any_of(op.bodies(), &Graph::is_stateful);
}

std::vector<std::vector<Type>> Graph::infer_nodes(std::span<const Type> input_types) const {
  // Enough for the arithmetic on shapes and scales, and too little to cost a new shape any time.
  constexpr size_t kMaxFoldedBytes = 256;

  std::vector<std::vector<Type>> types(nodes_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) types[inputs_[i].node->position] = {input_types[i]};
  std::vector<const Type*> operands;
  for (const auto& node : nodes_) {
    std::vector<Type>& outputs = types[node->position];
    if (node->op.as<Leaf>() != nullptr) {
      if (outputs.empty()) outputs = node->outputs;
      continue;
    }
    operands.clear();
    for (const Value input : node->inputs) operands.push_back(&types[input.node->position][input.index]);
    try {
      outputs = node->op.infer(operands);
      if (auto values = fold(node->op, operands, outputs, kMaxFoldedBytes)) {
        std::ranges::transform(*values, outputs.begin(), &Type::of_constant);
      }
    } catch (const Error& error) {
      throw error.about(to_string(node->origin));
    }
  }
  return types;
}

std::vector<Type> Graph::infer(std::span<const Type> input_types) const {
  const std::vector<std::vector<Type>> types = infer_nodes(input_types);
  std::vector<Type> results;
  results.reserve(outputs_.size());
  for (const Value output : outputs_) results.push_back(types[output.node->position][output.index]);
  return results;
}

std::string to_string(const Graph& graph) {
  std::string text;
  print(graph, "", text);
  return text;
}

}  // namespace inferry
