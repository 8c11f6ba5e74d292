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

  int64_t count() const { return std::ssize(first); }
  const int32_t* weights_of(int64_t output) const { return weights.data() + output * width; }
  // How many source positions are read, from first[0].
  int64_t extent() const { return first.back() + width - first.front(); }
  // Makes these the taps that give the mirrored result from the mirrored source.
  void mirror(int64_t size);
};

// Pillow's filters are computed in Pillow's own fixed point, and this one in that of the OpenCV in MXNet, so they
// nearly always give the very same levels. The others are computed finely.
constexpr bool is_opencv_cubic(ResizeFilter filter) {
  return filter.library == ResizeLibrary::opencv && filter.kernel == ResizeKernel::cubic;
}

// The number of fraction bits in a weight.
constexpr int weight_bits(ResizeFilter filter) {
  if (is_opencv_cubic(filter)) return 11;
  return filter.library == ResizeLibrary::pillow ? 22 : 16;
}

// `size` is the source's. `enlarges` tells whether either axis of the picture grows.
Taps make_taps(ResizeFilter filter, int64_t size, const ResizeAxis& axis, bool enlarges);

}  // namespace inferry::media
