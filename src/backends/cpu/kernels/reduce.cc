#include "backends/cpu/kernels/reduce.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// Long rows are summed in blocks, and the blocks in double, so that the error does not grow with the length.
constexpr int64_t kBlock = 128 * kLanes;

// The sum of term(x) over a row.
template <class Term>
HWY_INLINE double sum_over(const float* x, int64_t width, Term term) {
  double total = 0;
  int64_t i = 0;
  while (i + kLanes <= width) {
    Vector even = splat(0);
    Vector odd = splat(0);
    const int64_t end = std::min(i + kBlock, width);
    for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
      even = even + term(Whole::load(x + i));
      odd = odd + term(Whole::load(x + i + kLanes));
    }
    if (i + kLanes <= end) {
      even = even + term(Whole::load(x + i));
      i += kLanes;
    }
    total += sum_of_lanes(even + odd);
  }
  for (; i < width; ++i) total += hn::GetLane(term(splat(x[i])));
  return total;
}

HWY_INLINE double sum_of(const float* x, int64_t width) {
  return sum_over(x, width, [](Vector v) INFERRY_INLINE_LAMBDA { return v; });
}

// The largest of sign * x, times sign; NaN if there is one.
HWY_INLINE float extreme_of(const float* x, int64_t width, float sign) {
  Vector best = splat(sign * x[0]);
  if (width < kLanes) {
    for (int64_t i = 1; i < width; ++i) best = larger(splat(sign * x[i]), best);
    return sign * hn::GetLane(best);
  }
  for (int64_t i = 0; i < width; i += kLanes)
    best = larger(splat(sign) * Whole::load(x + std::min(i, width - kLanes)), best);
  if (!hn::AllFalse(Floats(), hn::IsNaN(best))) return NAN;
  // Highway's emulated vectors start MaxOfLanes from the lowest finite number.
  if (HWY_TARGET == HWY_EMU128 && hn::AllTrue(Floats(), best == splat(-INFINITY))) return sign * -INFINITY;
  return sign * hn::GetLane(hn::MaxOfLanes(Floats(), best));
}

// out = (x - shift) * scale
HWY_INLINE void shift_and_scale(const float* x, int64_t width, float shift, float scale, float* out) {
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) Whole::store((Whole::load(x + i) - splat(shift)) * splat(scale), out + i);
  for (; i < width; ++i) out[i] = (x[i] - shift) * scale;
}

// The largest of the terms is 1. Where it dwarfs the others, they are summed again without it.
HWY_INLINE float log_of_sum(const float* terms, int64_t width, float sum) {
  if (!(sum < 1.5F)) return std::log(sum);
  const auto unless_peak = [](Vector v) INFERRY_INLINE_LAMBDA { return hn::IfThenElseZero(v < splat(0.75F), v); };
  return static_cast<float>(std::log1p(sum_over(terms, width, unless_peak)));
}

void ReduceEachRow(Combine how, const float* x, int64_t rows, int64_t width, float scale, float* out) {
  for (int64_t row = 0; row < rows; ++row, x += width) {
    out[row] = how == Combine::sum ? static_cast<float>(scale * sum_of(x, width))
                                   : scale * extreme_of(x, width, how == Combine::max ? 1 : -1);
  }
}

void SoftmaxEachRow(const float* x, int64_t rows, int64_t width, bool logarithm, float* out) {
  // Short rows share one call of exp, which then works on whole vectors.
  constexpr int64_t kMaxGroup = 256;
  const int64_t group = std::clamp<int64_t>(2048 / width, 1, kMaxGroup);
  float peaks[kMaxGroup];
  for (; rows > 0; rows -= group) {
    const int64_t count = std::min(group, rows);
    for (int64_t row = 0; row < count; ++row) {
      peaks[row] = extreme_of(x + row * width, width, 1);
      shift_and_scale(x + row * width, width, peaks[row], 1, out + row * width);
    }
    apply(Unary{UnaryKind::exp}, out, out, count * width);
    for (int64_t row = 0; row < count; ++row, x += width, out += width) {
      const auto sum = static_cast<float>(sum_of(out, width));
      const float shift = logarithm ? log_of_sum(out, width, sum) : 0;
      if (logarithm) shift_and_scale(x, width, peaks[row], 1, out);
      shift_and_scale(out, width, shift, logarithm ? 1 : 1 / sum, out);
    }
  }
}

void NormalizeEachRow(const float* x, int64_t rows, int64_t width, bool centred, float epsilon, float* out) {
  const double per_element = 1 / static_cast<double>(width);
  for (int64_t row = 0; row < rows; ++row, x += width, out += width) {
    const float mean = centred ? static_cast<float>(sum_of(x, width) * per_element) : 0;
    const double squares =
        sum_over(x, width, [mean](Vector v) INFERRY_INLINE_LAMBDA { return (v - splat(mean)) * (v - splat(mean)); });
    shift_and_scale(x, width, mean, 1 / std::sqrt(static_cast<float>(squares * per_element) + epsilon), out);
  }
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(ReduceEachRow);
HWY_EXPORT(SoftmaxEachRow);
HWY_EXPORT(NormalizeEachRow);

void reduce_each_row(Combine how, const float* x, int64_t rows, int64_t width, float scale, float* out) {
  HWY_DYNAMIC_DISPATCH(ReduceEachRow)(how, x, rows, width, scale, out);
}
void softmax_each_row(const float* x, int64_t rows, int64_t width, bool logarithm, float* out) {
  HWY_DYNAMIC_DISPATCH(SoftmaxEachRow)(x, rows, width, logarithm, out);
}
void normalize_each_row(const float* x, int64_t rows, int64_t width, bool centred, float epsilon, float* out) {
  HWY_DYNAMIC_DISPATCH(NormalizeEachRow)(x, rows, width, centred, epsilon, out);
}

}  // namespace inferry::cpu
#endif
