#include "media/resize.h"

#include <algorithm>
#include <vector>

#include "media/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/resize.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace inferry::media::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Turns a fixed-point sum into a sample: rounds off `shift` bits, and clamps.
struct Rounding {
  int shift = 0;
  int32_t least = 0;
  int32_t most = 255;

  template <class D>
  HWY_INLINE hn::Vec<D> operator()(D d, hn::Vec<D> sum) const {
    const auto rounded = hn::ShiftRightSame(hn::Add(sum, hn::Set(d, (1 << shift) / 2)), shift);
    return hn::Min(hn::Max(rounded, hn::Set(d, least)), hn::Set(d, most));
  }
};

// Calls `step(d, at)` on whole vectors, then on single lanes.
template <class Step>
HWY_INLINE void for_each_vector(int64_t length, Step step) {
  const hn::ScalableTag<int32_t> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t at = 0;
  for (; at + lanes <= length; at += lanes) step(d, at);
  for (; at < length; ++at) step(hn::CappedTag<int32_t, 1>(), at);
}

template <class D>
HWY_INLINE hn::Vec<D> load_levels(D d, const uint8_t* levels) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, D>(), levels));
}

void widen(const uint8_t* levels, int64_t length, int32_t* samples) {
  for_each_vector(length,
                  [&](auto d, int64_t at) HWY_ATTR { hn::StoreU(load_levels(d, levels + at), d, samples + at); });
}

void narrow(const int32_t* samples, int64_t length, uint8_t* levels) {
  for_each_vector(length, [&](auto d, int64_t at) HWY_ATTR {
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    hn::StoreU(hn::DemoteTo(bytes, hn::LoadU(d, samples + at)), bytes, levels + at);
  });
}

// Makes output row `y` from `rows`, which lie `stride` apart and start at the first row that the taps read.
void blend_rows(const uint8_t* rows, int64_t stride, int64_t length, const Taps& taps, int64_t y, Rounding round,
                int32_t* samples) {
  const uint8_t* const first = rows + (taps.first[y] - taps.first[0]) * stride;
  const int32_t* const weights = taps.weights_of(y);
  const int64_t width = taps.width;
  for_each_vector(length, [=](auto d, int64_t at) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (int64_t tap = 0; tap < width; ++tap) {
      sum = hn::Add(sum, hn::Mul(hn::Set(d, weights[tap]), load_levels(d, first + tap * stride + at)));
    }
    hn::StoreU(round(d, sum), d, samples + at);
  });
}

// Resamples one row, which starts at the first pixel that the taps read. A pixel is handled as a vector of four, so
// both rows need that many spare elements.
void blend_columns(const int32_t* row, int64_t channels, const Taps& taps, Rounding round, int32_t* samples) {
  const hn::CappedTag<int32_t, 4> d;
  const int64_t width = taps.width;
  const int32_t* weights = taps.weights.data();
  const int64_t origin = taps.first[0];
  for (const int64_t first : taps.first) {
    for (int64_t channel = 0; channel < channels; channel += static_cast<int64_t>(hn::Lanes(d))) {
      const int32_t* const source = row + (first - origin) * channels + channel;
      auto sum = hn::Zero(d);
      for (int64_t tap = 0; tap < width; ++tap) {
        sum = hn::Add(sum, hn::Mul(hn::Set(d, weights[tap]), hn::LoadU(d, source + tap * channels)));
      }
      hn::StoreU(round(d, sum), d, samples + channel);
    }
    weights += width;
    samples += channels;
  }
}

void resample(const Tensor& picture, ResizeFilter filter, const ResizeAxis& rows, const ResizeAxis& columns,
              Tensor& result) {
  // Pillow has 22-bit weights, and rounds and clips to whole levels between its passes. OpenCV does neither, so some
  // of the bits go to the samples in between.
  const bool pillow = is_pillow(filter);
  const int weight_bits = pillow ? 22 : 16;
  const int sample_bits = pillow ? 0 : 5;
  const Rounding between = pillow ? Rounding{weight_bits} : Rounding{weight_bits - sample_bits, INT16_MIN, INT16_MAX};
  const Rounding last{weight_bits + sample_bits};
  const Taps down = make_taps(filter, picture.dim(0), rows, weight_bits);
  const Taps across = make_taps(filter, picture.dim(1), columns, weight_bits);

  const int64_t channels = picture.dim(2);
  const int64_t stride = picture.dim(1) * channels;
  const uint8_t* const source = picture.data<uint8_t>() + down.first[0] * stride + across.first[0] * channels;
  const int64_t source_length = across.extent() * channels;
  const int64_t length = columns.count * channels;
  std::vector<int32_t> source_row(static_cast<size_t>(source_length) + 4);
  std::vector<int32_t> row(static_cast<size_t>(length) + 4);
  auto* const target = result.data<uint8_t>();

  // Rounding makes the order of Pillow's passes matter. This is its rule since version 13.
  if (!pillow || picture.dim(0) - rows.scaled > std::max<int64_t>(2 * (picture.dim(1) - columns.scaled), 0)) {
    for (int64_t y = 0; y < rows.count; ++y) {
      blend_rows(source, stride, source_length, down, y, between, source_row.data());
      blend_columns(source_row.data(), channels, across, last, row.data());
      narrow(row.data(), length, target + y * length);
    }
    return;
  }
  Tensor narrowed(ElementType::u8, {down.extent(), length});
  auto* const middle = narrowed.data<uint8_t>();
  for (int64_t y = 0; y < down.extent(); ++y) {
    widen(source + y * stride, source_length, source_row.data());
    blend_columns(source_row.data(), channels, across, between, row.data());
    narrow(row.data(), length, middle + y * length);
  }
  for (int64_t y = 0; y < rows.count; ++y) {
    blend_rows(middle, length, length, down, y, last, row.data());
    narrow(row.data(), length, target + y * length);
  }
}

}  // namespace inferry::media::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::media {

HWY_EXPORT(resample);

Tensor resize(const Tensor& picture, ResizeFilter filter, const ResizeAxis& rows, const ResizeAxis& columns) {
  const auto unchanged = [](const ResizeAxis& axis, int64_t size) { return axis.scaled == size && axis.count == size; };
  if (unchanged(rows, picture.dim(0)) && unchanged(columns, picture.dim(1))) return picture;
  Tensor result(ElementType::u8, {rows.count, columns.count, picture.dim(2)});
  HWY_DYNAMIC_DISPATCH(resample)(picture, filter, rows, columns, result);
  return result;
}

}  // namespace inferry::media
#endif
