// What all kernels share. Like them, it is compiled once for each instruction set.

#if defined(INFERRY_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_KERNELS_SIMD_INL_H
#undef INFERRY_KERNELS_SIMD_INL_H
#else
#define INFERRY_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "backends/cpu/kernels/finish.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define INFERRY_UNROLL _Pragma("GCC unroll 32")
#define INFERRY_INLINE_LAMBDA __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Words = hn::RebindToSigned<Floats>;
inline constexpr int64_t kLanes = hn::MaxLanes(Floats());

// How many vectors wide a panel of packed weights is: what its rows of sums leave room for in the registers.
inline constexpr int kPanelVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int64_t kPanelWidth = kPanelVectors * kLanes;

// Whether products of int16 take fewer cycles than those of floats. On ARMv8 they take as many or more.
inline constexpr bool kHasNarrowProducts =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4) || (HWY_ARCH_ARM_V7 && HWY_TARGET == HWY_NEON);

// Whether this target has the kernels of pairing.h.
inline constexpr bool kCanPair = HWY_TARGET <= HWY_AVX3;

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

// Stops GCC from loading the value again for each instruction that uses it.
HWY_INLINE void keep_in_register([[maybe_unused]] Vector& value) {
#if HWY_TARGET <= HWY_SSE4
  asm("" : "+v"(value.raw));
#endif
}

