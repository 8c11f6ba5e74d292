#pragma once

#include <unordered_map>

#include "formats/onnx/model.h"
#include "graph/builder.h"

namespace inferry::onnx {

// Imports one graph or function body, once, and holds the values of its names.
class Scope {
 public:
  // For the model's own graph. `budget` counts down the nodes that may still be imported.
  Scope(Builder& builder, const GraphProto& graph, int64_t& budget)
      : builder_(builder), graph_(graph), budget_(budget) {}

  void bind(std::string_view name, Value value) { values_[name] = value; }
  // The nodes that `names` need beyond what is bound, in order.
  std::vector<const NodeProto*> nodes_for(const std::vector<std::string_view>& names) const;
  void import(const std::vector<const NodeProto*>& nodes);
  // Has no value for an input that a function's caller left out.
  Value find(std::string_view name);

  // What the attribute says, given the function call that this scope is in. Null if the caller left it out.
  const AttributeProto* resolve(const AttributeProto& attribute) const;
  // Adds a subgraph, which sees this scope's names, to `builder`.
  Values import_subgraph(Builder& builder, const GraphProto& graph, const Values& inputs);

 private:
  using Arguments = std::map<std::string_view, const AttributeProto*>;

  Scope(Builder& builder, const GraphProto& graph, const Scope& parent);
  Values import_node(const NodeProto& node);
  Values call_function(const NodeProto& node);
  Values import_outputs();

  Builder& builder_;
  const GraphProto& graph_;
  int64_t& budget_;
  int depth_ = 0;
  Scope* outer_ = nullptr;
  const Arguments* arguments_ = nullptr;
  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace inferry::onnx
