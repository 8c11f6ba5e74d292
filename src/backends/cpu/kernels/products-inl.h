// The instructions of gemm.cc's innermost loop, for each kind of operands and each instruction set.

#if defined(INFERRY_KERNELS_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_KERNELS_PRODUCTS_INL_H
#undef INFERRY_KERNELS_PRODUCTS_INL_H
#else
#define INFERRY_KERNELS_PRODUCTS_INL_H
#endif

#include <algorithm>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {

// Narrow words hold two int16 each, and have sums of int32. VNNI multiplies and adds them in one instruction.
enum class Operands : uint8_t { floats, narrow, narrow_by_vnni, narrow_paired, balanced };

constexpr bool are_narrow(Operands kind) { return kind != Operands::floats && kind != Operands::balanced; }

// About two rows in three pair their products, which keeps the adders as busy as the multipliers.
constexpr bool is_paired(Operands kind, int rows, int row) {
  return (kind == Operands::narrow_paired || kind == Operands::balanced) && rows > 2 &&
         (rows == 5 ? row % 2 == 0 : row % 3 != 2);
}

#if HWY_ARCH_ARM_V7 && HWY_TARGET == HWY_NEON
// Adds the products of each word of `weights` and one word of `pair`.
template <int Lane>
HWY_INLINE Vector add_narrow_lane(float32x2_t pair, Vector weights, Vector sum) {
  const int32x4_t words = vreinterpretq_s32_f32(weights.raw);
  const int16x4_t x = vreinterpret_s16_f32(pair);
  const int32x4_t lower = vmlal_lane_s16(vreinterpretq_s32_f32(sum.raw), vmovn_s32(words), x, 2 * Lane);
  return Vector(vreinterpretq_f32_s32(vmlal_lane_s16(lower, vshrn_n_s32(words, 16), x, 2 * Lane + 1)));
}
#endif

// sum + x * weights. Left to itself, GCC regroups sums of whole numbers until it runs out of registers.
template <Operands Kind>
HWY_INLINE Vector add_product(Vector x, Vector weights, Vector sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (Kind == Operands::balanced) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
    return sum;
  } else if constexpr (Kind == Operands::narrow_by_vnni || Kind == Operands::narrow_paired) {
#if HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(x.raw), "x"(weights.raw));
#else
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
#endif
    return sum;
  } else if constexpr (Kind == Operands::narrow) {
    Vector product;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(product.raw)
                 : "v"(x.raw), "v"(weights.raw));
    return sum;
  }
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4
  if constexpr (Kind == Operands::narrow) {
    asm volatile("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sum.raw), "+&x"(x.raw) : "x"(weights.raw));
    return sum;
  }
#elif HWY_ARCH_ARM_V7 && HWY_TARGET == HWY_NEON
  if constexpr (Kind == Operands::narrow) return add_narrow_lane<0>(vget_low_f32(x.raw), weights, sum);
#endif
  return hn::MulAdd(x, weights, sum);
}

template <Operands Kind>
HWY_INLINE Vector add_sums(Vector a, Vector b) {
  if constexpr (are_narrow(Kind)) return kAddWords(a, b);
  return a + b;
}

#if HWY_TARGET <= HWY_AVX3
template <Operands Kind>
HWY_INLINE Vector add_operands(Vector x, Vector weights) {
  Vector sum;
  if constexpr (are_narrow(Kind)) {
    asm volatile("vpaddw %2, %1, %0" : "=v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
  } else {
    asm volatile("vaddps %2, %1, %0" : "=v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
  }
  return sum;
}

// Two steps along the depth. The registers have room for just two vectors of each step's weights.
template <Operands Kind, int Rows, int Vectors, class RowOf>
HWY_INLINE void add_paired_products(RowOf row_of, const float* b, Vector* sums) {
  INFERRY_UNROLL
  for (int first = 0; first < Vectors; first += 2) {
    const int count = std::min(Vectors - first, 2);
    Vector weights[2][2];
    INFERRY_UNROLL
    for (int i = 0; i < 2 * count; ++i)
      weights[i % 2][i / 2] = Whole::load(b + (i % 2 * Vectors + first + i / 2) * kLanes);
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Vector x[2]{splat(row_of(r)[0]), splat(row_of(r)[1])};
      INFERRY_UNROLL
      for (int v = 0; v < count; ++v) {
        Vector& sum = sums[r * Vectors + first + v];
        if (is_paired(Kind, Rows, r)) {
          const Vector left = add_operands<Kind>(x[0], weights[1][v]);
          sum = add_product<Kind>(left, add_operands<Kind>(x[1], weights[0][v]), sum);
        } else {
          sum = add_product<Kind>(x[1], weights[1][v], add_product<Kind>(x[0], weights[0][v], sum));
        }
      }
    }
    asm volatile("" ::: "memory");  // The rows are to be loaded again, not kept.
  }
}

// A panel of one vector has too few sums to keep the multipliers busy, unless they take two steps side by side.
template <int Rows, int Halves, class RowOf>
HWY_INLINE void add_thin_products(RowOf row_of, const float* b, int64_t depth, Vector* sums) {
  Vector halves[Rows][Halves];
  INFERRY_UNROLL
  for (int i = 0; i < Rows * Halves; ++i) halves[i / Halves][i % Halves] = splat(0);
  for (int64_t k = 0; k < depth; k += 2, b += 2 * kLanes) {
    Vector weights[Halves];
    INFERRY_UNROLL
    for (int half = 0; half < Halves; ++half) weights[half] = two_steps(b, b + kLanes, half);
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Vector x = splat_two(row_of(r) + k);
      INFERRY_UNROLL
      for (int half = 0; half < Halves; ++half) halves[r][half] = hn::MulAdd(x, weights[half], halves[r][half]);
    }
  }
  INFERRY_UNROLL
  for (int r = 0; r < Rows; ++r) sums[r] = sums[r] + add_steps(halves[r][0], halves[r][Halves - 1]);
}
#endif

#if HWY_TARGET == HWY_NEON
// Adds one lane of each row's pair, times a row of weights. On ARMv7 only the unfused multiply-add takes a lane.
template <Operands Kind, int Lane, int Rows, int Vectors, class Load>
HWY_INLINE void add_lane_products(const float32x2_t* pairs, Load load_weights, Vector* sums) {
  Vector weights[Vectors];
  INFERRY_UNROLL
  for (int v = 0; v < Vectors; ++v) weights[v] = load_weights(v);
  INFERRY_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
#if HWY_ARCH_ARM_V7
    if constexpr (Kind == Operands::narrow) {
      sums[i] = add_narrow_lane<Lane>(pairs[i / Vectors], weights[i % Vectors], sums[i]);
    } else {
      sums[i].raw = vmlaq_lane_f32(sums[i].raw, weights[i % Vectors].raw, pairs[i / Vectors], Lane);
    }
#else
    // Given the intrinsic, GCC loads each lane apart, and runs out of registers.
    asm("fmla %0.4s, %1.4s, %2.s[%3]"
        : "+w"(sums[i].raw)
        : "w"(weights[i % Vectors].raw), "w"(pairs[i / Vectors]), "i"(Lane));
#endif
  }
}
#endif

}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
