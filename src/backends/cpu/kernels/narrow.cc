#include "backends/cpu/kernels/narrow.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/cpu/kernels/isa.h"
#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/narrow.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// The product of the two norms is below 2^31, with room for what rounding adds at any depth that is narrowed.
constexpr float kRowNorm = 32760;
constexpr float kColumnNorm = 65000;
// Paired products add a row's number to a column's, and the sum has to be an int16 too.
constexpr float kLargest = 16380;

HWY_INLINE Vector to_word(Vector low, Vector high, Vector scale) {
  // Adding 1.5 * 2^23 rounds, and leaves the number in the lowest bits.
  const auto rounded = [scale](Vector x) INFERRY_INLINE_LAMBDA {
    return hn::BitCast(Words(), hn::MulAdd(x, scale, splat(0x1.8p23F)));
  };
  return hn::BitCast(Floats(), hn::OrAnd(hn::ShiftLeft<16>(rounded(high)), rounded(low), hn::Set(Words(), 0xFFFF)));
}

// Takes the products of each word of x and y from `sums`, which wrap around as the kernel's do.
HWY_INLINE Vector less_products(Vector sums, [[maybe_unused]] Vector x, [[maybe_unused]] Vector y) {
#if HWY_TARGET <= HWY_AVX3
  const __m512i products = _mm512_madd_epi16(_mm512_castps_si512(x.raw), _mm512_castps_si512(y.raw));
  sums.raw = _mm512_castsi512_ps(_mm512_sub_epi32(_mm512_castps_si512(sums.raw), products));
#endif
  return sums;
}

// For a row whose squares may have left the range of float32.
HWY_NOINLINE float careful_step(const float* x, int64_t depth, float step) {
  double squares = 0;
  for (int64_t k = 0; k < depth; ++k) squares += double{x[k]} * x[k];
  if (step == 0) step = std::max(static_cast<float>(std::sqrt(squares)), 1e-30F) / kLargest;
  return std::isfinite(squares) && std::isfinite(step) ? step : NAN;
}

// The steps of up to kLanes rows.
template <bool Pairs>
HWY_INLINE void find_steps(const RowsToPrepare& some, float step, float* steps) {
  Vector squares[kLanes];
  Vector peaks[kLanes];
  for (int64_t row = 0; row < some.rows; ++row) {
    Vector sum = splat(0);
    Vector other_sum = splat(0);
    Vector peak = splat(0);
    for_vectors(0, some.depth, [&](auto io, int64_t k) INFERRY_INLINE_LAMBDA {
      const Vector x = io.load(some.x + row * some.x_stride + k);
      sum = std::exchange(other_sum, hn::MulAdd(x, x, sum));
      if constexpr (Pairs) peak = hn::Max(peak, hn::Abs(x));
    });
    squares[row] = sum + other_sum;
    if constexpr (Pairs) peaks[row] = peak;
  }
  const Vector totals = combine_each(squares, some.rows, kAdd);
  Vector found = hn::Sqrt(totals) * splat(1 / kRowNorm);
  if constexpr (Pairs) found = hn::Max(found, combine_each(peaks, some.rows, kMax) * splat(1 / kLargest));
  const auto is_usual = hn::And(totals > splat(1e-30F), totals < splat(1e30F));
  Whole::store(hn::IfThenElseZero(is_usual, step == 0 ? found : splat(step)), steps);
  if (HWY_LIKELY(hn::AllTrue(Floats(), is_usual))) return;
  for (int64_t row = 0; row < some.rows; ++row) {
    if (steps[row] == 0) steps[row] = careful_step(some.x + row * some.x_stride, some.depth, step);
  }
}

