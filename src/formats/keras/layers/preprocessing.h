#pragma once

#include "formats/keras/rules.h"
#include "ops/resize.h"

namespace inferry::keras {

// TensorFlow 2's resize, by the method that the layer names.
Resize read_resize(LayerCall& n, std::vector<int> axes, const char* usual_method);

}  // namespace inferry::keras
