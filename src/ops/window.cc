#include "ops/window.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"

namespace inferry {
namespace {

std::string joined(const Window& window, int64_t WindowAxis::* field) {
  std::string text;
  for (const WindowAxis& axis : window.axes) text += fmt::format("{}{}", text.empty() ? "" : "x", axis.*field);
  return text;
}

}  // namespace

void Window::check(bool transposed) const {
  const auto require = [](std::string_view what, int64_t value, int64_t lowest) {
    if (value < lowest || value > INT32_MAX) {
      throw invalid("the window's {} is {}, which is outside [{}, {}]", what, value, lowest, INT32_MAX);
    }
  };
  if (axes.empty()) throw invalid("the window has no axes");
  for (const WindowAxis& axis : axes) {
    require("size", axis.size, 1);
    require("stride", axis.stride, 1);
    require("dilation", axis.dilation, 1);
    require("extent", axis.extent(), 1);
    require("padding", axis.before, transposed ? -INT32_MAX : 0);
    require("padding", axis.after, transposed ? -INT32_MAX : 0);
  }
}

Dim Window::output_size(int axis, const Dim& input) const {
  check();
  const WindowAxis& along = axes[axis];
  if (padding != Padding::given) return ceil_div(input, along.stride);
  const Dim room = input + (along.before + along.after - along.extent());
  const Dim count =
      (rounding == WindowRounding::down ? floor_div(room, along.stride) : ceil_div(room, along.stride)) + 1;
  if (count.fixed().value_or(1) < 1) {
    throw invalid("a window of {} cells does not fit in spatial axis {}, which has {} and {} of padding",
                  along.extent(), axis, to_string(input), along.before + along.after)
        .with_remedy("Give the model a larger input.");
  }
  // The last window can only start beyond the input if a stride can step over what is left of it.
  const bool may_overshoot = rounding == WindowRounding::up_inside && along.after + along.stride > along.extent();
  return may_overshoot ? min(count, ceil_div(input + along.before, along.stride)) : count;
}

WindowAxis Window::resolve(int axis, int64_t input) const {
  WindowAxis along = axes[axis];
  if (padding == Padding::given) return along;
  const int64_t last_stretch = input == 0 ? along.stride : (input - 1) % along.stride + 1;
  const int64_t total = std::max<int64_t>(along.extent() - last_stretch, 0);
  along.before = padding == Padding::same_upper ? total / 2 : total - total / 2;
  along.after = total - along.before;
  return along;
}

PlacedWindow::PlacedWindow(const Window& window, const Shape& image, const Shape& cells, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    axes_[axis] = window.resolve(axis, image[axis + 1]);
    image_.push_back(image[axis + 1]);
    cells_.push_back(cells[axis + 1]);
  }
}

void PlacedWindow::for_each_tap(int64_t cell, FunctionRef<void(int64_t, int64_t)> visit) const {
  const int rank = cells_.rank();
  Shape origins = index_at(cell, cells_, rank);
  Shape firsts;
  Shape counts;
  for (int axis = 0; axis < rank; ++axis) {
    const WindowAxis& along = axes_[axis];
    firsts.push_back(along.taps_before(origins[axis], 0));
    counts.push_back(along.taps_before(origins[axis], image_[axis]) - firsts[axis]);
    origins[axis] = along.origin(origins[axis]);
    if (counts[axis] == 0) return;
  }
  Shape index = Shape::filled(rank, 0);
  do {
    int64_t pixel = 0;
    uint64_t tap = 0;  // A pool's window may have more taps than an int64 counts; a pool does not use their numbers.
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t step = firsts[axis] + index[axis];
      pixel = pixel * image_[axis] + origins[axis] + step * axes_[axis].dilation;
      tap = tap * axes_[axis].size + step;
    }
    visit(pixel, static_cast<int64_t>(tap));
  } while (next_index(index, counts));
}

double PlacedWindow::padded_tap_count(int64_t cell) const {
  const Shape index = index_at(cell, cells_, cells_.rank());
  double count = 1;
  for (int axis = 0; axis < cells_.rank(); ++axis) {
    const WindowAxis& along = axes_[axis];
    count *= static_cast<double>(along.taps_before(index[axis], image_[axis] + along.after));
  }
  return count;
}

std::string to_string(const Window& window) {
  std::string text = joined(window, &WindowAxis::size);
  for (const auto& [label, field] : {std::pair("stride", &WindowAxis::stride), {"dilation", &WindowAxis::dilation}}) {
    if (std::ranges::count(window.axes, 1, field) < window.rank()) {
      text += fmt::format(" {} {}", label, joined(window, field));
    }
  }
  return text;
}

}  // namespace inferry
