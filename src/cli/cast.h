#pragma once

#include "inferry/core.h"

namespace inferry::cli {

// Where the model refuses an input for its type, feeds it as frameworks feed an array that NumPy made wider: any number
// as the nearest float32 or float64, and an integer as any other that holds it. Throws if one does not fit.
// An input that the model takes in any type, as some of MXNet's do, is left alone.
void cast_refused_inputs(InferRequest& request, const Signature& signature, const TensorMap& inputs);

}  // namespace inferry::cli
