#pragma once

#include "formats/tensorflow/rules.h"
#include "formats/tensorflow/scope.h"

namespace inferry::tensorflow {

// The rule of an op that passes Items on, or deals in functions, variables, tables or lists. Its inputs are never
// widened. It need not read its attributes, which for these ops mostly repeat what the inputs say.
struct CoreRule {
  std::string_view type;
  Items (*import)(Builder&, TfNode&);
};

using CoreRules = std::span<const CoreRule>;

// One table for each core_*.cc file.
CoreRules check_rules();
CoreRules function_rules();
CoreRules list_rules();
CoreRules random_rules();
CoreRules table_rules();
CoreRules value_rules();
CoreRules variable_rules();

// The input as it is, where TfNode::input() insists on a tensor.
Item item_input(TfNode& n, int index);
// The variable or table that is the first input.
Resource resource_input(TfNode& n);
// The name of the resource that a node makes. `kind` is "variable" or "table".
std::string resource_name(TfNode& n, std::string_view kind);

// Imports a node whose op is the name of a function.
Items call_function(Builder& b, TfNode& n);
// The result of an op that makes or applies the mask of a dropout, if it is one.
std::optional<Item> follow_dropout(Builder& b, TfNode& n);

// Whether the cell records that an Assert has failed, and is not the model's own.
bool is_assertion(std::string_view cell);
// `x`, or an error at run time if an Assert that was imported does not hold.
Value after_assertions(Builder& b, const Cells& cells, Value x);

bool is_supported(const Library& library, const std::string& op);

// Whether one of the node's single types is complex64. Throws if it is complex128.
bool has_complex_type(const NodeDef& def);
// Whether the op, supported or not, changes the variable or table that is its first input.
bool writes_resource(std::string_view op);
// The outputs of a node whose inputs have been imported.
Items import_node(Builder& builder, Scope& scope, const NodeDef& def);

}  // namespace inferry::tensorflow
