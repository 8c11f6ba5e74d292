#pragma once

#include "graph/builder.h"
#include "ops/conv.h"

namespace inferry {

// The input cell on one axis that each tap reads for each of `outputs` cells, padding included: int64
// [taps on each axis..., outputs on each axis...], with size 1 wherever it does not vary.
Value tapped_cells(Builder& b, const Window& window, int axis, Value outputs);

// A convolution of [batch, channels, height, width] whose taps are moved, and read between cells.
struct DeformableConv {
  Conv conv;  // Its padding must be given.
  int64_t offset_groups = 1;
  // A tap below 0 or from the input's size on reads 0, and one past the last cell reads that cell. Otherwise the
  // input fades into the zeros around it.
  bool hard_border = false;
};

// `offsets` is [batch, offset groups * taps * 2, output height, output width], with y before x. `mask`, which may be
// absent, has one factor for each of those pairs.
Value deformable_conv(Builder& b, const DeformableConv& op, Value x, Value offsets, Value mask, Value weights,
                      Value bias);

}  // namespace inferry
