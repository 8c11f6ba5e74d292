#pragma once

#include "graph/builder.h"

namespace inferry::onnx {

// Arithmetic on the whole numbers that stand for a quantised tensor.

// Rounds x, which is in units of the scale, and stores it as the zero point's type.
Value to_codes(Builder& b, Value x, Value zero_point);
// The codes less their zero point, which may be absent, as float32.
Value centred(Builder& b, Value codes, Value zero_point);
// The uint8 codes of x's own range, their scale and their zero point.
Values dynamic_codes(Builder& b, Value x);
// The exact int32 product of two matrices of small whole numbers, on the float32 kernels where they can give it.
Value exact_product(Builder& b, Value x, Value y);

}  // namespace inferry::onnx
