#include "media/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace inferry::media {
namespace {

// For each output position, the weights of `width` source pixels in a row.
struct Taps {
  int64_t width = 0;
  std::vector<int64_t> first;
  std::vector<float> weights;

  int64_t outputs() const { return std::ssize(first); }
  const float* weights_of(int64_t output) const { return weights.data() + output * width; }
  // One more than the last source position that is read.
  int64_t end() const { return first.back() + width; }
};

bool is_pillow(ResizeFilter filter) {
  return filter == ResizeFilter::pillow_bilinear || filter == ResizeFilter::pillow_bicubic;
}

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

Taps make_taps(ResizeFilter filter, int64_t size, const ResizeAxis& axis) {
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
    for (const double weight : weights) taps.weights.push_back(static_cast<float>(weight / total));
  }
  return taps;
}

// Sums `count` weighted rows that lie `stride` apart.
void blend_rows(const uint8_t* __restrict rows, int64_t stride, const float* weights, int64_t count, int64_t length,
                float* __restrict sums) {
  for (int64_t i = 0; i < length; ++i) sums[i] = weights[0] * static_cast<float>(rows[i]);
  for (int64_t row = 1; row < count; ++row) {
    const float weight = weights[row];
    for (int64_t i = 0; i < length; ++i) sums[i] += weight * static_cast<float>(rows[row * stride + i]);
  }
}

// Resamples one row, which starts at the first pixel that the taps read. Colour pixels are handled as vectors of four,
// so both rows need one spare element.
void blend_columns(const float* row, const Taps& taps, int64_t channels, float* sums) {
  using Pixel = float __attribute__((vector_size(16)));
  for (int64_t x = 0; x < taps.outputs(); ++x) {
    const float* const weights = taps.weights_of(x);
    const float* const source = row + (taps.first[x] - taps.first[0]) * channels;
    if (channels == 1) {
      float sum = 0;
      for (int64_t tap = 0; tap < taps.width; ++tap) sum += weights[tap] * source[tap];
      sums[x] = sum;
    } else {
      Pixel sum{};
      for (int64_t tap = 0; tap < taps.width; ++tap) {
        Pixel pixel;
        std::memcpy(&pixel, source + 3 * tap, sizeof(pixel));
        sum += weights[tap] * pixel;
      }
      std::memcpy(sums + 3 * x, &sum, sizeof(sum));
    }
  }
}

void round_to_levels(const float* __restrict sums, int64_t length, uint8_t* __restrict levels) {
  for (int64_t i = 0; i < length; ++i) {
    // Truncating after adding a half is wrong only below zero, where the result is clamped anyway.
    const auto level = static_cast<int16_t>(sums[i] + 0.5F);  // NOLINT(bugprone-incorrect-roundings)
    levels[i] = static_cast<uint8_t>(std::clamp<int16_t>(level, 0, 255));
  }
}

}  // namespace

Tensor resize(const Tensor& picture, ResizeFilter filter, const ResizeAxis& rows, const ResizeAxis& columns) {
  const int64_t channels = picture.dim(2);
  const auto unchanged = [](const ResizeAxis& axis, int64_t size) { return axis.scaled == size && axis.count == size; };
  if (unchanged(rows, picture.dim(0)) && unchanged(columns, picture.dim(1))) return picture;

  Tensor result(ElementType::u8, {rows.count, columns.count, channels});
  const Taps down = make_taps(filter, picture.dim(0), rows);
  const Taps across = make_taps(filter, picture.dim(1), columns);
  const int64_t stride = picture.dim(1) * channels;
  const uint8_t* const source = picture.data<uint8_t>() + across.first[0] * channels;
  const int64_t source_length = (across.end() - across.first[0]) * channels;
  const int64_t length = columns.count * channels;
  std::vector<float> source_row(static_cast<size_t>(source_length) + 1);
  std::vector<float> sums(static_cast<size_t>(length) + 1);
  auto* const target = result.data<uint8_t>();

  // Pillow rounds and clips between its passes, so their order matters. This is its rule since version 13.
  const int64_t rows_lost = picture.dim(0) - rows.scaled;
  if (!is_pillow(filter) || rows_lost > std::max<int64_t>(2 * (picture.dim(1) - columns.scaled), 0)) {
    std::vector<uint8_t> levels(static_cast<size_t>(source_length));
    for (int64_t y = 0; y < rows.count; ++y) {
      blend_rows(source + down.first[y] * stride, stride, down.weights_of(y), down.width, source_length,
                 source_row.data());
      if (is_pillow(filter)) {
        round_to_levels(source_row.data(), source_length, levels.data());
        std::ranges::copy(levels, source_row.begin());
      }
      blend_columns(source_row.data(), across, channels, sums.data());
      round_to_levels(sums.data(), length, target + y * length);
    }
    return result;
  }

  Tensor narrowed(ElementType::u8, {down.end() - down.first[0], length});
  auto* const middle = narrowed.data<uint8_t>();
  for (int64_t y = 0; y < narrowed.dim(0); ++y) {
    std::copy_n(source + (down.first[0] + y) * stride, source_length, source_row.data());
    blend_columns(source_row.data(), across, channels, sums.data());
    round_to_levels(sums.data(), length, middle + y * length);
  }
  for (int64_t y = 0; y < rows.count; ++y) {
    blend_rows(middle + (down.first[y] - down.first[0]) * length, length, down.weights_of(y), down.width, length,
               sums.data());
    round_to_levels(sums.data(), length, target + y * length);
  }
  return result;
}

}  // namespace inferry::media
