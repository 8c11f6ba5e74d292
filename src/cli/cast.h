#pragma once

#include "inferry/signature.h"

namespace inferry::cli {

// Numbers in the type of an input, as frameworks take an array that NumPy made wider than that: any number
// becomes the nearest float32 or float64, and a whole number any integer that holds it. Throws if one does not fit.
// Other tensors come back as they are.
Tensor cast_input(const Tensor& tensor, const Port& port);

}  // namespace inferry::cli
