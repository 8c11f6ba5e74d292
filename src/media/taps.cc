#include "media/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace inferry::media {
namespace {

using enum ResizeKernel;
using enum ResizeLibrary;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

// One library's kernel, along one axis. Source pixel i has its centre at i.
class Sampler {
 public:
  Sampler(ResizeFilter filter, int64_t size, int64_t scaled, bool enlarges)
      : library_(filter.library),
        kernel_(filter.kernel),
        size_(static_cast<double>(size)),
        scaled_(static_cast<double>(scaled)),
        // OpenCV inverts the ratio like this, and its rounding decides which pixel is nearest.
        step_(library_ == opencv ? 1 / (scaled_ / size_) : size_ / scaled_),
        stretch_(library_ == pillow && kernel_ != nearest ? std::max(step_, 1.0) : 1.0),
        // Unless both axes shrink, OpenCV's `area` is `linear` at other places.
        imitates_area_(library_ == opencv && kernel_ == area && enlarges) {
    if (imitates_area_) kernel_ = linear;
  }

  // How far from its centre an output reads.
  double reach() const {
    switch (kernel_) {
      case nearest: return 0.5;
      case linear: return stretch_;
      case cubic: return 2 * stretch_;
      case area: return (step_ + 1) / 2;
      default: return lobes() * stretch_;
    }
  }

  double centre_of(int64_t output) {
    const auto position = static_cast<double>(output);
    if (kernel_ == nearest) return std::floor(nearest_place(output));
    if (imitates_area_) {
      const double pixel = std::floor(position * step_);
      const double beyond = static_cast<float>(position + 1 - (pixel + 1) * (scaled_ / size_));
      return pixel + (beyond <= 0 ? 0 : beyond - std::floor(beyond));
    }
    if (library_ == tensorflow1_aligned) return scaled_ > 1 ? position * (size_ - 1) / (scaled_ - 1) : 0;
    const double centre = library_ == tensorflow1 ? position * step_ : (position + 0.5) * step_ - 0.5;
    if (library_ == opencv && kernel_ == cubic) return static_cast<float>(centre);
    // TensorFlow looks its cubic weights up in a table.
    constexpr double kTableSize = 1024;
    const bool tabulated = kernel_ == cubic && (library_ == tensorflow || library_ == tensorflow1);
    return tabulated ? std::nearbyint(centre * kTableSize) / kTableSize : centre;
  }

  double weight_at(double distance) const {
    const double x = std::fabs(distance) / stretch_;
    if (kernel_ == area) return std::clamp(reach() - x, 0.0, std::min(step_, 1.0));
    if (kernel_ == lanczos) return x < lobes() ? sinc(x) * sinc(x / lobes()) : 0;
    if (kernel_ != cubic) return std::max(1 - x, 0.0);
    const double a = library_ == pillow || library_ == tensorflow ? -0.5 : -0.75;
    if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
  }

  // If not, the weight of what lies beyond an edge is shared among the pixels inside.
  bool repeats_edges() const { return kernel_ == nearest || (library_ != pillow && library_ != tensorflow); }

 private:
  double lobes() const { return library_ == opencv ? 4 : 3; }

  // Where a place falls on the border of two pixels, each library's own arithmetic picks one.
  double nearest_place(int64_t output) {
    const auto position = static_cast<double>(output);
    if (library_ == opencv) return position * step_;
    if (library_ != pillow) {
      return static_cast<float>(library_ == tensorflow ? position + 0.5 : position) * static_cast<float>(step_);
    }
    if (output > kLongestSide) return (position + 0.5) * step_;
    for (; steps_added_ < output; ++steps_added_) running_place_ += step_;
    return running_place_;
  }

  ResizeLibrary library_;
  ResizeKernel kernel_;
  double size_;
  double scaled_;
  double step_;
  double stretch_;  // Pillow's kernels widen as they shrink, and so antialias.
  bool imitates_area_;
  int64_t steps_added_ = 0;
  double running_place_ = step_ / 2;
};

// Where a library's own rounding is not copied, the running sum is rounded, so that small errors do not add up.
void append_fixed(const std::vector<double>& weights, double total, ResizeFilter filter, std::vector<int32_t>& fixed) {
  double carried = 0;
  for (const double weight : weights) {
    const double exact = weight / total * (1 << weight_bits(filter)) + carried;
    const int32_t rounded = fixed.emplace_back(static_cast<int32_t>(exact + std::copysign(0.5, exact)));
    if (filter.library != pillow && !is_opencv_cubic(filter)) carried = exact - rounded;
  }
}

}  // namespace

void Taps::mirror(int64_t size) {
  std::ranges::reverse(weights);
  std::ranges::reverse(first);
  for (int64_t& position : first) position = size - width - position;
}

Taps make_taps(ResizeFilter filter, int64_t size, const ResizeAxis& axis, bool enlarges) {
  Sampler sampler({filter.library, axis.scaled == size ? nearest : filter.kernel}, size, axis.scaled, enlarges);
  const double reach = sampler.reach();
  const auto span = static_cast<int64_t>(std::ceil(2 * reach));

  Taps taps{.width = std::min(span, size)};
  std::vector<double> weights;
  for (int64_t output = axis.first; output < axis.first + axis.count; ++output) {
    const double centre = sampler.centre_of(output);
    const int64_t start = static_cast<int64_t>(std::floor(centre - reach)) + 1;
    const int64_t first = taps.first.emplace_back(std::clamp<int64_t>(start, 0, size - taps.width));
    weights.assign(static_cast<size_t>(taps.width), 0);
    double total = 0;
    for (int64_t source = start; source < start + span; ++source) {
      const int64_t inside = std::clamp<int64_t>(source, 0, size - 1);
      if (inside != source && !sampler.repeats_edges()) continue;
      const double weight = sampler.weight_at(static_cast<double>(source) - centre);
      weights[static_cast<size_t>(inside - first)] += weight;
      total += weight;
    }
    append_fixed(weights, total, filter, taps.weights);
  }
  return taps;
}

}  // namespace inferry::media
