#pragma once

#include "formats/keras/model.h"

namespace inferry::keras {

// Until TensorFlow 2.4, an op on Keras tensors was saved as a TensorFlowOpLayer with a graph node in it. This gives its
// calls the node's inputs as their arguments, and makes the node's attributes its settings.
void unpack_raw_op(Layer& layer);

}  // namespace inferry::keras
