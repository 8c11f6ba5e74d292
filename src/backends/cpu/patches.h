#pragma once

#include "backends/cpu/window_lines.h"
#include "inferry/tensor.h"

namespace inferry::cpu {

// Copies what output cells read into the rows of a matrix, by tap and then channel, which makes a convolution a
// product. Callers copy a few rows at a time, so the matrix never leaves the cache.
class Patches {
 public:
  // A row holds `channels` of the image's channels.
  Patches(const Window& window, const Tensor& image, const Shape& cells, int64_t channels);

  int64_t depth() const { return depth_; }
  // Cells are numbered through the whole batch.
  void copy(int64_t first_cell, int64_t count, int64_t first_channel, float* rows) const;

 private:
  void copy_line(const float* pixels, int64_t first, int64_t last, float* rows) const;

  WindowLines lines_;
  const float* image_;
  int64_t pixel_stride_;
  int64_t channels_;
  int64_t depth_;
  // The cells of a line that have every tap inside the image.
  int64_t first_inner_;
  int64_t last_inner_;
};

}  // namespace inferry::cpu