template <bool Pairs>
HWY_INLINE void narrow_some(const RowsToPrepare some, float step) {
  if (some.rows < 1) return;
  const int64_t words = words_for(Form::narrow, some.depth);
  HWY_ALIGN float steps[kLanes];
  HWY_ALIGN float scales[kLanes];
  find_steps<Pairs>(some, step, steps);
  Whole::store(quotient(splat(1), Whole::load(steps)), scales);
  Vector corrections[kLanes];
  for (int64_t row = 0; row < some.rows; ++row) {
    const float* const x = some.x + row * some.x_stride;
    float* const out = some.out + row * some.out_stride;
    const Vector scale = splat(scales[row]);
    Vector correction = splat(0);
    const auto narrow = [&](auto low, auto high, int64_t j) INFERRY_INLINE_LAMBDA {
      const Vector word = to_word(low.load(x + j), high.load(x + words + j), scale);
      if constexpr (Pairs) correction = less_products(correction, word, partners_of(word));
      low.store(word, out + j);
    };
    int64_t j = 0;
    for (; j + kLanes <= some.depth / 2; j += kLanes) narrow(Whole(), Whole(), j);
    if (j < words) narrow(Part{words - j}, Part{some.depth / 2 - j}, j);
    out[words] = steps[row];
    if constexpr (Pairs) corrections[row] = correction;
  }
  if constexpr (Pairs) {
    Whole::store(combine_each(corrections, some.rows, kAddWords), steps);
    for (int64_t row = 0; row < some.rows; ++row) some.out[row * some.out_stride + words + 1] = steps[row];
  }
}

void NarrowRows(const RowsToPrepare& all, float step) {
  const bool pairs = kCanPair && isa().pairs_products;
  const int64_t most = rows_at_once(all.depth);
  for (int64_t row = 0; row < all.rows; row += most)
    pairs ? narrow_some<kCanPair>(all.part(row, most), step) : narrow_some<false>(all.part(row, most), step);
}

void CorrectPanel(float* panel, int64_t words, int64_t width) {
  for (float* column = panel; column < panel + width; column += kLanes) {
    Vector correction = splat(0);
    for (int64_t j = 0; j + 1 < words; j += 2)
      correction = less_products(correction, Whole::load(column + j * width), Whole::load(column + (j + 1) * width));
    Whole::store(correction, column + (words + 1) * width);
  }
}

void NarrowPanel(const float* panel, int64_t depth, int64_t width, float* out) {
  const int64_t words = words_for(Form::narrow, depth);
  for (int64_t column = 0; column < width; column += kLanes) {
    const auto row = [&](int64_t k) INFERRY_INLINE_LAMBDA {
      return k < depth ? Whole::load(panel + k * width + column) : splat(0);
    };
    Vector peak = splat(1e-30F);
    for (int64_t k = 0; k < depth; ++k) peak = larger(hn::Abs(row(k)), peak);
    const Vector per_peak = splat(1) / peak;
    Vector squares = splat(0);
    for (int64_t k = 0; k < depth; ++k) squares = hn::MulAdd(row(k) * per_peak, row(k) * per_peak, squares);
    const Vector scale = per_peak * at_most(splat(kLargest), splat(kColumnNorm) / hn::Sqrt(squares));
    for (int64_t j = 0; j < words; ++j) Whole::store(to_word(row(j), row(words + j), scale), out + j * width + column);
    Whole::store(quotient(splat(1), scale), out + words * width + column);
  }
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(NarrowRows);
HWY_EXPORT(CorrectPanel);
HWY_EXPORT(NarrowPanel);

bool narrowing_pays(int64_t depth, int64_t columns) {
  // Each row has to be narrowed and each sum scaled, which a small product cannot make up for.
  return isa().has_narrow_products && depth >= 32 && depth <= 40'000 && columns >= 32;
}

void narrow_rows(const RowsToPrepare& rows, float step) { HWY_DYNAMIC_DISPATCH(NarrowRows)(rows, step); }

void correct_narrow_matrix(float* packed, int64_t depth, int64_t columns) {
  for_each_panel(columns, [&](int64_t column, int64_t width) {
    HWY_DYNAMIC_DISPATCH(CorrectPanel)(packed + column * stored_depth(Form::narrow, depth),
                                       words_for(Form::narrow, depth), width);
  });
}

void narrow_matrix(const float* packed, int64_t depth, int64_t columns, float* out) {
  for_each_panel(columns, [&](int64_t column, int64_t width) {
    HWY_DYNAMIC_DISPATCH(NarrowPanel)(packed + column * depth, depth, width,
                                      out + column * stored_depth(Form::narrow, depth));
  });
  correct_narrow_matrix(out, depth, columns);
}

}  // namespace inferry::cpu
#endif
