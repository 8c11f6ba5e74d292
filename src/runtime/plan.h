#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace inferry {

// Numbers every value of a graph, so that a run can keep its tensors in one array of slots.
class SlotMap {
 public:
  explicit SlotMap(const Graph& graph);

  int count() const { return count_; }
  int of(Value value) const { return outputs(*value.node)[value.index]; }
  std::span<const int> inputs(const Node& node) const { return list(2 * node.position); }
  std::span<const int> outputs(const Node& node) const { return list(2 * node.position + 1); }

 private:
  std::span<const int> list(int index) const {
    return {slots_.data() + ends_[index], slots_.data() + ends_[index + 1]};
  }

  // Each node's inputs and then its outputs, in the order that a run reads them.
  std::vector<int> slots_;
  std::vector<size_t> ends_{0};
  int count_ = 0;
};

// How a graph runs for one set of input shapes: what is left to compute, and where each value lives. Immutable.
struct Plan {
  Plan(const Graph& graph, const SlotMap& slots, std::span<const Type> input_types);
  size_t bytes() const;

  // A value that a step puts on the heap: a result, a string, a list, or one whose size depends on data.
  struct HeapValue {
    int slot;
    ElementType element;
    std::optional<Shape> shape;
  };
  struct Step {
    const Node* node;
    // Some size depends on data, so the shape rule has yet to see the inputs.
    bool infers_at_run = false;
    std::vector<HeapValue> heap_outputs;
    std::vector<int> released;  // The slots on the heap that nothing reads after this step.
  };
  struct ArenaValue {
    int slot;
    ElementType element;
    Shape shape;
    size_t offset;
  };

  std::vector<Step> steps;
  std::vector<std::pair<int, Tensor>> constants;  // The graph's own, and what follows from the shapes.
  std::vector<ArenaValue> arena_values;
  size_t arena_bytes = 0;
  std::vector<int> transient_slots;  // Emptied when a run ends.
};

}  // namespace inferry
