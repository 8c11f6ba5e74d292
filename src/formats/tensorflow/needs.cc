#include "formats/tensorflow/needs.h"

#include <deque>

#include "base/errors.h"

namespace inferry::tensorflow {
namespace {

CallNeeds call_of(const GraphDef& function, Controls controls) {
  CallNeeds call{Needs(function, controls), std::vector<bool>(function.results.size())};
  if (controls == Controls::followed) {
    for (const int effect : function.effects) call.needs.add_node(effect);
  }
  return call;
}

void take_result(CallNeeds& call, int index) {
  if (index >= std::ssize(call.results) || call.results[index]) return;
  call.results[index] = true;
  call.needs.add(call.needs.graph().results[index]);
}

// A loop carries what its condition reads, and whatever the values that it carries are made from.
void carry_what_is_read(CallNeeds& condition, CallNeeds& body) {
  take_result(condition, 0);
  for (const Needs* needs : {&condition.needs, &body.needs}) {
    for (size_t next = 0; next < needs->nodes().size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
      if (const int node = needs->nodes()[next]; node < needs->graph().argument_count) take_result(body, node);
    }
  }
}

std::vector<std::string_view> functions_named_by(const NodeDef& node, std::initializer_list<const char*> attributes) {
  std::vector<std::string_view> names;
  for (const char* name : attributes) {
    const Attribute attribute = node.attribute(name);
    if (attribute.kind != AttributeKind::function || attribute.is_list != node.op.ends_with("Case")) {
      throw invalid("node '{}' names no function in attribute '{}'", node.name, name);
    }
    names.insert(names.end(), attribute.bytes.begin(), attribute.bytes.end());
  }
  return names;
}

bool is_loop(const NodeDef& node) { return node.op == "While" || node.op == "StatelessWhile"; }

std::vector<std::string_view> functions_of(const Library& library, const NodeDef& node) {
  const std::string& op = node.op;
  if (op == "PartitionedCall" || op == "StatefulPartitionedCall") return functions_named_by(node, {"f"});
  if (op == "If" || op == "StatelessIf") return functions_named_by(node, {"then_branch", "else_branch"});
  if (op == "Case" || op == "StatelessCase") return functions_named_by(node, {"branches"});
  if (is_loop(node)) return functions_named_by(node, {"cond", "body"});
  if (library.contains(op)) return {op};
  return {};
}

}  // namespace

void Needs::add(Edge edge) {
  edges_.insert(edge);
  if (!is_fed(edge)) add_node(edge.node);
}

void Needs::add_node(int node) {
  for (std::vector<int> pending{node}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (has_node_[next]) continue;
    has_node_[next] = true;
    nodes_.push_back(next);
    edges_.insert(graph_->nodes[next].inputs.begin(), graph_->nodes[next].inputs.end());
    for (const int before : predecessors(next)) pending.push_back(before);
  }
}

std::vector<int> Needs::predecessors(int node) const {
  const NodeDef& def = graph_->nodes[node];
  std::vector<int> nodes;
  if (controls_ == Controls::followed) nodes = def.controls;
  for (const Edge input : def.inputs) {
    if (!is_fed(input)) nodes.push_back(input.node);
  }
  return nodes;
}

std::vector<CallNeeds> calls_of(const Library& library, const Needs& caller, int node) {
  const NodeDef& def = caller.graph().nodes[node];
  std::vector<CallNeeds> calls;
  for (const std::string_view name : functions_of(library, def)) {
    CallNeeds& call = calls.emplace_back(call_of(library.get(name), caller.controls()));
    for (int index = 0; index < std::ssize(call.results); ++index) {
      if (caller.has({node, index})) take_result(call, index);
    }
  }
  if (is_loop(def)) carry_what_is_read(calls[0], calls[1]);
  return calls;
}

void visit_needed(const Library& library, const Needs& needs, FunctionRef<void(const NodeDef&)> visit) {
  // A function is walked again only for a result that no earlier call took.
  std::map<const GraphDef*, std::vector<bool>> walked;
  std::set<const NodeDef*> visited;
  for (std::deque<Needs> pending{needs}; !pending.empty(); pending.pop_front()) {
    const Needs& next = pending.front();
    for (const int node : next.nodes()) {
      if (const NodeDef& def = next.graph().nodes[node]; visited.insert(&def).second) visit(def);
      for (CallNeeds& call : calls_of(library, next, node)) {
        auto [known, is_new] = walked.try_emplace(&call.needs.graph(), call.results);
        for (size_t index = 0; index < call.results.size(); ++index) {
          if (call.results[index] && !known->second[index]) known->second[index] = is_new = true;
        }
        if (is_new) pending.push_back(std::move(call.needs));
      }
    }
  }
}

}  // namespace inferry::tensorflow
