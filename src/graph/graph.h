#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/op.h"

namespace inferry {

struct Node;

// One output of a node.
struct Value {
  const Node* node = nullptr;
  int index = 0;

  const Type& type() const;
  ElementType element() const { return type().element; }
  const Dims& dims() const { return type().dims; }
  const Dim& dim(int axis) const { return type().dims[axis]; }
  int rank() const { return type().rank(); }
  // The value if it is a constant, otherwise null.
  const Tensor* constant() const;
  // The op that makes this value if it is a T, otherwise null.
  template <class T>
  const T* made_by() const;
  // An input of the node that makes this value.
  Value operand(int position) const;

  explicit operator bool() const { return node != nullptr; }
  auto operator<=>(const Value&) const = default;
};

using Values = std::vector<Value>;

// Where a node came from in the user's model. It survives every rewrite, for errors and profiles.
struct Origin {
  std::string node;  // "embed/lookup"
  std::string op;    // "ONNX Gather"
};

// As "node 'embed/lookup' (ONNX Gather)".
std::string to_string(const Origin& origin);

struct Node {
  Op op;
  Values inputs;
  std::vector<Type> outputs;
  Origin origin;
  int position = 0;  // In its graph's nodes().
};

inline const Type& Value::type() const { return node->outputs[index]; }
inline const Tensor* Value::constant() const {
  const std::optional<Tensor>& content = type().constant;
  return content ? &*content : nullptr;
}
inline Value Value::operand(int position) const { return node->inputs[position]; }
template <class T>
const T* Value::made_by() const {
  return node->op.as<T>();
}

// Stands for a graph input or a constant, whose type says all there is to say.
struct Leaf {
  static constexpr std::string_view name = "Leaf";
  void infer(Infer& /*in*/) const {}
  bool operator==(const Leaf&) const = default;
};

// A typed graph, made by a Builder and immutable after that. Nodes come after those that they read, and none is dead.
// A graph is closed: a body receives what it uses of its surroundings as inputs.
class Graph {
 public:
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }
  bool owns(Value value) const;
  bool is_stateful() const;
  // A copy to reason about, which cannot run: its weights have types but no values.
  Graph outline() const;

  // The outputs' types for inputs that are narrower than the graph's own. Throws if a shape rule refuses them.
  std::vector<Type> infer(std::span<const Type> input_types) const;
  // The same for the outputs of every node, by position. Small values that follow from the types come out as constants.
  std::vector<std::vector<Type>> infer_nodes(std::span<const Type> input_types) const;

 private:
  friend class Builder;

  std::vector<std::unique_ptr<Node>> nodes_;
  Values inputs_;
  Values outputs_;
};

// Whether the op, or any in its bodies, is stateful.
bool is_stateful(const Op& op);

// One node a line, bodies indented.
std::string to_string(const Graph& graph);

}  // namespace inferry
