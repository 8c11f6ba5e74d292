#include "backends/cpu/kernels/rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// Rows too short for a tag's vectors go to one half as wide. The last vector overlaps the one before it.
template <bool Repeats, class Tag>
void copy_with(Tag tag, const RowMove& move) {
  constexpr int64_t kStep = hn::MaxLanes(Tag());
  if constexpr (kStep > 1) {
    if (move.width < kStep) return copy_with<Repeats>(hn::Half<Tag>(), move);
  }
  const auto [from, from_stride, to, to_stride, rows, width] = move;
  for (int64_t row = 0; row < rows; ++row) {
    const float* source = from + row * from_stride;
    float* target = to + row * to_stride;
    const auto copy = [&](int64_t i) INFERRY_INLINE_LAMBDA {
      hn::StoreU(Repeats ? hn::Set(tag, *source) : hn::LoadU(tag, source + i), tag, target + i);
    };
    for (int64_t i = 0; i + kStep < width; i += kStep) copy(i);
    copy(width - kStep);
  }
}

void CopyRows(const RowMove& move) {
  if (move.width > 0) copy_with<false>(Floats(), move);
}

void RepeatEach(const RowMove& move) {
  if (move.width > 0) copy_with<true>(Floats(), move);
}

void AddRows(const RowMove& move) {
  for (int64_t row = 0; row < move.rows; ++row) {
    const float* source = move.from + row * move.from_stride;
    float* target = move.to + row * move.to_stride;
    int64_t i = 0;
    for (; i + kLanes <= move.width; i += kLanes)
      Whole::store(Whole::load(target + i) + Whole::load(source + i), target + i);
    for (; i < move.width; ++i) target[i] += source[i];
  }
}

// Transposes the rows from `row` on, and the columns from `column` on, one element at a time.
void transpose_rest(const RowMove& move, int64_t row, int64_t end_row, int64_t column) {
  for (; column < move.width; ++column) {
    for (int64_t i = row; i < end_row; ++i)
      move.to[column * move.to_stride + i] = move.from[i * move.from_stride + column];
  }
}

void TransposeRows(const RowMove& move) {
#if HWY_TARGET == HWY_SCALAR
  transpose_rest(move, 0, move.rows, 0);
#else
  const auto [from, from_stride, to, to_stride, rows, width] = move;
  if (rows == 3 && to_stride == 3) {  // A colour picture on its way to channels-last.
    int64_t i = 0;
    for (; i + kLanes <= width; i += kLanes) {
      hn::StoreInterleaved3(Whole::load(from + i), Whole::load(from + from_stride + i),
                            Whole::load(from + 2 * from_stride + i), Floats(), to + 3 * i);
    }
    return transpose_rest(move, 0, rows, i);
  }

  // Bands of 16 rows fill whole cache lines of the output.
  const hn::Full128<float> quad;
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = width / 4 * 4;
  for (int64_t band = 0; band < whole_rows; band += 16) {
    const int64_t band_end = std::min(band + 16, whole_rows);
    for (int64_t column = 0; column < whole_columns; column += 4) {
      for (int64_t row = band; row < band_end; row += 4) {
        const float* source = from + row * from_stride + column;
        float* target = to + column * to_stride + row;
        const auto r0 = hn::LoadU(quad, source);
        const auto r1 = hn::LoadU(quad, source + from_stride);
        const auto r2 = hn::LoadU(quad, source + 2 * from_stride);
        const auto r3 = hn::LoadU(quad, source + 3 * from_stride);
        const auto even_low = hn::InterleaveLower(quad, r0, r2);
        const auto odd_low = hn::InterleaveLower(quad, r1, r3);
        const auto even_high = hn::InterleaveUpper(quad, r0, r2);
        const auto odd_high = hn::InterleaveUpper(quad, r1, r3);
        hn::StoreU(hn::InterleaveLower(quad, even_low, odd_low), quad, target);
        hn::StoreU(hn::InterleaveUpper(quad, even_low, odd_low), quad, target + to_stride);
        hn::StoreU(hn::InterleaveLower(quad, even_high, odd_high), quad, target + 2 * to_stride);
        hn::StoreU(hn::InterleaveUpper(quad, even_high, odd_high), quad, target + 3 * to_stride);
      }
    }
    transpose_rest(move, band, band_end, whole_columns);
  }
  if (whole_rows < rows) transpose_rest(move, whole_rows, rows, 0);
#endif
}

