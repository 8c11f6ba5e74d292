#pragma once

#include <vector>

#include "graph/dim.h"

namespace inferry {

enum class Padding : uint8_t {
  given,       // `before` and `after`.
  same_upper,  // Whatever makes the output ceil(input / stride) long, with an odd cell at the end.
  same_lower,  // The same, with an odd cell at the start.
};

// How the number of windows is rounded when the padded input does not end on a stride.
enum class WindowRounding : uint8_t {
  down,
  up,
  up_inside,  // Up, unless the last window would then start beyond the input.
};

// One spatial axis of a sliding window. Output cell i reads input cells i * stride - before + tap * dilation.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;
};

// The geometry that convolutions and pools share.
struct Window {
  std::vector<WindowAxis> axes;
  Padding padding = Padding::given;
  WindowRounding rounding = WindowRounding::down;

  int rank() const { return static_cast<int>(axes.size()); }
  // Throws if an attribute is out of range, or the window does not fit in the padded input.
  Dim output_size(int axis, const Dim& input) const;
  // The axis with the padding that an input of this size gets.
  WindowAxis resolve(int axis, int64_t input) const;
  bool operator==(const Window&) const = default;
};

// As "3x3 stride 2x2".
std::string to_string(const Window& window);

}  // namespace inferry
