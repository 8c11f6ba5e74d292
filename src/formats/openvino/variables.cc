#include "formats/openvino/variables.h"

#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"
#include "ops/control_flow.h"

namespace inferry::openvino {

std::vector<Variable> variables_of(const Net& net) {
  std::map<std::string_view, Link> assigned;
  for (const Layer& layer : net.layers) {
    if (layer.is("Assign")) assigned[layer.attribute("variable_id")] = layer.inputs.front();
  }
  std::vector<Variable> variables;
  for (int position = 0; position < std::ssize(net.layers); ++position) {
    if (!net.layers[position].is("ReadValue")) continue;
    const std::string_view id = net.layers[position].attribute("variable_id");
    const std::string name = fmt::format("variable '{}' of layer {}", id, position);
    Variable& variable = variables.emplace_back(Variable{name, name + " is set", position});
    if (const auto found = assigned.find(id); found != assigned.end()) variable.assigned = found->second;
  }
  return variables;
}

TensorMap unset_state(const Net& net, const std::vector<Variable>& variables) {
  TensorMap state;
  for (const Variable& variable : variables) {
    const OutputPort& port = net.layers[variable.reader].outputs.front();
    Shape shape;
    for (const int64_t size : port.shape) shape.push_back(std::max<int64_t>(size, 0));
    state[variable.value_name] = Tensor::zeros(computed_as(port.type.value_or(ElementType::f32)), shape);
    state[variable.is_set_name] = Tensor::scalar(false);
  }
  return state;
}

Value read_variable(Builder& b, const Layer& reader, Value first, Value stored, Value is_set) {
  const Shape& declared = reader.outputs.front().shape;
  for (int axis = 0; axis < declared.rank(); ++axis) {
    if (declared[axis] >= 0) stored = require_size(b, stored, axis, integer(b, declared[axis]));
  }
  if (!first) return stored;
  if (first.dims() == stored.dims()) return select(b, is_set, stored, first);
  const auto giving = [](Value value) { return [value](Builder& /*body*/) { return Values{value}; }; };
  return build_if(b, is_set, giving(stored), giving(first)).front();
}

}  // namespace inferry::openvino
