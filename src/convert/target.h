#pragma once

#include <set>
#include <variant>

#include "formats/rule.h"
#include "passes/rewrite.h"

namespace inferry::conversion {

// A model is translated by rewriting its graph until every node is a TargetOp. A rule may put other ops in a node's
// place, which later sweeps translate in turn. The file is then written node for node.

// A graph, and the names of its inputs and outputs.
struct NamedGraph {
  Graph graph;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Attribute {
  std::string name;
  std::variant<bool, int64_t, float, std::string, Integers, std::vector<float>, std::vector<std::string>> value;
  bool operator==(const Attribute&) const = default;
};

using Attributes = std::vector<Attribute>;

// For ops that have no evaluation: it keeps the Builder from folding them.
inline constexpr OpTraits kNeverEvaluated{.is_stateful = true};

// An op's name in the target format, and the first opset that has it as it is meant.
struct Spelling {
  Spelling(const char* type, int opset = 1) : type(type), opset(opset) {}

  std::string_view type;
  int opset;
  bool operator==(const Spelling&) const = default;
};

// An op of the target format.
struct TargetOp {
  static constexpr std::string_view name = "TargetOp";
  static constexpr OpTraits traits = kNeverEvaluated;
  Spelling spelling;
  Attributes attributes;
  std::vector<Type> outputs;
  Bodies bodies;   // Those of an If or a StackingLoop, whose inputs it then has.
  int states = 0;  // Of a loop.

  void infer(Infer& in) const;
  std::string describe() const { return std::string(spelling.type); }
  bool operator==(const TargetOp& other) const { return this == &other; }
};

// The node that is being translated.
class Site {
 public:
  explicit Site(const Patch& patch);

  Builder& builder() const { return patch_.builder(); }
  const Op& op() const { return patch_.op(); }
  const Values& inputs() const { return patch_.inputs(); }
  Value input(int index) const { return patch_.input(index); }
  const std::vector<Type>& outputs() const { return outputs_; }
  const Type& output(int index = 0) const { return outputs_[index]; }

  // Adds an op whose outputs are the node's, on the node's inputs or on others.
  Values as(Spelling spelling, Attributes attributes = {}) const {
    return on(inputs(), spelling, std::move(attributes));
  }
  Values on(Values inputs, Spelling spelling, Attributes attributes = {}) const {
    return typed(outputs_, std::move(inputs), spelling, std::move(attributes));
  }
  // Adds an op with other outputs.
  Values typed(std::vector<Type> outputs, Values inputs, Spelling spelling, Attributes attributes = {}) const;

 private:
  const Patch& patch_;
  std::vector<Type> outputs_;
};

// A rule that calls `spell(site, op)` for a node of one of these types. That returns nothing if it has no translation.
template <class... Ops>
Rule rule_for(auto spell) {
  return [spell](const Patch& p) {
    Values results;
    std::ignore = ((p.is<Ops>() != nullptr && (results = spell(Site(p), *p.is<Ops>()), true)) || ...);
    return results;
  };
}

// Sweeps until no rule matches. Throws, naming them all, if ops are then left that are not the target's.
Graph translate(const Graph& graph, std::span<const Rule> rules, std::string_view format);

// Calls `visit` for every node, those in bodies included.
void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit);

// Hands out names that differ from each other.
class Names {
 public:
  // `wanted` itself if it is free, and otherwise with a number after it.
  std::string unique(const std::string& wanted);
  // For a node, after the one in the user's model that it came from.
  std::string unique(const Node& node);

 private:
  std::map<std::string, int> repeats_;
};

// The elements of a tensor that is plain.
inline std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.raw()), tensor.byte_size()};
}

inline Integers to_list(const std::vector<int>& axes) { return {axes.begin(), axes.end()}; }

// The spelling of an enumerator, from a list in the enumeration's order.
template <class Enum>
const char* word_for(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<size_t>(value)];
}

}  // namespace inferry::conversion
