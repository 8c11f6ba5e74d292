#pragma once

#include <cstdint>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace inferry {

// Treats denormal floats as zero on this thread while it lives: they cost some processors a hundred cycles each.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(mode()) { set_mode(saved_ | kFlushBits); }
  ~FlushDenormals() { set_mode(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__SSE__)
  static constexpr uint32_t kFlushBits = 0x8040;  // MXCSR: flush to zero, and denormals are zero.
  static uint32_t mode() { return _mm_getcsr(); }
  static void set_mode(uint32_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  static constexpr uint32_t kFlushBits = 1U << 24;  // FPCR.FZ
  static uint32_t mode() { return __builtin_aarch64_get_fpcr(); }
  static void set_mode(uint32_t mode) { __builtin_aarch64_set_fpcr(mode); }
#elif defined(__ARM_FP)
  static constexpr uint32_t kFlushBits = 1U << 24;  // FPSCR.FZ, for scalars. NEON always flushes.
  static uint32_t mode() { return __builtin_arm_get_fpscr(); }
  static void set_mode(uint32_t mode) { __builtin_arm_set_fpscr(mode); }
#else
  static constexpr uint32_t kFlushBits = 0;
  static uint32_t mode() { return 0; }
  static void set_mode(uint32_t /*mode*/) {}
#endif

  uint32_t saved_;
};

}  // namespace inferry
