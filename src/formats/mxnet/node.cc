#include "formats/mxnet/node.h"

#include <algorithm>

#include "base/errors.h"
#include "formats/mxnet/names.h"
#include "formats/mxnet/scope.h"
#include "ops/compose.h"

namespace inferry::mxnet {

Shape with_open_sizes(const Dims& dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.fixed().value_or(-1));
  return shape;
}

Value MxNode::input(int index) {
  if (index >= input_count()) throw invalid("input {} is missing", index);
  return inputs_[index];
}

const Values& MxNode::inputs() {
  input(0);
  return inputs_;
}

Value MxNode::weight(int index, const Dims& dims) {
  const Value value = input(index);
  const auto fits = [](const Dim& given, const Dim& needed) { return !differs(given, needed); };
  if (!std::ranges::equal(value.dims(), dims, fits)) {
    throw WeightMisfit(invalid("weight '{}' has shape {}, but the layer needs {}", input_name(index),
                               to_string(value.dims()), to_string(with_open_sizes(dims)))
                           .about(to_string(builder().origin()))
                           .with_remedy("Use the .params file that was saved with this symbol, and check the "
                                        "input's shape."));
  }
  const ElementType type = input(0).element();
  return is_float(type) && is_float(value.element()) ? cast(builder(), value, type) : value;
}

std::string MxNode::input_name(int index) const {
  const Entry entry = node_.inputs[index];
  return output_name(scope_.symbol().nodes[entry.node], entry.index);
}

Values MxNode::import_subgraph(Builder& builder, int position, const Values& inputs) {
  if (position >= std::ssize(node_.subgraphs)) throw invalid("subgraph {} is missing", position);
  return scope_.import_subgraph(builder, node_.subgraphs[position], inputs);
}

}  // namespace inferry::mxnet
