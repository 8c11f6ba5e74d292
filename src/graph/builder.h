#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "graph/graph.h"
#include "inferry/error.h"

namespace inferry {

// Thrown when a graph cannot be built until more is known of its inputs. The engine builds it again with those
// inputs' shapes or values fixed; if it cannot, the error stands.
struct NeedsSpecialization : Error {
  explicit NeedsSpecialization(const Error& error) : Error(error) {}

  // Positions among the outermost graph's inputs.
  std::set<int> shapes;
  std::set<int> values;
};

// Makes a Graph. Each node is typed as it is added, folded if its inputs are constant, and merged with an equal node.
class Builder {
 public:
  Builder() = default;
  // For a body, which may use the values of `outer` and of the builders around that: see captures().
  explicit Builder(Builder* outer) : outer_(outer), origin_(outer->origin_) {}

  // Given to the nodes added from now on, and named by their errors.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  const Origin& origin() const { return origin_; }

  Value input(Type type);
  Value constant(Tensor tensor);
  Values emit_all(const Op& op, Values inputs);
  Value emit(const Op& op, Values inputs) { return emit_all(op, std::move(inputs)).front(); }

  // For what decides a rank, an axis or an attribute. These throw NeedsSpecialization unless it is known already.
  // `what` completes "... must be known before the model runs", as in "the axes".
  const Tensor& require_constant(Value value, std::string_view what) const;
  Shape require_shape(Value value, std::string_view what) const;
  // What to throw so that `value` is a constant at the next attempt.
  NeedsSpecialization specialize_on(Value value, const Error& otherwise) const;

  // The values of the outer builder that this body uses. Each has become an input, after those made by input().
  const Values& captures() const { return captures_; }
  // The value as a node of this graph, captured if it belongs to an outer one.
  Value local(Value value);

  // Drops what `outputs` do not need, and hands the graph over.
  Graph finish(Values outputs);

 private:
  const Node& append(Op op, Values inputs, std::vector<Type> outputs);
  const Node* find_equal(const Op& op, const Values& inputs, size_t hash) const;
  Value first_with_same_symbols(Value value);

  Graph graph_;
  Builder* outer_ = nullptr;
  Origin origin_;
  Values captures_;
  Values capture_inputs_;
  std::map<Value, Value> captured_;
  std::unordered_multimap<size_t, const Node*> by_hash_;
  std::map<std::string, Value> by_content_;  // Small constants and symbolic shape tensors.
};

}  // namespace inferry