// out = finish(the first row's start(x), merged with each further row's x), four vectors at a time where there are
// four.
template <class Start, class Merge>
HWY_INLINE void fold_rows(std::span<const float* const> rows, int64_t width, float scale, float* out, Start start,
                          Merge merge) {
  const auto fold = [&]<int Count>(auto access, int64_t at) INFERRY_INLINE_LAMBDA {
    Vector totals[Count];
    INFERRY_UNROLL
    for (int v = 0; v < Count; ++v) totals[v] = start(access.load(rows[0] + at + v * kLanes));
    for (size_t row = 1; row < rows.size(); ++row) {
      INFERRY_UNROLL
      for (int v = 0; v < Count; ++v) totals[v] = merge(totals[v], access.load(rows[row] + at + v * kLanes), row);
    }
    INFERRY_UNROLL
    for (int v = 0; v < Count; ++v) access.store(totals[v] * splat(scale), out + at + v * kLanes);
  };
  int64_t at = 0;
  for (; at + 4 * kLanes <= width; at += 4 * kLanes) fold.template operator()<4>(Whole(), at);
  for_vectors(at, width, [&](auto access, int64_t i) INFERRY_INLINE_LAMBDA { fold.template operator()<1>(access, i); });
}

void CombineRows(Combine how, std::span<const float* const> rows, int64_t width, float scale, float* out) {
  const auto same = [](Vector x) INFERRY_INLINE_LAMBDA { return x; };
  if (how == Combine::sum) {
    fold_rows(rows, width, scale, out, same,
              [](Vector total, Vector x, size_t) INFERRY_INLINE_LAMBDA { return total + x; });
  } else if (how == Combine::min) {
    fold_rows(rows, width, scale, out, same,
              [](Vector total, Vector x, size_t) INFERRY_INLINE_LAMBDA { return smaller(x, total); });
  } else {
    fold_rows(rows, width, scale, out, same,
              [](Vector total, Vector x, size_t) INFERRY_INLINE_LAMBDA { return larger(x, total); });
  }
}

void BlendRows(std::span<const float* const> rows, const float* weights, int64_t width, float* out) {
  fold_rows(
      rows, width, 1, out, [&](Vector x) INFERRY_INLINE_LAMBDA { return x * splat(weights[0]); },
      [&](Vector total, Vector x, size_t row)
          INFERRY_INLINE_LAMBDA { return hn::MulAdd(x, splat(weights[row]), total); });
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(CopyRows);
HWY_EXPORT(RepeatEach);
HWY_EXPORT(AddRows);
HWY_EXPORT(TransposeRows);
HWY_EXPORT(CombineRows);
HWY_EXPORT(BlendRows);

void copy_rows(const RowMove& move) { HWY_DYNAMIC_DISPATCH(CopyRows)(move); }
void repeat_each(const RowMove& move) { HWY_DYNAMIC_DISPATCH(RepeatEach)(move); }
void add_rows(const RowMove& move) { HWY_DYNAMIC_DISPATCH(AddRows)(move); }
void transpose_rows(const RowMove& move) { HWY_DYNAMIC_DISPATCH(TransposeRows)(move); }
void combine_rows(Combine how, std::span<const float* const> rows, int64_t width, float scale, float* out) {
  HWY_DYNAMIC_DISPATCH(CombineRows)(how, rows, width, scale, out);
}
void blend_rows(std::span<const float* const> rows, const float* weights, int64_t width, float* out) {
  HWY_DYNAMIC_DISPATCH(BlendRows)(rows, weights, width, out);
}

}  // namespace inferry::cpu
#endif
