#pragma once

#include <span>

#include "backends/cpu/kernels/finish.h"
#include "ops/window.h"

namespace inferry::cpu {

// A line of pixels, along the last spatial axis, that a line of outputs reads.
struct InputLine {
  const float* pixels;
  int64_t first_tap;  // The number of the tap that the window's first column has on this line.
};

// One line of a convolution in which each channel has its own filter.
struct DepthwiseLine {
  std::span<const InputLine> inputs;
  WindowAxis along;
  int64_t width;         // Of the input.
  int64_t cells;         // Of the output.
  int64_t channels;      // Of the input, and so the ones to compute.
  int64_t all_channels;  // Of the weights and the output, which may have more.
  const float* weights;  // [tap, channel]
  const float* zeros;    // One pixel of them.
  const float** table;   // Room for depthwise_table_size() pointers.
  float* out;
  Finish finish;  // It has a bias.
};

int64_t depthwise_table_size(int64_t taps);
void depthwise_line(const DepthwiseLine& line);

}  // namespace inferry::cpu
