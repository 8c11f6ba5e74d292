#include "formats/tensorflow/initialize.h"

#include "formats/tensorflow/checkpoint.h"
#include "formats/tensorflow/core_rules.h"

namespace inferry::tensorflow {
namespace {

Edge require_edge(const GraphDef& graph, std::string_view name) {
  if (const std::optional<Edge> edge = graph.find(name)) return *edge;
  throw invalid("the model names '{}', which is not in its graph", name).with_remedy("Export the model again.");
}

// A graph that names no init op leaves it to its user to initialise the tables.
std::vector<int> init_nodes(const MetaGraph& meta) {
  const GraphDef& graph = meta.file.graph;
  if (meta.init_op) return {require_edge(graph, *meta.init_op).node};
  std::vector<int> nodes;
  for (int position = 0; const NodeDef& node : graph.nodes) {
    const bool fills_fixed_table = writes_resource(node.op) && !node.inputs.empty() &&
                                   graph.nodes[node.inputs.front().node].op.starts_with("HashTable");
    if (fills_fixed_table) nodes.push_back(position);
    ++position;
  }
  return nodes;
}

void run(const MetaGraph& meta, Import& import, Builder& builder, const std::vector<int>& nodes) {
  const GraphDef& graph = meta.file.graph;
  std::set<Edge> fed;
  for (const auto& [tensor, file] : meta.assets) fed.insert(require_edge(graph, tensor));
  Needs needs(graph, Controls::followed, std::move(fed));
  for (const int node : nodes) needs.add_node(node);
  Scope scope(import, std::move(needs));
  for (const auto& [tensor, file] : meta.assets) {
    scope.feed(require_edge(graph, tensor), builder.constant(Tensor::scalar("assets/" + file)));
  }
  scope.run(builder, nodes);
}

// The builder folds all but results that are much larger than their inputs, such as a long range of ids.
Tensor computed(Value wanted) {
  std::map<const Node*, std::vector<Tensor>> known;
  const auto is_known = [&](Value value) { return value.constant() != nullptr || known.contains(value.node); };
  const auto content = [&](Value value) {
    return value.constant() ? *value.constant() : known[value.node][value.index];
  };
  for (Values pending{wanted}; !is_known(wanted);) {
    const Node& node = *pending.back().node;
    if (const auto next = std::ranges::find_if_not(node.inputs, is_known); next != node.inputs.end()) {
      pending.push_back(*next);
      continue;
    }
    if (!node.op.bodies().empty()) {
      throw unsupported("a loop or a branch gives a variable or a table its first value")
          .about(to_string(node.origin))
          .with_remedy("Export the model with that value as a constant.");
    }
    std::vector<Tensor> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), content);
    known[&node] = evaluate(node.op, std::move(inputs));
    pending.pop_back();
  }
  return content(wanted);
}

}  // namespace

int64_t import_budget(const GraphFile& file) {
  // A node takes at least this many bytes of a file, and may be imported this many times.
  constexpr int64_t kNodeBytes = 64;
  constexpr int64_t kExpansion = 32;
  constexpr int64_t kSpareNodes = 500'000;
  return kSpareNodes + kExpansion * (std::ssize(file.graph.nodes) + file.library.bytes() / kNodeBytes);
}

StoredCells initialize(const MetaGraph& meta, const std::filesystem::path& prefix,
                       const std::filesystem::path& folder) {
  Builder builder;
  const StoredCells none;
  Import import{meta.file.library, {builder, none}, import_budget(meta.file)};
  if (!folder.empty()) import.folder = &folder;
  std::optional<Checkpoint> checkpoint;
  if (!prefix.empty() && !meta.restore_op.empty()) {
    import.checkpoint = &checkpoint.emplace(prefix);
    run(meta, import, builder, {require_edge(meta.file.graph, meta.restore_op).node});
  }
  run(meta, import, builder, init_nodes(meta));

  StoredCells stored;
  for (const auto& [name, item] : import.cells.written()) {
    if (is_assertion(name)) continue;
    try {
      stored[name] = computed(item.require_value());
    } catch (const Error& error) {
      // A file or a variable that is missing is the user's to mend now. What inferry lacks may never be needed.
      if (error.status() == Status::not_found) throw;
      stored[name] = Failure{std::make_exception_ptr(error)};
    }
  }
  return stored;
}

Needs needs_of(const GraphDef& graph, const Signature& signature, Controls controls) {
  std::set<Edge> fed;
  for (const Port& input : signature.inputs) fed.insert(require_edge(graph, input.tensor));
  Needs needs(graph, controls, std::move(fed));
  for (const Port& output : signature.outputs) needs.add(require_edge(graph, output.tensor));
  return needs;
}

// Each signature that has a write in it is imported without inputs: what fails still shows what it would write.
TensorMap written_cells(const MetaGraph& meta, const StoredCells& stored) {
  const GraphDef& graph = meta.file.graph;
  TensorMap cells;
  for (const Signature& signature : meta.signatures) {
    const Needs needs = needs_of(graph, signature, Controls::followed);
    bool writes = false;
    visit_needed(meta.file.library, needs, [&](const NodeDef& node) { writes |= writes_resource(node.op); });
    if (!writes) continue;
    Builder builder;
    Import import{meta.file.library, {builder, stored}, import_budget(meta.file)};
    std::vector<Edge> outputs;
    outputs.reserve(signature.outputs.size());
    for (const Port& output : signature.outputs) outputs.push_back(require_edge(graph, output.tensor));
    Scope(import, needs).evaluate(builder, outputs);
    for (const auto& [name, item] : import.cells.written()) {
      const Value first = import.cells.first(name).value();
      if (first && !is_assertion(name)) cells[name] = *first.constant();
    }
  }
  return cells;
}

}  // namespace inferry::tensorflow
