#include "media/taps.h"

#include <algorithm>
#include <cmath>

namespace inferry::media {
namespace {

bool is_cubic(ResizeFilter filter) {
  return filter == ResizeFilter::opencv_cubic || filter == ResizeFilter::pillow_bicubic;
}

double weight_at(ResizeFilter filter, double distance) {
  const double x = std::fabs(distance);
  if (!is_cubic(filter)) return std::max(1 - x, 0.0);
  const double a = is_pillow(filter) ? -0.5 : -0.75;
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

}  // namespace

Taps make_taps(ResizeFilter filter, int64_t size, const ResizeAxis& axis, int bits) {
  // OpenCV inverts the ratio like this, and its rounding decides which pixel is nearest.
  const double step = 1 / (static_cast<double>(axis.scaled) / static_cast<double>(size));
  const double stretch = is_pillow(filter) ? std::max(step, 1.0) : 1.0;
  const double reach = (is_cubic(filter) ? 2 : 1) * stretch;
  const auto span = filter == ResizeFilter::opencv_nearest ? 1 : static_cast<int64_t>(std::ceil(2 * reach));

  Taps taps{.width = std::min(span, size)};
  std::vector<double> weights;
  for (int64_t output = axis.first; output < axis.first + axis.count; ++output) {
    const auto position = static_cast<double>(output);
    const double centre =
        filter == ResizeFilter::opencv_nearest ? std::floor(position * step) : (position + 0.5) * step - 0.5;
    const int64_t start = static_cast<int64_t>(std::floor(centre - reach)) + 1;
    const int64_t first = taps.first.emplace_back(std::clamp<int64_t>(start, 0, size - taps.width));
    weights.assign(static_cast<size_t>(taps.width), 0);
    double total = 0;
    for (int64_t source = start; source < start + span; ++source) {
      // Beyond the edge OpenCV repeats the last pixel, and Pillow shares the weight among those inside.
      const int64_t inside = std::clamp<int64_t>(source, 0, size - 1);
      if (inside != source && is_pillow(filter)) continue;
      const double weight = weight_at(filter, (static_cast<double>(source) - centre) / stretch);
      weights[static_cast<size_t>(inside - first)] += weight;
      total += weight;
    }
    for (const double weight : weights)
      taps.weights.push_back(static_cast<int32_t>(std::lround(weight / total * (1 << bits))));
  }
  return taps;
}

}  // namespace inferry::media
