#pragma once

#include "ops/window.h"

namespace inferry::cpu {

// A window on a channels-last tensor, seen line by line. A line runs along the last spatial axis; lines are numbered
// through the other axes and the batch. So kernels handle one axis, whatever the rank.
class WindowLines {
 public:
  WindowLines(const Window& window, const Shape& image, const Shape& cells)
      : along(window.resolve(window.rank() - 1, image[window.rank()])),
        image_width(image[window.rank()]),
        cell_width(cells[window.rank()]),
        cell_lines(cells.count(0, window.rank())),
        across_(window, image, cells, window.rank() - 1),
        image_lines_per_item_(across_.pixel_count()),
        cell_lines_per_item_(across_.cell_count()) {}

  // Calls visit(image line, first tap) for each line of the image that a line of cells reads.
  template <class Visit>
  void for_each_read(int64_t cell_line, Visit visit) const {
    const int64_t first = cell_line / cell_lines_per_item_ * image_lines_per_item_;
    across_.for_each_tap(cell_line % cell_lines_per_item_, [&](int64_t line, int64_t tap) {
      visit(first + line, static_cast<int64_t>(static_cast<uint64_t>(tap) * static_cast<uint64_t>(along.size)));
    });
  }
  // How many lines of the image or its padding a line of cells reads.
  double padded_reads(int64_t cell_line) const { return across_.padded_tap_count(cell_line % cell_lines_per_item_); }

  // The cells [first, last) of a line whose tap `tap` falls inside the image.
  std::pair<int64_t, int64_t> cells_inside(int64_t tap) const {
    const auto cells_before = [&](int64_t limit) {
      const int64_t room = limit + along.before - tap * along.dilation;
      return room <= 0 ? 0 : std::min(cell_width, (room - 1) / along.stride + 1);
    };
    return {cells_before(0), cells_before(image_width)};
  }

  WindowAxis along;
  int64_t image_width;
  int64_t cell_width;
  int64_t cell_lines;

 private:
  PlacedWindow across_;
  int64_t image_lines_per_item_;
  int64_t cell_lines_per_item_;
};

}  // namespace inferry::cpu
