#include "runtime/plan.h"

#include <algorithm>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry {
namespace {

bool is_sized(const Type& type) { return std::ranges::all_of(type.dims, &Dim::is_fixed); }

// Hands out offsets in an arena, lowest gap first, which also reuses the memory that is still in the cache.
class OffsetAllocator {
 public:
  // The block may be handed out again once `last_use` is over.
  size_t take(size_t bytes, int now, int last_use) {
    std::erase_if(live_, [now](const Block& block) { return block.last_use < now; });
    bytes = round_up(bytes, kAlignment);
    size_t offset = 0;
    auto next = live_.begin();
    for (; next != live_.end() && next->offset - offset < bytes; ++next) offset = next->end;
    live_.insert(next, {offset, offset + bytes, last_use});
    size_ = std::max(size_, checked_bytes(static_cast<int64_t>(offset + bytes), 1));
    return offset;
  }
  size_t size() const { return size_; }

 private:
  struct Block {
    size_t offset;
    size_t end;
    int last_use;
  };
  std::vector<Block> live_;  // By offset.
  size_t size_ = 0;
};

class Planner {
 public:
  Planner(const Graph& graph, const SlotMap& map, std::span<const Type> input_types, Plan& plan)
      : graph_(graph), map_(map), types_(graph.infer_nodes(input_types)), slots_(map.count()), plan_(plan) {}

  void build() {
    find_lifetimes();
    for (const Value input : graph_.inputs()) plan_.transient_slots.push_back(map_.of(input));
    for (const auto& node : graph_.nodes()) {
      try {
        place(*node);
      } catch (const Error& error) {
        throw error.about(to_string(node->origin));
      }
    }
    plan_.arena_bytes = offsets_.size();
  }

 private:
  static constexpr int kUnused = -1;
  static constexpr int kToTheEnd = INT32_MAX;

  struct Slot {
    int last_use = kUnused;       // The position of the last node that reads it.
    int last_view_use = kUnused;  // The same, counting reads through views of it.
    bool is_constant = false;
    std::optional<size_t> offset;
  };

  const Type& type_of(Value value) const { return types_[value.node->position][value.index]; }

  bool is_folded(const Node& node) const {
    const auto is_constant = [](const Type& type) { return type.constant.has_value(); };
    return !is_stateful(node.op) && std::ranges::all_of(types_[node.position], is_constant);
  }

  bool is_needed(const Node& node) const {
    return std::ranges::any_of(map_.outputs(node), [this](int slot) { return slots_[slot].last_use != kUnused; });
  }

  void find_lifetimes() {
    for (const Value output : graph_.outputs()) slots_[map_.of(output)] = {kToTheEnd, kToTheEnd};
    for (auto position = std::ssize(graph_.nodes()); position-- > 0;) {
      const Node& node = *graph_.nodes()[position];
      if (!is_needed(node) || is_folded(node)) continue;
      for (const int input : map_.inputs(node)) {
        slots_[input].last_use = std::max(slots_[input].last_use, node.position);
        slots_[input].last_view_use = std::max(slots_[input].last_view_use, node.position);
      }
      if (node.op.traits().is_view) {
        int& viewed = slots_[map_.inputs(node).front()].last_view_use;
        viewed = std::max(viewed, slots_[map_.outputs(node).front()].last_view_use);
      }
    }
  }

  void place(const Node& node) {
    if (!is_needed(node)) return;
    const std::vector<Type>& outputs = types_[node.position];
    if (is_folded(node)) {
      for (size_t i = 0; const int slot : map_.outputs(node)) {
        plan_.constants.emplace_back(slot, outputs[i++].constant.value_or(Tensor()));
        slots_[slot].is_constant = true;
      }
      return;
    }
    if (node.op.as<Leaf>() != nullptr) return;

    const OpTraits& traits = node.op.traits();
    const bool inputs_sized =
        std::ranges::all_of(node.inputs, [this](Value input) { return is_sized(type_of(input)); });
    const bool sized = inputs_sized && std::ranges::all_of(outputs, is_sized);
    // Outputs that a body makes are sized, and its inputs checked, when the body is planned.
    Plan::Step step{&node, !sized && (node.op.bodies().empty() || !traits.makes_outputs)};
    for (size_t i = 0; const int slot : map_.outputs(node)) {
      const Type& type = outputs[i++];
      if (sized && !traits.makes_outputs) slots_[slot].offset = arena_offset(node, slot, type);
      if (const std::optional<size_t> offset = slots_[slot].offset) {
        plan_.arena_values.push_back({slot, type.element, output_shape(type), *offset});
      } else {
        step.heap_outputs.push_back({slot, type.element, type.is_tensor() ? fixed_shape(type.dims) : std::nullopt});
        plan_.transient_slots.push_back(slot);
      }
    }
    if (step.heap_outputs.empty() && (traits.is_view || !has_work(node.op, outputs))) return;

    for (const std::span<const int> slots : {map_.inputs(node), map_.outputs(node)}) {
      for (const int slot : slots) {
        const Slot& state = slots_[slot];
        if (!state.offset && !state.is_constant && state.last_use <= node.position) step.released.push_back(slot);
      }
    }
    plan_.steps.push_back(std::move(step));
  }

  std::optional<size_t> arena_offset(const Node& node, int slot, const Type& type) {
    if (node.op.traits().is_view) return slots_[map_.inputs(node).front()].offset;
    const size_t bytes = checked_bytes(output_shape(type).count(), size_of(type.element));
    const int last_use = std::max(slots_[slot].last_view_use, node.position);
    if (last_use == kToTheEnd || !is_plain(type.element)) return std::nullopt;
    return offsets_.take(bytes, node.position, last_use);
  }

  const Graph& graph_;
  const SlotMap& map_;
  std::vector<std::vector<Type>> types_;
  std::vector<Slot> slots_;
  OffsetAllocator offsets_;
  Plan& plan_;
};

template <class T>
size_t bytes_of(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

}  // namespace

SlotMap::SlotMap(const Graph& graph) {
  for (const auto& node : graph.nodes()) {
    for (const Value input : node->inputs) slots_.push_back(of(input));
    ends_.push_back(slots_.size());
    for (size_t i = 0; i < node->outputs.size(); ++i) slots_.push_back(count_++);
    ends_.push_back(slots_.size());
  }
}

Plan::Plan(const Graph& graph, const SlotMap& slots, std::span<const Type> input_types) {
  Planner(graph, slots, input_types, *this).build();
}

size_t Plan::bytes() const {
  // A folded constant is small, but has two allocations of its own.
  constexpr size_t kConstantBytes = 384;
  size_t total = sizeof(Plan) + bytes_of(steps) + bytes_of(constants) + constants.size() * kConstantBytes +
                 bytes_of(arena_values) + bytes_of(transient_slots);
  for (const Step& step : steps) total += bytes_of(step.heap_outputs) + bytes_of(step.released);
  return total;
}

}  // namespace inferry
