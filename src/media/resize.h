#pragma once

#include "inferry/tensor.h"

namespace inferry::media {

// Each gives its library's result within one grey level. Pillow's filters widen as they shrink, and so antialias.
enum class ResizeFilter { opencv_nearest, opencv_linear, opencv_cubic, pillow_bilinear, pillow_bicubic };

// One axis is scaled to `scaled` pixels, of which `count` are kept, from `first`.
struct ResizeAxis {
  int64_t scaled = 0;
  int64_t first = 0;
  int64_t count = 0;
};

// Only the pixels that are kept are computed.
Tensor resize(const Tensor& picture, ResizeFilter filter, const ResizeAxis& rows, const ResizeAxis& columns);

}  // namespace inferry::media
