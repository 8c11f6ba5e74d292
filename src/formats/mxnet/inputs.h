#pragma once

#include "formats/mxnet/symbol.h"
#include "inferry/tensor.h"

namespace inferry::mxnet {

// A symbol does not say which variables are inputs, nor what they look like. The layers that read them tell.

// The variables that are plainly a layer's weights, but are not among `stored`.
std::vector<std::string> absent_weights(const Symbol& symbol, const TensorMap& stored);

// What every tensor that MXNet would accept for a variable has in common.
struct InputFacts {
  std::optional<ElementType> type;
  std::optional<Shape> shape;  // A size of -1 is open.
};

// By the variables' names.
std::map<std::string, InputFacts, std::less<>> input_facts(const Symbol& symbol, const TensorMap& weights);

// The type that a variable declares.
std::optional<ElementType> declared_type(const SymbolNode& variable);

}  // namespace inferry::mxnet
