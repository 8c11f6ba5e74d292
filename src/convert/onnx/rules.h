#pragma once

#include "convert/target.h"

namespace inferry::conversion {

// These come in a sweep of their own, since they look back at untranslated nodes.
std::vector<Rule> onnx_fusions();
Rule onnx_recurrent_rule();

Rule onnx_math_rule(int opset);
Rule onnx_movement_rule();
Rule onnx_layer_rule(int opset);

// Stands for an optional input that is left out.
inline Value omitted(const Site& s) { return s.typed({Type()}, {}, "").front(); }
inline bool is_omitted(const TargetOp& op) { return op.spelling.type.empty(); }

}  // namespace inferry::conversion
