#pragma once

#include "formats/mxnet/node.h"
#include "ops/window.h"

namespace inferry::mxnet {

// From `kernel`, `stride`, `dilate` and `pad`.
inline Window read_window(MxNode& n) {
  const int rank = static_cast<int>(n.integers("kernel").size());
  const Integers sizes = n.per_axis("kernel", rank);
  const Integers strides = n.per_axis("stride", rank, 1);
  const Integers dilations = n.per_axis("dilate", rank, 1);
  const Integers pads = n.per_axis("pad", rank, 0);
  Window window;
  for (int axis = 0; axis < rank; ++axis) {
    window.axes.push_back({sizes[axis], strides[axis], dilations[axis], pads[axis], pads[axis]});
  }
  window.check();
  return window;
}

}  // namespace inferry::mxnet
