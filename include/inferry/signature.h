#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inferry/tensor.h"

namespace inferry {

// An input or output as the model declares it.
struct Port {
  std::string name;    // What callers use: a signature's alias, or the tensor's own name.
  std::string tensor;  // The framework's name for the tensor.
  ElementType type = ElementType::f32;
  std::optional<Shape> shape;  // Absent if even the rank is open. A size of -1 is open.
};

// A named set of inputs and outputs. A format without signatures has one, named kDefaultSignature.
struct Signature {
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // What a SavedModel's signature is for, such as "tensorflow/serving/classify".
  std::string method = "tensorflow/serving/predict";
  // By input name: what a request feeds where its caller has set nothing.
  TensorMap defaults;
};

inline constexpr const char* kDefaultSignature = "serving_default";

// An op type in the model's file that inferry cannot run.
struct UnsupportedOp {
  std::string type;
  std::string first_node;
  int count = 0;
};

}  // namespace inferry
