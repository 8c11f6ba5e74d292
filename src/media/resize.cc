#include "media/resize.h"

#include <algorithm>
#include <array>
#include <vector>

#include "media/taps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/resize.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef INFERRY_MEDIA_RESIZE_ONCE
#define INFERRY_MEDIA_RESIZE_ONCE
namespace inferry::media {
namespace {

// Turns a fixed-point sum into a sample: rounds off `shift` bits, and clamps.
struct Rounding {
  int shift = 0;
  int32_t least = 0;
  int32_t most = 255;
};

// A resize of the picture as it is stored.
struct Passes {
  Taps down;
  Taps across;
  bool down_first = true;
  Rounding between;
  Rounding last;
};

using RowSink = FunctionRef<void(int64_t row, const int32_t* samples)>;

}  // namespace
}  // namespace inferry::media
#endif

HWY_BEFORE_NAMESPACE();
namespace inferry::media::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The rows that are resampled across at once, and the side of the tiles in which they are transposed.
constexpr int64_t kStrip = 16;

template <class D>
HWY_INLINE hn::Vec<D> rounded(D d, hn::Vec<D> sum, Rounding round) {
  const auto shifted = hn::ShiftRightSame(hn::Add(sum, hn::Set(d, (1 << round.shift) / 2)), round.shift);
  return hn::Min(hn::Max(shifted, hn::Set(d, round.least)), hn::Set(d, round.most));
}

template <class D>
HWY_INLINE hn::Vec<D> load_levels(D d, const uint8_t* levels) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, D>(), levels));
}

template <class D>
HWY_INLINE void store(D d, hn::Vec<D> samples, int32_t* target) {
  hn::StoreU(samples, d, target);
}

template <class D>
HWY_INLINE void store(D /*d*/, hn::Vec<D> samples, uint8_t* target) {
  const hn::Rebind<uint8_t, D> bytes;
  hn::StoreU(hn::DemoteTo(bytes, samples), bytes, target);
}

// Makes output row `y` from `rows`, which lie `stride` apart and start at the first row that the taps read.
template <class Sample>
HWY_INLINE void blend_rows(const uint8_t* rows, int64_t stride, int64_t length, const Taps& taps, int64_t y,
                           Rounding round, Sample* samples) {
  const uint8_t* const first = rows + (taps.first[y] - taps.first[0]) * stride;
  const int32_t* const weights = taps.weights_of(y);
  const int64_t width = taps.width;
  const auto blend_one = [=](auto d, int64_t at) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (int64_t tap = 0; tap < width; ++tap) {
      sum = hn::Add(sum, hn::Mul(hn::Set(d, weights[tap]), load_levels(d, first + tap * stride + at)));
    }
    store(d, rounded(d, sum, round), samples + at);
  };
  const hn::ScalableTag<int32_t> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t at = 0;
  for (; at + 3 * lanes <= length; at += 3 * lanes) {
    auto a = hn::Zero(d);
    auto b = hn::Zero(d);
    auto c = hn::Zero(d);
    const uint8_t* levels = first + at;
    for (int64_t tap = 0; tap < width; ++tap, levels += stride) {
      const auto weight = hn::Set(d, weights[tap]);
      a = hn::Add(a, hn::Mul(weight, load_levels(d, levels)));
      b = hn::Add(b, hn::Mul(weight, load_levels(d, levels + lanes)));
      c = hn::Add(c, hn::Mul(weight, load_levels(d, levels + 2 * lanes)));
    }
    store(d, rounded(d, a, round), samples + at);
    store(d, rounded(d, b, round), samples + at + lanes);
    store(d, rounded(d, c, round), samples + at + 2 * lanes);
  }
  // The last vector may overlap the one before.
  for (; at < length && length >= lanes; at += lanes) blend_one(d, std::min(at, length - lanes));
  for (; at < length; ++at) blend_one(hn::CappedTag<int32_t, 1>(), at);
}

