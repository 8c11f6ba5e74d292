#pragma once

#include "formats/mxnet/symbol.h"
#include "formats/rule.h"

namespace inferry::mxnet {

class Scope;

// A stored weight has another shape than its layer's attributes give, whatever the model is fed.
struct WeightMisfit : Error {
  explicit WeightMisfit(const Error& error) : Error(error) {}
};

// A size that is not a number becomes -1.
Shape with_open_sizes(const Dims& dims);

// A node as its rule sees it. No input is float16: the Scope has widened those.
class MxNode final : public NodeInputs, public Attributes {
 public:
  MxNode(Builder& builder, Scope& scope, const SymbolNode& node, Values inputs)
      : NodeInputs(builder), Attributes(node.attributes), scope_(scope), node_(node), inputs_(std::move(inputs)) {}

  const std::string& op() const { return node_.op; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  Value input(int index) override;
  // At least one.
  const Values& inputs();
  // An input that must have these sizes, which may be unknown. It gets the first input's type if both are floats.
  Value weight(int index, const Dims& dims);
  std::string input_name(int index) const;

  // The outputs of a subgraph. Its inputs are in the order of Symbol::nodes_for_heads().
  Values import_subgraph(Builder& builder, int position, const Values& inputs);

 private:
  Scope& scope_;
  const SymbolNode& node_;
  Values inputs_;
};

}  // namespace inferry::mxnet
