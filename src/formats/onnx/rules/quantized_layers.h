#pragma once

#include "formats/onnx/rules.h"

namespace inferry::onnx {

// The ops that ONNX Runtime's quantisers write in its own domain.
Rules quantized_layer_rules();

}  // namespace inferry::onnx
