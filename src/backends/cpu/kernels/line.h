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

// One line of a convolution that reads its pixels where they lie, which suits groups of few channels.
struct ConvLine {
  std::span<const InputLine> inputs;
  WindowAxis along;
  int64_t width;         // Of the input.
  int64_t cells;         // Of the output.
  int64_t channels;      // Of the input. A lanewise convolution computes just as many.
  int64_t all_channels;  // Of the weights and the output.
  int64_t group_inputs;
  int64_t group_outputs;
  int64_t taps;
  bool is_lanewise;      // As PackedConv has it. Any other needs has_line_tiling().
  const float* weights;  // [tap, input of the group, output] if lanewise, and otherwise packed.
  const float* zeros;    // One pixel of them.
  const float** table;   // Room for line_table_size() pointers.
  float* out;
  Finish finish;  // It has a bias.
};

// Whether neighbouring outputs share their loads along this axis.
bool has_line_tiling(const WindowAxis& along);
int64_t line_table_size(int64_t taps);
void convolve_line(const ConvLine& line);

}  // namespace inferry::cpu
