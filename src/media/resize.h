#pragma once

#include "base/function_ref.h"
#include "media/image.h"

namespace inferry::media {

// Libraries differ in where they sample, how they treat edges and whether they antialias. `tensorflow1` samples from
// the corner of the first pixel, and `tensorflow1_aligned` lines up the centres of the first and the last.
enum class ResizeLibrary { opencv, pillow, tensorflow, tensorflow1, tensorflow1_aligned };
enum class ResizeKernel { nearest, linear, cubic, area, lanczos };

// Each gives its library's result within one grey level.
struct ResizeFilter {
  ResizeLibrary library = ResizeLibrary::pillow;
  ResizeKernel kernel = ResizeKernel::linear;
};

// One axis of the upright picture is scaled to `scaled` pixels, of which `count` are kept, from `first`.
struct ResizeAxis {
  int64_t scaled = 0;
  int64_t first = 0;
  int64_t count = 0;
};

inline constexpr int kFineBits = 5;

struct Resizing {
  ResizeFilter filter;
  ResizeAxis rows;
  ResizeAxis columns;
  // Samples keep kFineBits of fraction and are not clipped, as in TensorFlow. Only for its filters.
  bool fine = false;
};

// A row or a column of the result, in either direction. A pixel's channels lie together.
struct ResizedLine {
  const int32_t* samples = nullptr;
  int64_t pixels = 0;
  // The first pixel's place among those that are kept, and the step to the next.
  int64_t row = 0;
  int64_t column = 0;
  int64_t row_step = 0;
  int64_t column_step = 0;
};

// Hands over each line while it is still in the cache. Only the pixels that are kept are computed, and the picture is
// never turned: its orientation only decides where the lines belong.
void resize(const Picture& picture, const Resizing& resizing, FunctionRef<void(const ResizedLine&)> take);

// The result as upright pixels. Not for a `fine` resize.
Tensor resize(const Picture& picture, const Resizing& resizing);

}  // namespace inferry::media
