#include "formats/tensorflow/scope.h"

#include <ranges>
#include <unordered_set>

#include "formats/tensorflow/control.h"
#include "formats/tensorflow/core_rules.h"

namespace inferry::tensorflow {
namespace {

constexpr int kMaxNesting = 128;
// Making room for this many nodes costs about as much as importing one.
constexpr int64_t kSlotsPerNode = 32;

// The Error that is being handled, with the node's name and some remedy.
Item failure_in(const NodeDef& node) try { throw; } catch (const NeedsSpecialization&) {
  return current_failure();
} catch (const Error& error) {
  const Error named = error.about(to_string(origin_of(node)));
  if (error.status() == Status::resource_exhausted) throw Error(named);
  if (!error.remedy().empty()) return failed(named);
  return failed(named.with_remedy(error.status() == Status::unimplemented
                                      ? "Export the model without this use of the op."
                                      : "Check the inputs' shapes and types."));
}

}  // namespace

Origin origin_of(const NodeDef& node) { return {node.name, "TensorFlow " + node.op}; }

// Lasts for the import of one body, whose nodes are forgotten after it.
class Scope::Nested {
 public:
  Nested(Scope& scope, Builder& builder)
      : scope_(scope), builder_(builder), origin_(builder.origin()), done_(scope.done_.size()) {
    if (scope.import_.depth == kMaxNesting) {
      throw over_limit("functions, branches and loops are nested more than {} deep", kMaxNesting)
          .with_remedy("Check that no function calls itself.");
    }
    ++scope.import_.depth;
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() {
    --scope_.import_.depth;
    builder_.set_origin(std::move(origin_));
    for (; scope_.done_.size() > done_; scope_.done_.pop_back()) scope_.outputs_[scope_.done_.back()].reset();
  }

 private:
  Scope& scope_;
  Builder& builder_;
  Origin origin_;
  size_t done_;
};

Scope::Scope(Import& import, Needs needs)
    : import_(import),
      needs_(std::move(needs)),
      nodes_(needs_.graph().nodes),
      regions_(needs_),
      outputs_(nodes_.size()) {
  import_.budget -= std::ssize(nodes_) / kSlotsPerNode;
}

std::vector<CallNeeds> Scope::calls_of(const NodeDef& node) const {
  return tensorflow::calls_of(import_.library, needs_, static_cast<int>(&node - nodes_.data()));
}

Item Scope::item(Edge edge) const {
  if (const auto fed = fed_.find(edge); fed != fed_.end()) return fed->second;
  if (const std::optional<Outputs>& outputs = outputs_[edge.node]) {
    const Item& item = edge.index < std::ssize(outputs->items) ? outputs->items[edge.index] : outputs->others;
    if (item != Item()) return item;
  }
  return failed(unsupported("it has no output {} that can be computed", edge.index)
                    .about(to_string(origin_of(nodes_[edge.node])))
                    .with_remedy("Use only the outputs that the op gives in inference."));
}

Item Scope::read(Edge edge) const {
  const Item given = item(edge);
  const auto* resource = given.as<Resource>();
  return resource != nullptr && !resource->key_type ? cells().read(resource->name) : given;
}

void Scope::set(int node, Outputs outputs) {
  outputs_[node] = std::move(outputs);
  done_.push_back(node);
}

void Scope::run(Builder& builder, const std::vector<int>& nodes) {
  std::vector<std::pair<int, bool>> pending;  // With whether its predecessors have run.
  std::unordered_set<int> started;
  const auto schedule = [&](const std::vector<int>& next) {
    for (const int node : std::views::reverse(next)) pending.emplace_back(node, false);
  };
  for (schedule(nodes); !pending.empty();) {
    const auto [node, ready] = pending.back();
    pending.pop_back();
    if (outputs_[node]) continue;
    const Region* region = regions_.ending_in(node);
    if (!ready) {
      if (!started.insert(node).second) {
        throw invalid("it depends on itself, or lies inside a loop")
            .about(to_string(origin_of(nodes_[node])))
            .with_remedy("Ask for the results of the loop.");
      }
      pending.emplace_back(node, true);
      schedule(region != nullptr ? region->needs : needs_.predecessors(node));
      continue;
    }
    // Functions that call others twice, and loops in loops, multiply the work at each level.
    if (--import_.budget < 0) {
      throw over_limit("its functions and loops expand to too many nodes").with_remedy("Nest them less deeply.");
    }
    builder.set_origin(origin_of(nodes_[node]));
    if (region != nullptr) {
      run_region(builder, *region);
    } else {
      run_node(builder, node);
    }
  }
}

void Scope::run_node(Builder& builder, int node) {
  const NodeDef& def = nodes_[node];
  try {
    set(node, {import_node(builder, *this, def)});
  } catch (const Error&) {
    const Item failure = failure_in(def);
    set(node, {{}, failure});
    if (!writes_resource(def.op) || def.inputs.empty()) return;
    const Item target = item(def.inputs.front());
    if (const auto* resource = target.as<Resource>()) {
      cells().write(resource->name, failure);
      if (resource->key_type) cells().write(keys_cell(resource->name), failure);
    }
  }
}

void Scope::run_region(Builder& builder, const Region& region) {
  const bool is_loop = region.kind == Region::Kind::loop;
  const Items items = is_loop ? run_loop(builder, region) : run_conditional(builder, region);
  for (size_t i = 0; const Region::Result& result : region.results) {
    set(result.node, {{items[is_loop ? result.state : i++]}});
  }
}

Items Scope::evaluate(Builder& builder, const std::vector<Edge>& edges) {
  std::vector<int> nodes;
  for (const Edge edge : edges) {
    if (!needs_.is_fed(edge)) nodes.push_back(edge.node);
  }
  run(builder, nodes);
  Items items;
  for (const Edge edge : edges) items.push_back(item(edge));
  return items;
}

Items Scope::run_conditional(Builder& builder, const Region& region) {
  const auto branch = [&](Builder& body, int64_t index) {
    const Nested nested(*this, body);
    std::vector<Edge> edges;
    edges.reserve(region.results.size());
    for (const Region::Result& result : region.results) edges.push_back(result.branches[index]);
    Items items = evaluate(body, edges);
    for (size_t i = 0; i < items.size(); ++i) items[i] = read(edges[i]);
    return items;
  };
  const Item condition = read(region.condition);
  if (region.kind == Region::Kind::indexed) {
    return import_case(builder, cells(), condition, std::ssize(region.results.front().branches), branch);
  }
  return import_if(
      builder, cells(), condition, [&](Builder& body) { return branch(body, 1); },
      [&](Builder& body) { return branch(body, 0); });
}

Items Scope::run_loop(Builder& builder, const Region& region) {
  Items first;
  std::vector<Edge> next;
  for (const Region::State& state : region.states) {
    first.push_back(read(state.first));
    next.push_back(state.next);
  }
  const auto bind = [&](const Items& state) {
    for (size_t i = 0; i < state.size(); ++i) set(region.states[i].merge, {{state[i]}});
  };
  const auto condition = [&](Builder& body, const Items& state) {
    const Nested nested(*this, body);
    bind(state);
    return evaluate(body, {region.condition}).front();
  };
  return import_loop(builder, cells(), first, condition, [&](Builder& body, const Items& state) {
    const Nested nested(*this, body);
    bind(state);
    set(region.condition.node, {{body.constant(Tensor::scalar(true))}});
    Items items = evaluate(body, next);
    for (size_t i = 0; i < items.size(); ++i) items[i] = read(next[i]);
    return items;
  });
}

Items Scope::call(Builder& builder, const Items& arguments, const std::vector<bool>& wanted) {
  const GraphDef& function = needs_.graph();
  if (std::ssize(arguments) != function.argument_count) {
    throw invalid("it gives {} arguments to a function that takes {}", arguments.size(), function.argument_count);
  }
  const Nested nested(*this, builder);
  for (int i = 0; i < function.argument_count; ++i) set(i, {{arguments[i]}});
  std::vector<int> nodes = function.effects;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) nodes.push_back(function.results[i].node);
  }
  run(builder, nodes);
  Items results(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) results[i] = item(function.results[i]);
  }
  return results;
}

}  // namespace inferry::tensorflow
