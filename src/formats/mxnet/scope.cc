#include "formats/mxnet/scope.h"

#include "formats/mxnet/rules.h"

namespace inferry::mxnet {
namespace {

Origin origin_of(const SymbolNode& node) { return {node.name, "MXNet " + node.op}; }

}  // namespace

void Scope::bind(Entry entry, Value value) {
  values_.try_emplace(entry, Bound{widened(builder_, value), value.element()});
}

const Scope::Bound& Scope::find(Entry entry) const {
  const auto found = values_.find(entry);
  if (found != values_.end()) return found->second;
  throw unsupported("output {} of node '{}' does not exist, or only serves training", entry.index,
                    symbol_.nodes[entry.node].name)
      .with_remedy("Use one of its other outputs.");
}

Value Scope::fetch(Entry entry) {
  const Bound& bound = find(entry);
  return cast(builder_, bound.value, bound.stored);
}

void Scope::import(const std::vector<int>& nodes) {
  for (const int id : nodes) {
    const SymbolNode& node = symbol_.nodes[id];
    if (node.is_variable()) continue;
    builder_.set_origin(origin_of(node));
    try {
      import_node(id);
    } catch (const NeedsSpecialization&) {
      throw;
    } catch (const WeightMisfit&) {
      throw;
    } catch (const Error& error) {
      throw explained(error.about(to_string(origin_of(node))), node);
    }
  }
}

void Scope::import_node(int id) {
  const SymbolNode& node = symbol_.nodes[id];
  const Rule* rule = find_rule(node.op);
  if (rule == nullptr) throw unsupported("the op is not supported");
  Values inputs;
  std::optional<ElementType> half;
  for (const Entry entry : node.inputs) {
    const Bound& input = find(entry);
    inputs.push_back(input.value);
    if (input.stored != input.value.element() && rule->halves == Halves::widened) half = input.stored;
  }
  MxNode view(builder_, *this, node, std::move(inputs));
  const Values outputs = rule->apply(builder_, view);
  view.require_all_read();
  for (int index = 0; const Value output : outputs) {
    const Entry entry{id, index++};
    if (half && output.element() == ElementType::f32) values_.try_emplace(entry, Bound{output, *half});
    bind(entry, output);
  }
}

Error Scope::explained(const Error& error, const SymbolNode& node) const {
  if (!error.remedy().empty()) return error;
  if (error.status() == Status::unimplemented) return error.with_remedy("Save the model without this use of the op.");
  for (const Entry entry : node.inputs) {
    const SymbolNode& input = symbol_.nodes[entry.node];
    if (!input.is_variable() || !has(entry) || find(entry).value.constant() == nullptr) continue;
    return error.with_remedy(
        fmt::format("Check the inputs' shapes and types, and that weight '{}' belongs to this symbol.", input.name));
  }
  return error.with_remedy("Check the inputs' shapes and types.");
}

Values Scope::import_subgraph(Builder& builder, const Symbol& subgraph, const Values& inputs) {
  // A loop's body is imported more than once, so nested loops multiply the work.
  budget_ -= std::ssize(subgraph.nodes);
  if (budget_ < 0) throw over_limit("its subgraphs expand to too many nodes").with_remedy("Nest them less deeply.");
  const std::vector<int> nodes = subgraph.nodes_for_heads();
  std::vector<int> variables = nodes;
  std::erase_if(variables, [&](int id) { return !subgraph.nodes[id].is_variable(); });
  if (variables.size() != inputs.size()) {
    throw invalid("its subgraph takes {} inputs, but is given {}", variables.size(), inputs.size());
  }
  Scope inner(builder, subgraph, budget_);
  for (size_t index = 0; index < inputs.size(); ++index) inner.bind({variables[index]}, builder.local(inputs[index]));
  const Origin caller = builder.origin();
  inner.import(nodes);
  builder.set_origin(caller);
  Values outputs;
  for (const Entry head : subgraph.heads) outputs.push_back(inner.find(head).value);
  return outputs;
}

}  // namespace inferry::mxnet
