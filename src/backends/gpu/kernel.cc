#include "backends/gpu/kernel.h"

#include <fmt/core.h>

#include <bit>

namespace inferry::gpu {

std::string_view shared_definitions() {
  return R"(
typedef float f32;
typedef int i32;
typedef unsigned int u32;
typedef signed char i8;
typedef unsigned char u8;

#define THREAD (GROUP_INDEX * GROUP + LANE)
#define F32_INFINITY as_float(0x7f800000)
#define F32_LOWEST (-3.402823466e38f)
#define I64_HIGHEST ((i64)(~(u64)0 >> 1))

// NaN wins in both.
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

FUNCTION f32 bounded(f32 x, f32 low, f32 high) { return x < low ? low : x > high ? high : x; }
FUNCTION f32 logistic(f32 x) { return 1.0f / (1.0f + exp(-x)); }
FUNCTION f32 floored(f32 rest, f32 divisor) { return rest != 0 && (rest > 0) != (divisor > 0) ? rest + divisor : rest; }
FUNCTION i32 to_i32(f32 x) { return x != x ? 0 : x >= 2147483648.0f ? 2147483647 : (i32)fmax(x, -2147483648.0f); }
FUNCTION i64 to_i64(f32 x) {
  return x != x ? 0 : x >= 9223372036854775808.0f ? I64_HIGHEST : (i64)fmax(x, -9223372036854775808.0f);
}

// Kahan's summation. An infinite total has lost nothing.
#define ACCUMULATE(total, lost, value) { \
  const f32 term = (value) - lost; \
  const f32 next = total + term; \
  lost = fabs(next) < F32_INFINITY ? (next - total) - term : 0.0f; \
  total = next; \
}
)";
}

std::string_view type_name(ElementType type) {
  switch (type) {
    case ElementType::f32: return "f32";
    case ElementType::i32: return "i32";
    case ElementType::i64: return "i64";
    case ElementType::i8: return "i8";
    case ElementType::u8:
    case ElementType::boolean: return "u8";
    default: return {};
  }
}

bool is_device_type(ElementType type) { return !type_name(type).empty(); }

std::string literal(float value) { return fmt::format("as_float({:#x}u)", std::bit_cast<uint32_t>(value)); }

std::string Kernel::source() const {
  std::string text;
  std::string parameters;
  for (const auto& [buffer, array] : buffers) {
    parameters += fmt::format(", GLOBAL char* {0}_base, u64 {0}_offset", buffer);
    text += array.type == ElementType::f16
                ? fmt::format(
                      "#define {0}(i) load_f16({0}_base + {0}_offset, i)\n"
                      "#define set_{0}(i, value) store_f16({0}_base + {0}_offset, i, value)\n",
                      buffer)
                : fmt::format(
                      "#define {0}(i) ((GLOBAL {1}*)({0}_base + {0}_offset))[i]\n"
                      "#define set_{0}(i, value) ({0}(i) = (value))\n",
                      buffer, type_name(array.type));
  }
  for (const auto& [word, value] : words) parameters += ", int " + word;
  if (counts_turns) parameters += ", int turn";
  return fmt::format("{}{}\nKERNEL void run({}) {{{}}}\n", text, definitions, parameters.substr(2), body);
}

}  // namespace inferry::gpu
