#pragma once

#include <functional>
#include <span>

#include "graph/builder.h"

namespace inferry {

// How often each value of one graph is read.
class UseCounts {
 public:
  void add(Value value, int count);
  int of(Value value) const;
  // Once a Builder has finished the graph, which drops some nodes and moves the rest up.
  void follow_positions(const Graph& graph);

 private:
  struct Entry {
    const Node* node = nullptr;
    size_t first = 0;  // Where the counts of its outputs start.
  };
  std::vector<Entry> entries_;  // By position.
  std::vector<int> counts_;
};

// What a rule sees: one node, with its inputs already in the new graph. A sweep copies the graph in order, so a rule
// looks back through its inputs at nodes that are rewritten already, and adds what is to stand for this one.
class Patch {
 public:
  Patch(Builder& builder, const Node& node, const Values& inputs, const UseCounts& uses)
      : builder_(builder), node_(node), inputs_(inputs), uses_(uses) {}

  Builder& builder() const { return builder_; }
  // The node as it stands in the old graph.
  const Node& original() const { return node_; }
  const Op& op() const { return node_.op; }
  template <class T>
  const T* is() const {
    return node_.op.as<T>();
  }
  const Values& inputs() const { return inputs_; }
  Value input(int index) const { return inputs_[index]; }
  int output_rank() const { return node_.outputs.front().rank(); }
  // Whether the output is known to have the shape of this input.
  bool keeps_shape_of(int input) const { return node_.outputs.front().dims == node_.inputs[input].dims(); }

  // How often the graph reads a value, or 0 for one that a rule has only just made. A rule that absorbs a node asks,
  // so as not to compute it twice; the count never bears on the answer.
  int uses(Value value) const { return uses_.of(value); }
  bool is_only_use(Value value) const { return uses(value) == 1; }

  Value emit(const Op& op, Values inputs) const { return builder_.emit(op, std::move(inputs)); }
  // Adds a node that replaces `absorbed` too, and takes over its name in errors and profiles.
  Value emit_over(Value absorbed, const Op& op, Values inputs) const;

 private:
  Builder& builder_;
  const Node& node_;
  const Values& inputs_;
  const UseCounts& uses_;
};

// Returns what replaces the node's outputs, or nothing if it does not match.
using Rule = std::function<Values(const Patch&)>;

// One sweep over the graph and its bodies. The first rule that matches a node replaces it. Every node goes through a
// Builder again, so the result is checked, folded, and free of repeated and dead nodes.
Graph rewrite(const Graph& graph, std::span<const Rule> rules, bool* changed = nullptr);

// The same, for rules that replace weights: the old ones are freed during the sweep, not after it. That moves the new
// graph's nodes now and then. Each time, `forget_values` must drop any Value that a rule has kept between calls.
Graph rewrite_consuming(Graph graph, std::span<const Rule> rules, const std::function<void()>& forget_values,
                        bool* changed = nullptr);

// Sweeps in that way until no rule matches. The rules keep no Value between calls.
Graph rewrite_fully(Graph graph, std::span<const Rule> rules);

// The value of a float32 constant of one element.
std::optional<float> scalar_of(Value value);

// The elements of a float32 constant that varies along the last axis alone, or not at all, repeated to `channels`.
std::optional<std::vector<float>> per_channel(Value value, int64_t channels);

}  // namespace inferry
