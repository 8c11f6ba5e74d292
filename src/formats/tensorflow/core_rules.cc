#include "formats/tensorflow/core_rules.h"

#include "formats/tensorflow/tensors.h"

namespace inferry::tensorflow {
namespace {

const CoreRule* find_core_rule(std::string_view op) {
  static const auto rules = [] {
    std::unordered_map<std::string_view, const CoreRule*> by_type;
    for (const CoreRules table : {check_rules(), function_rules(), list_rules(), random_rules(), table_rules(),
                                  value_rules(), variable_rules()}) {
      for (const CoreRule& rule : table) by_type[rule.type] = &rule;
    }
    return by_type;
  }();
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : found->second;
}

Items apply(Builder& builder, Scope& scope, const NodeDef& def, const Rule& rule) {
  TfNode node(builder, scope, def, rule.halves);
  const Values outputs = rule.apply(builder, node);
  node.require_all_read();
  const Value first = def.inputs.empty() ? Value() : scope.read(def.inputs.front()).value();
  const bool narrows = rule.halves == Halves::widened && is_half(first);
  Items items;
  for (const Value output : outputs) {
    const bool is_wide = narrows && output && output.element() == ElementType::f32;
    items.emplace_back(is_wide ? cast(builder, output, first.element()) : output);
  }
  return items;
}

}  // namespace

Item item_input(TfNode& n, int index) {
  if (index >= n.input_count()) throw invalid("input {} is missing", index);
  return n.scope().item(n.def().inputs[index]);
}

Resource resource_input(TfNode& n) {
  const Item handle = item_input(n, 0);
  if (const auto* resource = handle.as<Resource>()) return *resource;
  handle.require_value();
  throw invalid("input 0 is a tensor, where a variable or a table is needed")
      .with_remedy("Freeze the graph without the ops that update variables.");
}

std::string resource_name(TfNode& n, std::string_view kind) {
  // The name that eager TensorFlow gives to a resource that is not shared.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const std::string shared = n.text("shared_name", "");
  const std::string container = n.text("container", "");
  const std::string& name = shared.empty() || shared == kAnonymous ? n.def().name : shared;
  return fmt::format("{} '{}{}{}'", kind, container, container.empty() ? "" : ":", name);
}

bool is_supported(const Library& library, const std::string& op) {
  return find_core_rule(op) != nullptr || all_rules().contains(op) || library.contains(op);
}

bool has_complex_type(const NodeDef& def) {
  return std::ranges::count_if(def.attributes, [](const auto& entry) {
           constexpr size_t kBytesOfOneType = 2;
           if (entry.second.size() != kBytesOfOneType) return false;
           const Attribute type = parse_attribute(entry.second);
           return type.kind == AttributeKind::type && !type.is_list && is_complex(type.integers.front()) &&
                  element_type(type.integers.front()) == ElementType::u64;
         }) > 0;
}

bool writes_resource(std::string_view op) {
  if (op.starts_with("Resource")) return !op.starts_with("ResourceGather");
  if (op.starts_with("Scatter")) return op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  constexpr std::array kPrefixes{"Apply",
                                 "Assign",
                                 "CountUpTo",
                                 "InitializeTable",
                                 "LookupTableImport",
                                 "LookupTableInsert",
                                 "LookupTableRemove",
                                 "SparseApply",
                                 "StridedSliceAssign"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return op.starts_with(prefix); });
}

Items import_node(Builder& builder, Scope& scope, const NodeDef& def) {
  TfNode node(builder, scope, def, Halves::kept);
  if (const CoreRule* rule = find_core_rule(def.op)) return rule->import(builder, node);
  if (std::optional<Item> item = follow_dropout(builder, node)) return {std::move(*item)};
  if (const auto rule = all_rules().find(def.op); rule != all_rules().end()) {
    return apply(builder, scope, def, has_complex_type(def) ? rule_for_complex(*rule->second) : *rule->second);
  }
  if (scope.import().library.contains(def.op)) return call_function(builder, node);
  throw unsupported("the op is not supported");
}

}  // namespace inferry::tensorflow
