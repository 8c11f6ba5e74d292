#pragma once

#include "convert/target.h"

namespace inferry::conversion {

// These come in sweeps of their own, since they look back at untranslated nodes.
Values fuse_openvino_clamp(const Patch& p);
Rule openvino_recurrent_rule();

Rule openvino_math_rule();
Rule openvino_movement_rule();
Rule openvino_layer_rule();

}  // namespace inferry::conversion