// Resamples one row, which starts at the first pixel that the taps read. A pixel is handled as a vector of four, so
// both rows need that many spare elements. `kWidth` is the number of taps, or 0 for any.
template <int64_t kWidth>
void blend_columns_by(const int32_t* row, int64_t channels, const Taps& taps, Rounding round, int32_t* samples) {
  const hn::CappedTag<int32_t, 4> d;
  const int64_t width = kWidth > 0 ? kWidth : taps.width;
  const int32_t* weights = taps.weights.data();
  const int64_t origin = taps.first[0];
  for (const int64_t first : taps.first) {
    for (int64_t channel = 0; channel < channels; channel += static_cast<int64_t>(hn::Lanes(d))) {
      const int32_t* const source = row + (first - origin) * channels + channel;
      auto sum = hn::Zero(d);
      HWY_UNROLL(4)
      for (int64_t tap = 0; tap < width; ++tap) {
        sum = hn::Add(sum, hn::Mul(hn::Set(d, weights[tap]), hn::LoadU(d, source + tap * channels)));
      }
      hn::StoreU(rounded(d, sum, round), d, samples + channel);
    }
    weights += width;
    samples += channels;
  }
}

void blend_columns(const int32_t* row, int64_t channels, const Taps& taps, Rounding round, int32_t* samples) {
  switch (taps.width) {
    case 1: blend_columns_by<1>(row, channels, taps, round, samples); break;
    case 2: blend_columns_by<2>(row, channels, taps, round, samples); break;
    case 4: blend_columns_by<4>(row, channels, taps, round, samples); break;
    default: blend_columns_by<0>(row, channels, taps, round, samples);
  }
}

void transpose(const uint8_t* from, int64_t from_stride, int64_t rows, int64_t columns, uint8_t* to,
               int64_t to_stride) {
#if HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE
  if (rows >= kStrip && columns >= kStrip) {
    const hn::Full128<uint8_t> d;
    // Always made with braces: on AArch64, GCC cannot inline a vector's constructor into std::array's own.
    using Tile = std::array<hn::Vec<decltype(d)>, kStrip>;
    // Four perfect shuffles of the rows transpose a tile.
    const auto shuffled = [d](const Tile& tile) HWY_ATTR {
      Tile result{};
      HWY_UNROLL(8)
      for (int64_t i = 0; i < kStrip / 2; ++i) {
        result[2 * i] = hn::InterleaveLower(d, tile[i], tile[i + kStrip / 2]);
        result[2 * i + 1] = hn::InterleaveUpper(d, tile[i], tile[i + kStrip / 2]);
      }
      return result;
    };
    for (int64_t row = 0; row < rows; row += kStrip) {
      for (int64_t column = 0; column < columns; column += kStrip) {
        const int64_t top = std::min(row, rows - kStrip);
        const int64_t left = std::min(column, columns - kStrip);
        Tile tile{};
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kStrip; ++i) tile[i] = hn::LoadU(d, from + (top + i) * from_stride + left);
        HWY_UNROLL(4)
        for (int turn = 0; turn < 4; ++turn) tile = shuffled(tile);
        HWY_UNROLL(16)
        for (int64_t i = 0; i < kStrip; ++i) hn::StoreU(tile[i], d, to + (left + i) * to_stride + top);
      }
    }
    return;
  }
#endif
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

// Resamples `rows` rows across, to whole levels. Each strip is transposed, so that whole vectors share a weight.
Tensor blend_strips(const uint8_t* source, int64_t stride, int64_t rows, int64_t channels, const Taps& taps,
                    Rounding round) {
  const int64_t length = taps.count() * channels;
  const int64_t pixel = channels * kStrip;
  Tensor result(ElementType::u8, {rows, length});
  std::vector<uint8_t> before(static_cast<size_t>(taps.extent() * pixel));
  std::vector<uint8_t> after(static_cast<size_t>(taps.count() * pixel));
  const int64_t height = std::min(rows, kStrip);
  for (int64_t row = 0; row < rows; row += kStrip) {
    const int64_t top = std::min(row, rows - height);
    transpose(source + top * stride, stride, height, taps.extent() * channels, before.data(), kStrip);
    for (int64_t x = 0; x < taps.count(); ++x) {
      blend_rows(before.data(), pixel, pixel, taps, x, round, after.data() + x * pixel);
    }
    transpose(after.data(), kStrip, length, height, result.data<uint8_t>() + top * length, length);
  }
  return result;
}

