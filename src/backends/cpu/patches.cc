#include "backends/cpu/patches.h"

#include <algorithm>

#include "backends/cpu/kernels/rows.h"

namespace inferry::cpu {

Patches::Patches(const Window& window, const Tensor& image, const Shape& cells, int64_t channels)
    : lines_(window, image.shape(), cells),
      image_(image.data<float>()),
      pixel_stride_(image.shape().back()),
      channels_(channels),
      depth_(channels),
      first_inner_(lines_.cells_inside(0).first),
      last_inner_(lines_.cells_inside(lines_.along.size - 1).second) {
  for (const WindowAxis& axis : window.axes) depth_ *= axis.size;
}

// What cells [first, last) of a line read from one line of the image.
void Patches::copy_line(const float* pixels, int64_t first, int64_t last, float* rows) const {
  const WindowAxis& along = lines_.along;
  const int64_t tap_stride = along.dilation * pixel_stride_;
  const auto copy_taps = [&](int64_t cell, int64_t cells, int64_t first_tap, int64_t last_tap) {
    const int64_t together = tap_stride == channels_ ? last_tap - first_tap : 1;
    for (int64_t tap = first_tap; tap < last_tap; tap += together) {
      copy_rows({pixels + (along.origin(cell) * pixel_stride_ + tap * tap_stride), along.stride * pixel_stride_,
                 rows + (cell - first) * depth_ + tap * channels_, depth_, cells, together * channels_});
    }
  };
  for (int64_t cell = first; cell < last;) {
    if (cell >= first_inner_ && cell < last_inner_) {
      const int64_t cells = std::min(last, last_inner_) - cell;
      copy_taps(cell, cells, 0, along.size);
      cell += cells;
    } else {
      std::fill_n(rows + (cell - first) * depth_, along.size * channels_, 0.0F);
      copy_taps(cell, 1, along.taps_before(cell, 0), along.taps_before(cell, lines_.image_width));
      ++cell;
    }
  }
}

void Patches::copy(int64_t first_cell, int64_t count, int64_t first_channel, float* rows) const {
  int64_t line = first_cell / lines_.cell_width;
  for (int64_t first = first_cell % lines_.cell_width; count > 0; first = 0, ++line) {
    const int64_t cells = std::min(count, lines_.cell_width - first);
    int64_t filled = 0;  // Lines of padding are not visited, and leave gaps to fill with zeros.
    const auto pad_to = [&](int64_t end) {
      constexpr float kZero = 0;
      if (end > filled) repeat_each({&kZero, 0, rows + filled, depth_, cells, end - filled});
    };
    lines_.for_each_read(line, [&](int64_t image_line, int64_t tap) {
      pad_to(tap * channels_);
      copy_line(image_ + image_line * lines_.image_width * pixel_stride_ + first_channel, first, first + cells,
                rows + tap * channels_);
      filled = (tap + lines_.along.size) * channels_;
    });
    pad_to(depth_);
    rows += cells * depth_;
    count -= cells;
  }
}

}  // namespace inferry::cpu