HWY_INLINE void prefetch_to_write(const float* address) {
#if HWY_ARCH_X86
  // The builtin needs -mprfchw for it.
  asm volatile("prefetchw %0" : : "m"(*reinterpret_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

// Loads and stores whole vectors.
struct Whole {
  static HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
  static HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
};

// Loads and stores the first lanes, and touches no memory beyond them. The other lanes load as zero.
struct Part {
  int64_t lanes;

#if HWY_TARGET <= HWY_AVX3
  HWY_INLINE Vector load(const float* from) const {
    return hn::MaskedLoad(hn::FirstN(Floats(), lanes), Floats(), from);
  }
  HWY_INLINE void store(Vector value, float* to) const {
    hn::BlendedStore(value, hn::FirstN(Floats(), lanes), Floats(), to);
  }
#elif HWY_TARGET == HWY_NEON
  // A call would cost the caller every vector that it holds in a register.
  HWY_INLINE Vector load(const float* from) const {
    float32x4_t value = vdupq_n_f32(0);
    if (lanes > 0) value = vld1q_lane_f32(from, value, 0);
    if (lanes > 1) value = vld1q_lane_f32(from + 1, value, 1);
    if (lanes > 2) value = vld1q_lane_f32(from + 2, value, 2);
    if (lanes > 3) value = vld1q_lane_f32(from + 3, value, 3);
    return Vector(value);
  }
  HWY_INLINE void store(Vector value, float* to) const {
    if (lanes > 0) vst1q_lane_f32(to, value.raw, 0);
    if (lanes > 1) vst1q_lane_f32(to + 1, value.raw, 1);
    if (lanes > 2) vst1q_lane_f32(to + 2, value.raw, 2);
    if (lanes > 3) vst1q_lane_f32(to + 3, value.raw, 3);
  }
#else
  // The loops have a fixed length so that they do not become calls to memcpy.
  HWY_NOINLINE Vector load(const float* from) const {
    HWY_ALIGN float buffer[kLanes];
    for (int64_t i = 0; i < kLanes; ++i) buffer[i] = i < lanes ? from[i] : 0;
    return Whole::load(buffer);
  }
  HWY_NOINLINE void store(Vector value, float* to) const {
    HWY_ALIGN float buffer[kLanes];
    Whole::store(value, buffer);
    for (int64_t i = 0; i < kLanes; ++i) {
      if (i < lanes) to[i] = buffer[i];
    }
  }
#endif
};

// The vector that starts `first` floats into rows of `width`, whole or not. It spares a long loop a second copy.
class Some {
 public:
  HWY_INLINE Some(int64_t first, int64_t width) : first_(first), left_(width - first) {}
  HWY_INLINE Vector load(const float* row) const {
    return HWY_LIKELY(left_ >= kLanes) ? Whole::load(row + first_) : Part{left_}.load(row + first_);
  }
  HWY_INLINE void store(Vector value, float* row) const {
    HWY_LIKELY(left_ >= kLanes) ? Whole::store(value, row + first_) : Part{left_}.store(value, row + first_);
  }

 private:
  int64_t first_;
  int64_t left_;
};

// Calls visit(access, offset) for each vector in [first, last), where `access` is a Whole or, at the end, a Part.
template <class Visit>
HWY_INLINE void for_vectors(int64_t first, int64_t last, Visit visit) {
  for (; first + kLanes <= last; first += kLanes) visit(Whole(), first);
  if (first < last) visit(Part{last - first}, first);
}

#if HWY_TARGET == HWY_NEON
// These keep a NaN in either operand, which Highway's Max and Min do not.
HWY_INLINE Vector larger(Vector a, Vector b) { return Vector(vmaxq_f32(a.raw, b.raw)); }
HWY_INLINE Vector smaller(Vector a, Vector b) { return Vector(vminq_f32(a.raw, b.raw)); }
HWY_INLINE Vector at_least(Vector bound, Vector x) { return larger(bound, x); }
HWY_INLINE Vector at_most(Vector bound, Vector x) { return smaller(bound, x); }
#else
// These keep a NaN in `x`. x86 returns its second operand when either is NaN; other processors differ.
HWY_INLINE Vector at_least(Vector bound, Vector x) {
  return HWY_ARCH_X86 && kLanes > 1 && HWY_TARGET != HWY_EMU128 ? hn::Max(bound, x)
                                                                : hn::IfThenElse(x < bound, bound, x);
}
HWY_INLINE Vector at_most(Vector bound, Vector x) {
  return HWY_ARCH_X86 && kLanes > 1 && HWY_TARGET != HWY_EMU128 ? hn::Min(bound, x)
                                                                : hn::IfThenElse(x > bound, bound, x);
}

// `result`, or a NaN where `x` is one.
HWY_INLINE Vector with_nans_of(Vector x, Vector result) {
  return hn::Or(result, hn::VecFromMask(Floats(), hn::IsNaN(x)));
}

// These keep a NaN in either operand.
HWY_INLINE Vector larger(Vector a, Vector b) { return with_nans_of(a, at_least(a, b)); }
HWY_INLINE Vector smaller(Vector a, Vector b) { return with_nans_of(a, at_most(a, b)); }
#endif

HWY_INLINE Vector clamp(Vector x, float low, float high) { return at_most(splat(high), at_least(splat(low), x)); }

HWY_INLINE Vector hard_swish(Vector x) { return x * clamp(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), 0, 1); }

HWY_INLINE Vector prelu(Vector x, Vector slope) {
#if HWY_ARCH_ARM_V7
  // GCC compares floats one lane at a time there, which confines the caller's sums to half of the registers.
  // Adding 0 clears the sign of -0.
  return hn::IfNegativeThenElse(x + splat(0), x * slope, x);
#else
  return hn::IfThenElse(x < splat(0), x * slope, x);
#endif
}

// Applies the activation to an array of vectors, deciding once for all of them. load(row, i) gives the columns that
// vector i has of a row.
template <int Count, class Load>
HWY_INLINE void activate(Vector* values, const Activation& activation, Load load) {
  if (activation.kind == Activation::Kind::clamp) {
    const Vector low = splat(activation.low);
    const Vector high = splat(activation.high);
    INFERRY_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = at_most(high, at_least(low, values[i]));
  } else if (activation.kind == Activation::Kind::hard_swish) {
    INFERRY_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = hard_swish(values[i]);
  } else if (activation.kind == Activation::Kind::prelu) {
    INFERRY_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = prelu(values[i], load(activation.slopes, i));
  }
}

HWY_INLINE float sum_of_lanes(Vector value) { return hn::GetLane(hn::SumOfLanes(Floats(), value)); }

// Combines the lanes of vectors[i] into lane i, for the first `count` of kLanes vectors. For many, that takes a third
// of the instructions that each would take alone.
template <int Vectors = kLanes, class Combine>
HWY_INLINE Vector combine_each(const Vector* vectors, [[maybe_unused]] int64_t count,
                               [[maybe_unused]] Combine combine) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (Vectors > 1) {
    constexpr int kHalf = Vectors / 2;
    const Vector low = combine_each<kHalf>(vectors, count, combine);
    const Vector high = count > kHalf ? combine_each<kHalf>(vectors + kHalf, count - kHalf, combine) : low;
    return combine(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
  }
#endif
  return *vectors;
}
inline constexpr auto kAdd = [](Vector a, Vector b) INFERRY_INLINE_LAMBDA { return a + b; };
inline constexpr auto kAddWords = [](Vector a, Vector b) INFERRY_INLINE_LAMBDA {
  return hn::BitCast(Floats(), hn::BitCast(Words(), a) + hn::BitCast(Words(), b));
};
inline constexpr auto kMax = [](Vector a, Vector b) INFERRY_INLINE_LAMBDA { return hn::Max(a, b); };

// How many rows to measure and then scale together, so that they are still in the first-level cache the second time.
HWY_INLINE int64_t rows_at_once(int64_t depth) { return HWY_MIN(4096 / depth + 1, kLanes); }

#if HWY_TARGET <= HWY_AVX3
// With few outputs, a vector holds two steps along the depth for each of eight. Half 0 is the first eight of a row.
HWY_INLINE Vector splat_two(const float* from) {
  double both = 0;
  hwy::CopyBytes<sizeof both>(from, &both);
  return hn::BitCast(Floats(), hn::Set(hn::Repartition<double, Floats>(), both));
}
HWY_INLINE Vector two_steps(const float* first, const float* second, int half) {
  const __m512i lanes = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i chosen = _mm512_add_epi32(lanes, _mm512_set1_epi32(8 * half));
  return {_mm512_permutex2var_ps(Whole::load(first).raw, chosen, Whole::load(second).raw)};
}
HWY_INLINE Vector add_steps(Vector half0, Vector half1) {
  return hn::ConcatEven(Floats(), half1, half0) + hn::ConcatOdd(Floats(), half1, half0);
}
#endif

// Each odd lane moves to the even one before it, and leaves a zero.
HWY_INLINE Vector partners_of(Vector x) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Xor(x, x);
#else
  return hn::BitCast(Floats(), hn::ShiftRight<32>(hn::BitCast(hn::Repartition<uint64_t, Floats>(), x)));
#endif
}

}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
