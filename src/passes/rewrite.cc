#include "passes/rewrite.h"

#include <algorithm>

namespace inferry {
namespace {

// Each sweep carries a change through the whole graph, so real models settle in three or four.
constexpr int kMaxSweeps = 12;
// Freeing replaced weights takes a copy of all the nodes so far, so a sweep does it only now and then.
constexpr int kMaxCollections = 16;
constexpr size_t kSmallestCollection = size_t{1} << 20;

Op with_rewritten_bodies(const Op& op, std::span<const Rule> rules, bool* changed) {
  if (op.bodies().empty()) return op;
  Bodies bodies;
  for (const auto& body : op.bodies()) bodies.push_back(std::make_shared<const Graph>(rewrite(*body, rules, changed)));
  return op.with_bodies(std::move(bodies));
}

size_t constant_bytes(Value value) { return value.constant() != nullptr ? value.constant()->byte_size() : 0; }

// Copies a graph's nodes, in their order, into a new one.
class Sweep {
 public:
  explicit Sweep(const Graph& graph) : graph_(graph), copies_(graph.nodes().size()), last_reader_(copies_.size()) {
    const auto count_uses = [&](const Values& values, int reader) {
      for (const Value value : values) {
        old_uses_.add(value, 1);
        last_reader_[value.node->position] = reader;
      }
    };
    for (const auto& node : graph.nodes()) count_uses(node->inputs, node->position);
    count_uses(graph.outputs(), INT32_MAX);
    for (const Value input : graph.inputs()) {
      builder_.set_origin(input.node->origin);
      copies_[input.node->position] = {builder_.input(input.type())};
    }
  }

  void copy(const Node& node, std::span<const Rule> rules, bool* changed) {
    Values& results = copies_[node.position];
    builder_.set_origin(node.origin);
    if (node.op.as<Leaf>() == nullptr) {
      const Values inputs = copies_of(node.inputs);
      const Patch patch(builder_, node, inputs, uses_);
      for (auto rule = rules.begin(); rule != rules.end() && results.empty(); ++rule) results = (*rule)(patch);
      if (results.empty()) {
        results = builder_.emit_all(rules.empty() ? node.op : with_rewritten_bodies(node.op, rules, changed), inputs);
      } else {
        if (changed != nullptr) *changed = true;
        for (const Value read : results.front().node->inputs)
          new_bytes_ += patch.uses(read) == 0 ? constant_bytes(read) : 0;
      }
    } else if (const Tensor* constant = Value{&node}.constant(); constant != nullptr && results.empty()) {
      results = {builder_.constant(*constant)};
    }
    for (int index = 0; const Value result : results) uses_.add(result, old_uses_.of({&node, index++}));
  }

  // Of the weights that rules have made since the last collection.
  size_t new_bytes() const { return new_bytes_; }

  // Goes on in a copy of the new graph that has only what the nodes after `last` can reach.
  void collect_after(const Node& last) {
    Values needed;
    for (int position = 0; Values & values : copies_) {
      if (last_reader_[position] <= last.position && position <= last.position) values.clear();
      needed.insert(needed.end(), values.begin(), values.end());
      ++position;
    }
    const Graph kept = builder_.finish(std::move(needed));
    uses_.follow_positions(kept);
    Sweep again(kept);
    UseCounts uses;
    for (const auto& node : kept.nodes()) {
      again.copy(*node, {}, nullptr);
      for (int index = 0; const Value moved : again.copies_[node->position])
        uses.add(moved, uses_.of({node.get(), index++}));
    }
    for (Values& values : copies_) values = again.copies_of(values);
    builder_ = std::move(again.builder_);
    uses_ = std::move(uses);
    new_bytes_ = 0;
  }

  Graph finish() { return builder_.finish(copies_of(graph_.outputs())); }

 private:
  Values copies_of(Values values) const {
    for (Value& value : values) value = copies_[value.node->position][value.index];
    return values;
  }

  const Graph& graph_;
  Builder builder_;
  // By the old nodes' positions.
  std::vector<Values> copies_;
  std::vector<int> last_reader_;
  UseCounts old_uses_;
  UseCounts uses_;
  size_t new_bytes_ = 0;
};

}  // namespace

void UseCounts::add(Value value, int count) {
  entries_.resize(std::max<size_t>(entries_.size(), value.node->position + 1));
  Entry& entry = entries_[value.node->position];
  if (entry.node != value.node) {
    entry = {value.node, counts_.size()};
    counts_.resize(counts_.size() + value.node->outputs.size());
  }
  counts_[entry.first + value.index] += count;
}

int UseCounts::of(Value value) const {
  const auto position = static_cast<size_t>(value.node->position);
  const bool is_counted = position < entries_.size() && entries_[position].node == value.node;
  return is_counted ? counts_[entries_[position].first + value.index] : 0;
}

void UseCounts::follow_positions(const Graph& graph) {
  std::ranges::sort(entries_, {}, &Entry::node);
  std::vector<Entry> moved;
  for (const auto& node : graph.nodes()) {
    const auto found = std::ranges::lower_bound(entries_, node.get(), {}, &Entry::node);
    moved.push_back(found != entries_.end() && found->node == node.get() ? *found : Entry());
  }
  entries_ = std::move(moved);
}

Value Patch::emit_over(Value absorbed, const Op& op, Values inputs) const {
  builder_.set_origin(absorbed.node->origin);
  return emit(op, std::move(inputs));
}

Graph rewrite(const Graph& graph, std::span<const Rule> rules, bool* changed) {
  Sweep sweep(graph);
  for (const auto& node : graph.nodes()) sweep.copy(*node, rules, changed);
  return sweep.finish();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it takes the constants out of the graph's nodes.
Graph rewrite_consuming(Graph graph, std::span<const Rule> rules, const std::function<void()>& forget_values,
                        bool* changed) {
  size_t weight_bytes = 0;
  for (const auto& node : graph.nodes()) weight_bytes += constant_bytes({node.get()});
  const size_t allowance = std::max(weight_bytes / kMaxCollections, kSmallestCollection);

  Sweep sweep(graph);
  int collections = 0;
  for (const auto& node : graph.nodes()) {
    sweep.copy(*node, rules, changed);
    if (node->op.as<Leaf>() != nullptr) node->outputs.front().constant.reset();
    if (sweep.new_bytes() >= allowance && collections++ < kMaxCollections) {
      sweep.collect_after(*node);
      forget_values();
    }
  }
  return sweep.finish();
}

Graph rewrite_fully(Graph graph, std::span<const Rule> rules) {
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
    changed = false;
    graph = rewrite_consuming(std::move(graph), rules, [] {}, &changed);
  }
  return graph;
}

std::optional<float> scalar_of(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr || constant->type() != ElementType::f32 || constant->size() != 1) return std::nullopt;
  return *constant->data<float>();
}

std::optional<std::vector<float>> per_channel(Value value, int64_t channels) {
  if (const std::optional<float> scalar = scalar_of(value)) return std::vector(channels, *scalar);
  const Tensor* constant = value.constant();
  if (constant == nullptr || constant->type() != ElementType::f32 || constant->size() != channels ||
      constant->shape().back() != channels) {
    return std::nullopt;
  }
  const std::span<const float> values = constant->values<float>();
  return std::vector(values.begin(), values.end());
}

}  // namespace inferry
