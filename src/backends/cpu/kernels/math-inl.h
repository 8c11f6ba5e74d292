// Functions that are right over the whole range of float, NaN and the infinities included. Highway's own are accurate
// only inside a stated range, so kernels call them through here and never directly.

#if defined(INFERRY_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_KERNELS_MATH_INL_H
#undef INFERRY_KERNELS_MATH_INL_H
#else
#define INFERRY_KERNELS_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Ties to even. Highway's scalar Round is off by one beside 0.5; adding 2^23 leaves the rounding to the processor.
HWY_INLINE Vector round(Vector x) {
  if constexpr ((HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4) || (HWY_ARCH_ARM_A64 && kLanes > 1)) return hn::Round(x);
  const Vector size = hn::Abs(x);
  return hn::IfThenElse(size < splat(0x1p23F), hn::CopySign(size + splat(0x1p23F) - splat(0x1p23F), x), x);
}

#if HWY_ARCH_ARM_V7
// ARMv7's NEON only estimates quotients and roots. That serves inside the functions below, but a model's own 6 / 3 has
// to be 2, so these go a lane at a time.
HWY_INLINE Vector quotient(Vector a, Vector b) { return Vector(a.raw / b.raw); }
HWY_INLINE Vector sqrt(Vector x) {
  return Vector(float32x4_t{std::sqrt(x.raw[0]), std::sqrt(x.raw[1]), std::sqrt(x.raw[2]), std::sqrt(x.raw[3])});
}
// It rounds by way of integers, which have no -0.
HWY_INLINE Vector floor(Vector x) { return hn::CopySign(hn::Floor(x), x); }
HWY_INLINE Vector ceil(Vector x) { return hn::CopySign(hn::Ceil(x), x); }
#else
HWY_INLINE Vector quotient(Vector a, Vector b) { return a / b; }
HWY_INLINE Vector sqrt(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector floor(Vector x) { return hn::Floor(x); }
HWY_INLINE Vector ceil(Vector x) { return hn::Ceil(x); }
#endif

HWY_INLINE Vector log(Vector x) {
  Vector y = hn::IfThenElse(x < splat(kInfinity), hn::Log(Floats(), x), x);
  y = hn::IfThenElse(x == splat(0), splat(-kInfinity), y);
  return hn::IfThenElse(x < splat(0), splat(std::numeric_limits<float>::quiet_NaN()), y);
}

template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float constant, Rest... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

// e^x as 2 * half * (1 + rest), for x in [-87.5, 89]. `half` is a power of two, or 0 below -87. A NaN is left in
// `rest`.
struct SplitExp {
  Vector half;
  Vector rest;
};
HWY_INLINE SplitExp split_exp(Vector x) {
  // Adding 1.5 * 2^23 rounds to a whole number, which lands as the exponent of `half` in the sum's lowest bits.
  const Vector shift = splat(0x1.8p23F + 126);
  const Vector shifted = hn::MulAdd(x, splat(1.44269504F), shift);
  const Vector n = shifted - shift;
  const Vector r = hn::NegMulAdd(n, splat(1.42860677e-06F), hn::NegMulAdd(n, splat(0.693145752F), x));
  const Vector half = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Words(), shifted)));
  const Vector beyond_linear = polynomial(r, 0.499999982F, 0.166665435F, 0.0416672004F, 0.0083665384F, 0.00138825183F);
  return {half, hn::MulAdd(r * r, beyond_linear, r)};
}

HWY_INLINE Vector exp(Vector x) {
  const auto [half, rest] = split_exp(clamp(x, -87.5F, 89));
  return half * hn::MulAdd(rest, splat(2), splat(2));
}

// With t = (e^(2x) - 1) / 2, which keeps its precision near 0, this is t / (t + 1).
HWY_INLINE Vector tanh(Vector x) {
  const Vector size = at_most(splat(10), hn::Abs(x));
  const auto [half, rest] = split_exp(size + size);
  const Vector t = hn::MulAdd(half, rest, half - splat(0.5F));
  return hn::CopySignToAbs(t / (t + splat(1)), x);
}

// x * sigmoid(z), with one division.
HWY_INLINE Vector times_sigmoid(Vector x, Vector z) { return x / (splat(1) + exp(hn::Neg(z))); }

// A minimax rational fit on [0, 3.92], where erf reaches 1 in float32. The relative error is below 4e-7.
HWY_INLINE Vector erf(Vector x) {
  constexpr float kLimit = 3.92F;
  const Vector t = x * x;
  const Vector above =
      polynomial(t, 1.12837915F, 0.19040749F, 0.0527488594F, 0.00376566134F, 0.000284883803F, 2.05008025e-06F);
  const Vector below = polynomial(t, 1.0F, 0.502076985F, 0.114109536F, 0.0149693051F, 0.00116254644F, 3.80916991e-05F);
  return hn::IfThenElse(hn::Abs(x) > splat(kLimit), hn::CopySign(splat(1), x), clamp(x * above / below, -1, 1));
}

// 1 + erf would cancel for negative x, so the normal distribution's tail is fitted itself, as 0.5 / (1 + u)^16 with a
// polynomial u of |x|. Its error is below 1e-7, and below 2e-5 of its value up to |x| = 4.
HWY_INLINE Vector gelu(Vector x) {
  const Vector size = hn::Abs(x);
  Vector u = size * polynomial(size, 0.0498678572F, 0.0211368408F, 0.00328766252F, 2.92824952e-05F, 4.98592963e-05F,
                               7.80661776e-06F, -1.19171614e-06F, 1.63041108e-07F);
  for (int squaring = 0; squaring < 3; ++squaring) u = u * (u + splat(2));
  const Vector tail = splat(0.5F) / ((u + splat(1)) * (u + splat(1)));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

// 1 + tanh(z) is 2 * sigmoid(2 * z).
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float kScale = 2 * 0.79788456F;
  return times_sigmoid(x, x * polynomial(x * x, kScale, kScale * 0.044715F));
}

HWY_INLINE Vector softplus(Vector x) { return at_least(splat(0), x) + hn::Log1p(Floats(), exp(hn::Neg(hn::Abs(x)))); }

HWY_INLINE Vector elu(Vector x, float alpha, float beta) {
  const Vector below_zero = splat(alpha) * hn::Expm1(Floats(), hn::Min(hn::Max(x, splat(-20)), splat(0)));
  return splat(beta) * hn::IfThenElse(x < splat(0), below_zero, x);
}

}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
