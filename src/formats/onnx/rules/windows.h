#pragma once

#include "formats/onnx/node.h"
#include "ops/window.h"

namespace inferry::onnx {

// An attribute with `count` numbers, which are all `fallback` if it is absent. Each is from `least` to 2^31 - 1.
Integers per_axis(OnnxNode& n, std::string_view name, size_t count, int64_t fallback, int64_t least);

// A window of these sizes, with the node's strides, dilations, pads and auto_pad.
Window read_window(OnnxNode& n, const Integers& sizes);
// The same for the window that the weights of a convolution of x have.
Window convolution_window(Builder& b, OnnxNode& n, Value x, Value weights);

// The node's channels-first convolution. The bias may be absent.
Value convolve(Builder& b, OnnxNode& n, Value x, Value weights, Value bias);
// The node's channels-first average pool.
Value average_pool_of(Builder& b, OnnxNode& n, Value x);

}  // namespace inferry::onnx