void resample(const Tensor& picture, const Passes& passes, RowSink take) {
  const auto& [down, across, down_first, between, last] = passes;
  const int64_t channels = picture.dim(2);
  const int64_t stride = picture.dim(1) * channels;
  const uint8_t* const source = picture.data<uint8_t>() + down.first[0] * stride + across.first[0] * channels;
  const int64_t length = across.count() * channels;
  std::vector<int32_t> row(static_cast<size_t>(length) + 4);
  if (down_first) {
    const int64_t source_length = across.extent() * channels;
    std::vector<int32_t> source_row(static_cast<size_t>(source_length) + 4);
    for (int64_t y = 0; y < down.count(); ++y) {
      blend_rows(source, stride, source_length, down, y, between, source_row.data());
      blend_columns(source_row.data(), channels, across, last, row.data());
      take(y, row.data());
    }
    return;
  }
  const Tensor narrowed = blend_strips(source, stride, down.extent(), channels, across, between);
  for (int64_t y = 0; y < down.count(); ++y) {
    blend_rows(narrowed.data<uint8_t>(), length, length, down, y, last, row.data());
    take(y, row.data());
  }
}

}  // namespace
}  // namespace inferry::media::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::media {
namespace {

HWY_EXPORT(resample);

Passes plan_passes(const Picture& picture, const Resizing& resizing) {
  const auto& [filter, rows, columns, fine] = resizing;
  const Orientation turn = picture.orientation;
  const int64_t height = picture.pixels.dim(turn.transposed ? 1 : 0);
  const int64_t width = picture.pixels.dim(turn.transposed ? 0 : 1);
  const bool enlarges = rows.scaled > height || columns.scaled > width;
  Passes passes{make_taps(filter, height, rows, enlarges), make_taps(filter, width, columns, enlarges)};
  if (turn.flips_rows) passes.down.mirror(height);
  if (turn.flips_columns) passes.across.mirror(width);
  if (turn.transposed) std::swap(passes.down, passes.across);

  const int bits = weight_bits(filter);
  if (filter.library == ResizeLibrary::pillow) {
    // Pillow rounds and clips between its passes, so their order matters. This is its rule since version 13.
    const bool rows_first = height - rows.scaled > std::max<int64_t>(2 * (width - columns.scaled), 0);
    passes.down_first = rows_first != turn.transposed || filter.kernel == ResizeKernel::nearest;
    passes.between = passes.last = {bits};
  } else if (is_opencv_cubic(filter)) {
    passes.between = {0, INT32_MIN, INT32_MAX};
    passes.last = {2 * bits};
  } else {
    passes.between = {bits - kFineBits, INT16_MIN, INT16_MAX};
    passes.last = fine ? Rounding{bits, INT16_MIN, INT16_MAX} : Rounding{bits + kFineBits};
  }
  return passes;
}

}  // namespace

void resize(const Picture& picture, const Resizing& resizing, FunctionRef<void(const ResizedLine&)> take) {
  const Passes passes = plan_passes(picture, resizing);
  const Orientation turn = picture.orientation;
  const int64_t down = turn.flips_rows ? -1 : 1;
  const int64_t across = turn.flips_columns ? -1 : 1;
  const ResizedLine first{.pixels = passes.across.count(),
                          .row = turn.flips_rows ? resizing.rows.count - 1 : 0,
                          .column = turn.flips_columns ? resizing.columns.count - 1 : 0,
                          .row_step = turn.transposed ? down : 0,
                          .column_step = turn.transposed ? 0 : across};
  const auto place = [&](int64_t index, const int32_t* samples) {
    ResizedLine line = first;
    line.samples = samples;
    turn.transposed ? line.column += index* across : line.row += index * down;
    take(line);
  };
  HWY_DYNAMIC_DISPATCH(resample)(picture.pixels, passes, place);
}

Tensor resize(const Picture& picture, const Resizing& resizing) {
  const int64_t channels = picture.pixels.dim(2);
  const int64_t width = resizing.columns.count;
  Tensor result(ElementType::u8, {resizing.rows.count, width, channels});
  resize(picture, resizing, [&](const ResizedLine& line) {
    uint8_t* const first = result.data<uint8_t>() + (line.row * width + line.column) * channels;
    const int64_t step = (line.row_step * width + line.column_step) * channels;
    for (int64_t i = 0; i < line.pixels; ++i) std::copy_n(line.samples + i * channels, channels, first + i * step);
  });
  return result;
}

}  // namespace inferry::media
#endif
