#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "base/function_ref.h"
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
  // The input cell that the first tap of an output cell reads; it may lie in the padding.
  int64_t origin(int64_t cell) const { return cell * stride - before; }
  // How many of an output cell's taps come before input cell `limit`.
  int64_t taps_before(int64_t cell, int64_t limit) const {
    const int64_t room = limit - origin(cell);
    return room <= 0 ? 0 : std::min(size, dilation == 1 ? room : (room - 1) / dilation + 1);
  }
  bool operator==(const WindowAxis&) const = default;
};

// The geometry that convolutions and pools share.
struct Window {
  std::vector<WindowAxis> axes;
  Padding padding = Padding::given;
  WindowRounding rounding = WindowRounding::down;

  int rank() const { return static_cast<int>(axes.size()); }
  // Throws if a size, stride, dilation or padding is out of range. Padding may be negative only for a transposed
  // window.
  void check(bool transposed = false) const;
  // Throws if an attribute is out of range, or the window does not fit in the padded input.
  Dim output_size(int axis, const Dim& input) const;
  // The axis with the padding that an input of this size gets.
  WindowAxis resolve(int axis, int64_t input) const;
  bool operator==(const Window&) const = default;
};

// A window placed on one channels-last tensor. Cells, pixels and taps are counted in row-major order.
class PlacedWindow {
 public:
  // The window slides over the spatial axes of `image`, once for each spatial position of `cells`.
  PlacedWindow(const Window& window, const Shape& image, const Shape& cells)
      : PlacedWindow(window, image, cells, window.rank()) {}
  // The same for the first `rank` spatial axes alone.
  PlacedWindow(const Window& window, const Shape& image, const Shape& cells, int rank);

  int64_t pixel_count() const { return image_.count(); }
  int64_t cell_count() const { return cells_.count(); }
  // Calls visit(pixel, tap) for each of the cell's taps that falls inside the image.
  void for_each_tap(int64_t cell, FunctionRef<void(int64_t, int64_t)> visit) const;
  // How many of the cell's taps fall inside the image or its padding.
  double padded_tap_count(int64_t cell) const;

 private:
  std::array<WindowAxis, Shape::kMaxRank> axes_;
  Shape image_;
  Shape cells_;
};

// As "3x3 stride 2x2".
std::string to_string(const Window& window);

}  // namespace inferry
