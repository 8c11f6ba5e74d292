#pragma once

#include "ops/compose.h"
#include "ops/movement.h"
#include "ops/window.h"

namespace inferry {

// Padding, and moving blocks and windows of a tensor's cells, composed from common ops.

// How much is added before and after some axes, as int64 scalars. A negative amount crops.
struct Margins {
  std::vector<int> axes;
  Values before;
  Values after;
};
// The fill is zero by default.
Value padded(Builder& b, Value x, const Margins& margins, Value fill = {}, PadMode mode = PadMode::constant);

// A block has one side for each axis from 1 on. Its cells go to the front of the batch axis, or come from there.
Value blocks_to_batch(Builder& b, Value x, const std::vector<int64_t>& block);
Value batch_to_blocks(Builder& b, Value x, const std::vector<int64_t>& block);

// [batch, cells..., taps, channels]: what each window sees of a channels-last x, with `fill` for `same` padding.
Value patches(Builder& b, Value x, const Window& window, Value fill);
// [batch, channels * taps, cells] gives [batch, channels, sizes...]: each tap is added where the window has it.
Value columns_to_image(Builder& b, Value x, const Window& window, Value sizes);

}  // namespace inferry
