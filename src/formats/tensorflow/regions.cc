#include "formats/tensorflow/regions.h"

#include <unordered_set>

#include "base/errors.h"

namespace inferry::tensorflow {
namespace {

// The branch or loop frame that a node or an edge lies in.
struct Place {
  int outer = 0;
  int depth = 0;
  std::optional<Edge> output;  // Of the Switch that leads into a branch.
};

Error irregular(const NodeDef& node) {
  return unsupported("it is not part of a regular conditional or loop")
      .about(fmt::format("node '{}' (TensorFlow {})", node.name, node.op))
      .with_remedy("Build control flow with tf.cond and tf.while_loop, and feed and fetch only outside them.");
}

}  // namespace

std::string_view plain_op(const NodeDef& node) {
  const std::string_view op = node.op;
  return op.starts_with("Ref") ? op.substr(3) : op;
}

class Regions::Finder {
 public:
  Finder(const Needs& needs, Regions& found)
      : needs_(needs), nodes_(needs.graph().nodes), found_(found), node_place_(nodes_.size()) {}

  void find() {
    for (const int node : in_order()) place(node);
    for (const int node : needs_.nodes()) {
      if (is_loop_merge(node)) add_state(node);
    }
    for (const int node : needs_.nodes()) {
      if (is(node, "Exit")) add_exit(node);
      if (is(node, "Merge") && !is_loop_merge(node)) add_merge(node);
    }
    for (Region& region : found_.regions_) find_needs(region);
  }

 private:
  bool is(int node, std::string_view op) const { return plain_op(nodes_[node]) == op; }
  bool is_loop_merge(int node) const {
    return is(node, "Merge") &&
           std::ranges::any_of(nodes_[node].inputs, [this](Edge input) { return is(input.node, "NextIteration"); });
  }

  Edge input_of(int node, size_t position) const {
    if (position >= nodes_[node].inputs.size()) throw irregular(nodes_[node]);
    return nodes_[node].inputs[position];
  }

  Edge through_identities(Edge edge) const {
    for (size_t step = 0; step < nodes_.size() && is(edge.node, "Identity") && !needs_.is_fed(edge); ++step) {
      edge = input_of(edge.node, 0);
    }
    return edge;
  }

  // Each node after those that it reads, but for the way back to the start of a loop.
  std::vector<int> in_order() const {
    std::vector<int> order;
    std::vector<bool> seen(nodes_.size());
    std::vector<std::pair<int, bool>> pending;  // With whether its predecessors are done.
    for (const int node : needs_.nodes()) pending.emplace_back(node, false);
    while (!pending.empty()) {
      const auto [node, ready] = pending.back();
      pending.pop_back();
      if (ready) order.push_back(node);
      if (seen[node]) continue;
      seen[node] = true;
      pending.emplace_back(node, true);
      for (const int before : needs_.predecessors(node)) {
        if (!is(before, "NextIteration")) pending.emplace_back(before, false);
      }
    }
    return order;
  }

  bool is_branch_switch(int node) const {
    return is(node, "_SwitchN") || (is(node, "Switch") && !is(through_identities(input_of(node, 1)).node, "LoopCond"));
  }

  int place_of(Edge edge) {
    if (needs_.is_fed(edge)) return 0;
    const int outer = node_place_[edge.node];
    const bool enters = is(edge.node, "Enter");
    if (!enters && (edge.index < 0 || !is_branch_switch(edge.node))) return outer;
    const auto [known, is_new] = opened_.try_emplace(enters ? Edge{edge.node} : edge, places_.size());
    if (is_new) places_.push_back({outer, places_[outer].depth + 1, enters ? std::nullopt : std::optional(edge)});
    return known->second;
  }

  // An Enter and a Switch lie outside what they lead into, and so do the nodes that lead out.
  void place(int node) {
    const NodeDef& def = nodes_[node];
    int deepest = 0;
    const auto consider = [&](Edge edge) {
      const int place = is(edge.node, "NextIteration") ? 0 : place_of(edge);
      if (places_[place].depth > places_[deepest].depth) deepest = place;
    };
    std::ranges::for_each(def.inputs, consider);
    for (const int control : def.controls) consider({control, -1});
    const bool leads_out = is(node, "Exit") || (is(node, "Merge") && !is_loop_merge(node));
    node_place_[node] = leads_out ? places_[deepest].outer : deepest;
  }

  size_t region_named(const std::string& key) {
    const auto [known, is_new] = by_key_.try_emplace(key, found_.regions_.size());
    if (is_new) found_.regions_.emplace_back();
    return known->second;
  }

