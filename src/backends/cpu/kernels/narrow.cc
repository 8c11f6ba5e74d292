#include "backends/cpu/kernels/narrow.h"

#include <algorithm>
#include <cmath>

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
constexpr float kLargest = 32760;

HWY_INLINE Vector to_word(Vector low, Vector high, Vector scale) {
  // Adding 1.5 * 2^23 rounds, and leaves the number in the lowest bits.
  const auto rounded = [scale](Vector x) INFERRY_INLINE_LAMBDA {
    return hn::BitCast(Words(), hn::MulAdd(x, scale, splat(0x1.8p23F)));
  };
  return hn::BitCast(Floats(), hn::OrAnd(hn::ShiftLeft<16>(rounded(high)), rounded(low), hn::Set(Words(), 0xFFFF)));
}

HWY_INLINE float norm_of(const float* x, int64_t depth) {
  Vector even = splat(0);
  Vector odd = splat(0);
  int64_t k = 0;
  for (; k + 2 * kLanes <= depth; k += 2 * kLanes) {
    even = hn::MulAdd(Whole::load(x + k), Whole::load(x + k), even);
    odd = hn::MulAdd(Whole::load(x + k + kLanes), Whole::load(x + k + kLanes), odd);
  }
  for_vectors(k, depth, [&](auto io, int64_t i) INFERRY_INLINE_LAMBDA {
    const Vector value = io.load(x + i);
    even = hn::MulAdd(value, value, even);
  });
  const float squares = sum_of_lanes(even + odd);
  if (HWY_LIKELY(squares > 1e-30F && squares < 1e30F)) return std::sqrt(squares);
  double wide = 0;
  for (k = 0; k < depth; ++k) wide += double{x[k]} * x[k];
  return std::max(static_cast<float>(std::sqrt(wide)), 1e-30F);
}

void NarrowRow(const float* x, int64_t depth, float step, float* out) {
  const int64_t pairs = narrow_depth(depth) - 1;
  if (step == 0) step = norm_of(x, depth) * (1 / kRowNorm);
  const Vector scale = splat(1 / step);
  Vector total = splat(0);  // Only to find a NaN.
  const auto narrow = [&](auto io, Vector low, Vector high, int64_t j) INFERRY_INLINE_LAMBDA {
    total = total + (low + high) * scale;
    io.store(to_word(low, high, scale), out + j);
  };
  for_vectors(0, depth / 2,
              [&](auto io, int64_t j) INFERRY_INLINE_LAMBDA { narrow(io, io.load(x + j), io.load(x + pairs + j), j); });
  if (depth % 2 != 0) narrow(Part{1}, splat(x[pairs - 1]), splat(0), pairs - 1);
  out[pairs] = std::isfinite(step + sum_of_lanes(total)) ? step : NAN;
}

void NarrowPanel(const float* panel, int64_t depth, int64_t width, float* out) {
  const int64_t pairs = narrow_depth(depth) - 1;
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
    for (int64_t j = 0; j < pairs; ++j) Whole::store(to_word(row(j), row(pairs + j), scale), out + j * width + column);
    Whole::store(quotient(splat(1), scale), out + pairs * width + column);
  }
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(NarrowRow);
HWY_EXPORT(NarrowPanel);

bool narrowing_pays(int64_t depth, int64_t columns) {
  // Each row has to be narrowed and each sum scaled, which a small product cannot make up for.
  return isa().has_narrow_products && depth >= 32 && depth <= 40'000 && columns >= 32;
}

void narrow_row(const float* x, int64_t depth, float step, float* out) {
  HWY_DYNAMIC_DISPATCH(NarrowRow)(x, depth, step, out);
}

void narrow_matrix(const float* packed, int64_t depth, int64_t columns, float* out) {
  for (int64_t column = 0; column < columns; column += isa().panel_width) {
    const int64_t width = round_up(std::min(isa().panel_width, columns - column), isa().lanes);
    HWY_DYNAMIC_DISPATCH(NarrowPanel)(packed + column * depth, depth, width, out + column * narrow_depth(depth));
  }
}

}  // namespace inferry::cpu
#endif
