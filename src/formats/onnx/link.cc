#include <queue>
#include <set>
#include <unordered_map>

#include "base/errors.h"
#include "formats/onnx/model.h"
#include "formats/onnx/rules.h"

namespace inferry::onnx {
namespace {

using Names = std::set<std::string>;

template <class... Args>
Error malformed(fmt::format_string<Args...> cause, Args&&... args) {
  return invalid(cause, std::forward<Args>(args)...).with_remedy("Export the model again, and run onnx.checker on it.");
}

// Keeps the file's order wherever it is valid. `producers[i]` are the nodes that node i reads.
void sort_nodes(std::vector<NodeProto>& nodes, const std::vector<std::vector<size_t>>& producers) {
  std::vector<std::vector<size_t>> consumers(nodes.size());
  std::vector<size_t> waiting(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t node = 0; node < nodes.size(); ++node) {
    for (const size_t producer : producers[node]) consumers[producer].push_back(node);
    waiting[node] = producers[node].size();
    if (waiting[node] == 0) ready.push(node);
  }
  std::vector<NodeProto> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t node = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[node]));
    for (const size_t consumer : consumers[node]) {
      if (--waiting[consumer] == 0) ready.push(consumer);
    }
  }
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (waiting[node] > 0) throw malformed("node '{}' depends on a cycle in the graph", nodes[node].name);
  }
  nodes = std::move(sorted);
}

class Linker {
 public:
  explicit Linker(const ModelProto& model) : model_(model) {
    for (const FunctionProto& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  void link_closed(GraphProto& graph, const Opsets& opsets) const {
    const Names missing = link_graph(graph, opsets);
    if (!missing.empty()) throw malformed("tensor '{}' is used, but nothing defines it", *missing.begin());
  }

 private:
  void link_node(NodeProto& node, const Opsets& opsets) const {
    const Opsets& declaring = opsets.contains(node.domain) ? opsets : model_.opsets;
    if (const auto opset = declaring.find(node.domain); opset != declaring.end()) node.opset = opset->second;
    node.rule = find_rule(node.full_type(), node.domain, node.opset);
    const auto function = functions_.find({node.domain, node.op_type, node.overload});
    if (node.rule == nullptr && function != functions_.end()) node.function = function->second;

    std::ranges::remove_copy(node.inputs, std::back_inserter(node.reads), std::string());
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.graph) std::ranges::copy(link_graph(*attribute.graph, opsets), std::back_inserter(node.reads));
    }
  }

  // Returns the names that the graph uses and does not define.
  Names link_graph(GraphProto& graph, const Opsets& opsets) const {
    constexpr size_t kGiven = SIZE_MAX;
    std::unordered_map<std::string_view, size_t> producer_of;
    for (const ValueInfo& input : graph.inputs) producer_of[input.port.name] = kGiven;
    for (const auto& [name, tensor] : graph.initializers) producer_of[name] = kGiven;
    for (size_t position = 0; NodeProto & node : graph.nodes) {
      link_node(node, opsets);
      for (const std::string& output : node.outputs) {
        if (!output.empty() && !producer_of.emplace(output, position).second) {
          throw malformed("tensor '{}' is defined twice", output);
        }
      }
      ++position;
    }

    Names outer;
    std::vector<std::vector<size_t>> producers(graph.nodes.size());
    for (size_t position = 0; position < graph.nodes.size(); ++position) {
      for (const std::string& name : graph.nodes[position].reads) {
        const auto found = producer_of.find(name);
        if (found == producer_of.end()) {
          outer.insert(name);
        } else if (found->second != kGiven) {
          producers[position].push_back(found->second);
        }
      }
    }
    for (const ValueInfo& output : graph.outputs) {
      if (!producer_of.contains(output.port.name)) outer.insert(output.port.name);
    }
    sort_nodes(graph.nodes, producers);
    return outer;
  }

  const ModelProto& model_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*> functions_;
};

}  // namespace

void link(ModelProto& model) {
  const Linker linker(model);
  for (FunctionProto& function : model.functions) linker.link_closed(function.body, function.opsets);
  linker.link_closed(model.graph, model.opsets);
}

}  // namespace inferry::onnx