  void add_result(size_t region, Region::Result result) {
    found_.by_result_[result.node] = region;
    found_.regions_[region].results.push_back(std::move(result));
  }

  void add_state(int merge) {
    Edge first = input_of(merge, 0);
    Edge next = input_of(merge, 1);
    if (is(first.node, "NextIteration")) std::swap(first, next);
    const Attribute frame = nodes_[first.node].attribute("frame_name");
    if (frame.bytes.empty() || nodes_[merge].inputs.size() != 2) throw irregular(nodes_[merge]);
    const size_t index = region_named(fmt::format("frame {}", frame.bytes.front()));
    Region& region = found_.regions_[index];
    region.kind = Region::Kind::loop;
    state_of_[merge] = {index, static_cast<int>(region.states.size())};
    region.states.push_back({merge, first, next});
  }

  void add_exit(int exit) {
    const int switch_node = through_identities(input_of(exit, 0)).node;
    const auto state = state_of_.find(input_of(switch_node, 0).node);
    if (!is(switch_node, "Switch") || state == state_of_.end()) throw irregular(nodes_[exit]);
    const Edge condition = through_identities(input_of(switch_node, 1));
    if (!is(condition.node, "LoopCond")) throw irregular(nodes_[exit]);
    const auto [region, position] = state->second;
    found_.regions_[region].condition = condition;
    add_result(region, {.node = exit, .state = position});
  }

  // The Merges of one conditional share a condition and a name scope. One that fits none is left to fail on its own.
  void add_merge(int merge) {
    const NodeDef& def = nodes_[merge];
    const int depth = places_[node_place_[merge]].depth + 1;
    std::map<int, Edge> by_branch;
    std::vector<Edge> unguarded;
    int switch_node = 0;
    for (const Edge input : def.inputs) {
      const Place place = places_[place_of(input)];
      if (place.depth != depth || !place.output) {
        unguarded.push_back(input);
      } else {
        by_branch[place.output->index] = input;
        switch_node = place.output->node;
      }
    }
    // Tools that strip control inputs leave the constant of a branch outside it.
    if (by_branch.size() == 1 && unguarded.size() == 1) by_branch[1 - by_branch.begin()->first] = unguarded.front();
    const auto count = std::ssize(def.inputs);
    const bool is_indexed = is(switch_node, "_SwitchN");
    if (count < 2 || (count > 2 && !is_indexed) || std::ssize(by_branch) != count || by_branch.begin()->first != 0 ||
        by_branch.rbegin()->first != count - 1) {
      return;
    }

    const Edge condition = through_identities(input_of(switch_node, 1));
    const size_t region = region_named(
        fmt::format("{}:{} {} {}", condition.node, condition.index, count, def.name.substr(0, def.name.rfind('/'))));
    found_.regions_[region].kind = is_indexed ? Region::Kind::indexed : Region::Kind::conditional;
    found_.regions_[region].condition = condition;
    Region::Result result{merge};
    for (const auto& [branch, input] : by_branch) result.branches.push_back(input);
    add_result(region, std::move(result));
  }

  void find_needs(Region& region) const {
    if (region.results.empty()) return;
    const int depth = places_[node_place_[region.results.front().node]].depth;
    std::vector<int> pending;
    const auto add_predecessors = [&](int node) {
      for (const int before : needs_.predecessors(node)) pending.push_back(before);
    };
    for (const Region::Result& result : region.results) add_predecessors(result.node);
    if (!needs_.is_fed(region.condition)) pending.push_back(region.condition.node);
    for (std::unordered_set<int> seen; !pending.empty();) {
      const int node = pending.back();
      pending.pop_back();
      if (!seen.insert(node).second) continue;
      if (places_[node_place_[node]].depth > depth) {
        add_predecessors(node);
      } else {
        region.needs.push_back(node);
      }
    }
  }

  const Needs& needs_;
  const std::vector<NodeDef>& nodes_;
  Regions& found_;
  std::vector<Place> places_{1};
  std::vector<int> node_place_;
  std::map<Edge, int> opened_;
  std::map<std::string, size_t> by_key_;
  std::map<int, std::pair<size_t, int>> state_of_;  // A loop's Merge, to its region and position.
};

Regions::Regions(const Needs& needs) {
  const auto is_merge = [&](int node) { return plain_op(needs.graph().nodes[node]) == "Merge"; };
  if (std::ranges::any_of(needs.nodes(), is_merge)) Finder(needs, *this).find();
}

const Region* Regions::ending_in(int node) const {
  const auto found = by_result_.find(node);
  return found == by_result_.end() ? nullptr : &regions_[found->second];
}

}  // namespace inferry::tensorflow
