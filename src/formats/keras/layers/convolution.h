#pragma once

#include "formats/keras/rules.h"
#include "ops/window.h"

namespace inferry::keras {

// The window of a convolution or a pool over `rank` spatial axes, whose sizes are in the setting `sizes`.
Window read_window(LayerCall& n, Key sizes, int rank);

// The next weight, which is [window..., inputs, outputs] in the file, as the [outputs, inputs, window...] of Conv.
Value convolution_kernel(Builder& b, LayerCall& n, const Window& window, const Dim& inputs, const Dim& outputs);
// The next weight, or zeros if the layer has no bias.
Value bias_or_zeros(Builder& b, LayerCall& n, int64_t size);

}  // namespace inferry::keras
