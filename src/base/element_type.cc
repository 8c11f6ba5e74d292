#include "inferry/element_type.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "inferry/tensor.h"

namespace inferry {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
};

constexpr auto kTypes = std::to_array<TypeFacts>({
    {"float32", 4},
    {"float64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
    {"string", sizeof(std::string)},
    {"list", sizeof(Tensor)},
});

// Drops the low `bits` bits, rounding to nearest with ties to even.
uint32_t round_off(uint32_t value, int bits) {
  return (value + (1U << (bits - 1)) - 1 + ((value >> bits) & 1)) >> bits;
}

constexpr uint32_t kHalfBiasShift = (127U - 15U) << 23;

}  // namespace

size_t size_of(ElementType type) { return kTypes[static_cast<size_t>(type)].size; }

std::string to_string(ElementType type) { return std::string(kTypes[static_cast<size_t>(type)].name); }

std::optional<ElementType> parse_element_type(std::string_view name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

Float16::Float16(float value) {
  const float size = std::fabs(value);
  uint32_t magnitude = 0;
  if (std::isnan(value)) {
    magnitude = 0x7E00;
  } else if (size >= 65520.0F) {
    magnitude = 0x7C00;
  } else if (size < 0x1p-14F) {
    magnitude = static_cast<uint32_t>(std::nearbyint(size * 0x1p24F));
  } else {
    magnitude = round_off(std::bit_cast<uint32_t>(size) - kHalfBiasShift, 13);
  }
  bits = static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000U : 0U));
}

Float16::operator float() const {
  const uint32_t magnitude = bits & 0x7FFFU;
  float size = 0;
  if (magnitude > 0x7C00) {
    size = std::numeric_limits<float>::quiet_NaN();
  } else if (magnitude == 0x7C00) {
    size = std::numeric_limits<float>::infinity();
  } else if (magnitude < 0x400) {
    size = static_cast<float>(magnitude) * 0x1p-24F;
  } else {
    size = std::bit_cast<float>((magnitude << 13) + kHalfBiasShift);
  }
  return (bits & 0x8000U) != 0 ? -size : size;
}

BFloat16::BFloat16(float value)
    : bits(static_cast<uint16_t>(std::isnan(value) ? 0x7FC0 : round_off(std::bit_cast<uint32_t>(value), 16))) {}

BFloat16::operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

}  // namespace inferry
