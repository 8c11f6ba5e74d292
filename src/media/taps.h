#pragma once

#include <cstdint>
#include <vector>

#include "media/resize.h"

namespace inferry::media {

// A filter along one axis: for each output position, the fixed-point weights of `width` neighbouring source pixels.
struct Taps {
  int64_t width = 0;
  std::vector<int64_t> first;
  std::vector<int32_t> weights;

  const int32_t* weights_of(int64_t output) const { return weights.data() + output * width; }
  // How many source positions are read, from first[0].
  int64_t extent() const { return first.back() + width - first.front(); }
};

// `size` is the source's, and `bits` is the number of fraction bits in a weight.
Taps make_taps(ResizeFilter filter, int64_t size, const ResizeAxis& axis, int bits);

inline bool is_pillow(ResizeFilter filter) {
  return filter == ResizeFilter::pillow_bilinear || filter == ResizeFilter::pillow_bicubic;
}

}  // namespace inferry::media
