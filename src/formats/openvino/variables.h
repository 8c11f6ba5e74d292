#pragma once

#include "formats/openvino/scope.h"
#include "graph/source.h"

namespace inferry::openvino {

// What a ReadValue layer reads and an Assign layer leaves for the next run. Its first value may follow from the
// model's inputs, so the engine holds two tensors for it: the value, and whether there is one yet.
struct Variable {
  std::string value_name;
  std::string is_set_name;
  int reader = 0;
  std::optional<Link> assigned;
};

std::vector<Variable> variables_of(const Net& net);

// The state that stands for "none has a value yet".
TensorMap unset_state(const Net& net, const std::vector<Variable>& variables);

// What a ReadValue layer gives. `first` is its input, if it has one.
Value read_variable(Builder& b, const Layer& reader, Value first, Value stored, Value is_set);

}  // namespace inferry::openvino
