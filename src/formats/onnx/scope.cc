#include "formats/onnx/scope.h"

#include <ranges>
#include <unordered_set>

#include "base/errors.h"
#include "formats/onnx/rules.h"

namespace inferry::onnx {
namespace {

Origin origin_of(const NodeProto& node) { return {node.name, "ONNX " + node.full_type()}; }

Error with_some_remedy(const Error& error) {
  if (!error.remedy().empty()) return error;
  return error.with_remedy(error.status() == Status::unimplemented
                               ? "Export the model without this use of the op."
                               : "Check the inputs' shapes and types, and run onnx.checker on the model.");
}

}  // namespace

Scope::Scope(Builder& builder, const GraphProto& graph, const Scope& parent)
    : builder_(builder), graph_(graph), budget_(parent.budget_), depth_(parent.depth_ + 1) {
  if (depth_ > kMaxNesting) {
    throw over_limit("functions and subgraphs are nested more than {} deep", kMaxNesting)
        .with_remedy("Check that no function calls itself.");
  }
}

std::vector<const NodeProto*> Scope::nodes_for(const std::vector<std::string_view>& names) const {
  std::unordered_set<std::string_view> needed(names.begin(), names.end());
  const auto is_missing = [&](const std::string& name) { return needed.contains(name) && !values_.contains(name); };
  std::vector<const NodeProto*> nodes;
  for (const NodeProto& node : std::views::reverse(graph_.nodes)) {
    if (std::ranges::none_of(node.outputs, is_missing)) continue;
    nodes.push_back(&node);
    needed.insert(node.reads.begin(), node.reads.end());
  }
  std::ranges::reverse(nodes);
  return nodes;
}

Value Scope::find(std::string_view name) {
  if (name.empty()) return {};
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  if (const auto stored = graph_.initializers.find(name); stored != graph_.initializers.end()) {
    return values_[stored->first] = builder_.constant(stored->second.get());
  }
  if (outer_ != nullptr) return outer_->find(name);
  throw invalid("input '{}' is missing", name).with_remedy("Give a tensor for it.");
}

const AttributeProto* Scope::resolve(const AttributeProto& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  if (arguments_ == nullptr) throw invalid("attribute '{}' refers to a caller, outside any function", attribute.name);
  const auto found = arguments_->find(attribute.reference);
  return found == arguments_->end() ? nullptr : found->second;
}

void Scope::import(const std::vector<const NodeProto*>& nodes) {
  for (const NodeProto* node : nodes) {
    builder_.set_origin(origin_of(*node));
    try {
      const Values results = import_node(*node);
      for (size_t index = 0; index < node->outputs.size(); ++index) {
        if (node->outputs[index].empty()) continue;
        if (index >= results.size()) throw unsupported("its output {} is not supported", index);
        values_.try_emplace(node->outputs[index], results[index]);  // A feed wins.
      }
    } catch (const NeedsSpecialization&) {
      throw;
    } catch (const Error& error) {
      throw with_some_remedy(error.about(to_string(origin_of(*node))));
    }
  }
}

Values Scope::import_node(const NodeProto& node) {
  if (node.function != nullptr) return call_function(node);
  if (node.rule == nullptr) throw unsupported("the op is not supported");
  return OnnxNode(builder_, *this, node).import();
}

Values Scope::call_function(const NodeProto& node) {
  Arguments arguments;
  for (const AttributeProto& attribute : node.function->defaults) arguments[attribute.name] = &attribute;
  for (const AttributeProto& attribute : node.attributes) {
    if (const AttributeProto* given = resolve(attribute)) arguments[attribute.name] = given;
  }
  for (const auto& [name, attribute] : arguments) {
    if (attribute->graph) throw unsupported("attribute '{}' passes a graph to a function", name);
  }
  const GraphProto& body = node.function->body;
  if (node.inputs.size() > body.inputs.size()) {
    throw invalid("it has {} inputs, but the function takes {}", node.inputs.size(), body.inputs.size());
  }
  Scope inner(builder_, body, *this);
  inner.arguments_ = &arguments;
  for (size_t index = 0; index < body.inputs.size(); ++index) {
    inner.values_[body.inputs[index].port.name] = index < node.inputs.size() ? find(node.inputs[index]) : Value{};
  }
  return inner.import_outputs();
}

Values Scope::import_subgraph(Builder& builder, const GraphProto& graph, const Values& inputs) {
  Scope inner(builder, graph, *this);
  inner.outer_ = this;
  inner.arguments_ = arguments_;
  // Old files list a subgraph's initializers after its real inputs.
  const auto is_required = [&](const ValueInfo& input) { return !graph.initializers.contains(input.port.name); };
  if (inputs.size() > graph.inputs.size() ||
      std::any_of(graph.inputs.begin() + std::ssize(inputs), graph.inputs.end(), is_required)) {
    throw invalid("its subgraph takes {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  }
  for (size_t index = 0; index < inputs.size(); ++index) inner.bind(graph.inputs[index].port.name, inputs[index]);
  return inner.import_outputs();
}

Values Scope::import_outputs() {
  // Functions that call others twice, and loops in loops, multiply the work at each level.
  budget_ -= std::ssize(graph_.nodes) + 1;
  if (budget_ < 0) {
    throw over_limit("its functions and subgraphs expand to too many nodes").with_remedy("Nest them less deeply.");
  }
  const Origin caller = builder_.origin();
  std::vector<std::string_view> names;
  names.reserve(graph_.outputs.size());
  for (const ValueInfo& output : graph_.outputs) names.emplace_back(output.port.name);
  import(nodes_for(names));
  builder_.set_origin(caller);
  Values outputs;
  for (const std::string_view name : names) {
    outputs.push_back(find(name));
    if (!outputs.back()) throw invalid("output '{}' has no value", name);
  }
  return outputs;
}

}  // namespace inferry::onnx
