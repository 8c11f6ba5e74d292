#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/narrow.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

int nearest(double x) { return static_cast<int>(x + std::copysign(0.5, x)); }

// The largest number of which all the weights are whole multiples, but for the rounding of float32; or 0.
float step_of(const std::vector<float>& weights) {
  constexpr double kRounding = 4e-7;
  float peak = 0;
  for (const float weight : weights) {
    if (!std::isfinite(weight)) return 0;
    peak = std::max(peak, std::abs(weight));
  }
  if (!std::isnormal(peak)) return peak == 0 ? 1 : 0;
  for (int steps = 1; steps <= kLargestWholeWeight; ++steps) {
    const double per_step = steps / double{peak};
    const auto is_whole = [&](float weight) {
      return std::abs(weight * per_step - nearest(weight * per_step)) <= steps * kRounding;
    };
    if (std::ranges::all_of(weights, is_whole)) return peak / static_cast<float>(steps);
  }
  return 0;
}

}  // namespace

bool whole_matrix(const float* packed, int64_t depth, int64_t columns, float* out) {
  const int64_t words = words_for(Form::narrow, depth);
  std::vector<float> weights(2 * words);
  for (int64_t first = 0; first < columns; first += isa().panel_width) {
    const int64_t width = round_up(std::min(isa().panel_width, columns - first), isa().lanes);
    for (int64_t column = 0; column < width; ++column) {
      for (int64_t k = 0; k < depth; ++k) weights[k] = packed[first * depth + k * width + column];
      const float step = step_of(weights);
      if (!std::isnormal(step)) return false;
      const auto whole = [&, per_step = 1.0 / step](int64_t k) {
        return static_cast<int16_t>(nearest(weights[k] * per_step));
      };
      float* const place = out + first * stored_depth(Form::narrow, depth) + column;
      for (int64_t j = 0; j < words; ++j)
        std::memcpy(place + j * width, std::array{whole(j), whole(words + j)}.data(), sizeof(float));
      place[words * width] = step;
    }
  }
  correct_narrow_matrix(out, depth, columns);
  return true;
}

}  // namespace inferry::cpu
