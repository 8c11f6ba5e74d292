#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "inferry/export.h"

namespace inferry {

class Tensor;

// The elements of a `string` tensor are std::strings of any bytes. Those of a `list` are Tensors.
enum class ElementType : uint8_t { f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64, boolean, string, list };

// IEEE binary16. Conversions round to nearest, ties to even.
struct INFERRY_API Float16 {
  uint16_t bits = 0;
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
};

// The upper half of a float32.
struct INFERRY_API BFloat16 {
  uint16_t bits = 0;
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
};

INFERRY_API size_t size_of(ElementType type);
// NumPy's spelling: "float32", "int64", "bool", and "string".
INFERRY_API std::string to_string(ElementType type);
INFERRY_API std::optional<ElementType> parse_element_type(std::string_view name);

constexpr bool is_float(ElementType type) { return type <= ElementType::bf16; }
constexpr bool is_integer(ElementType type) { return type >= ElementType::i8 && type <= ElementType::u64; }
// Whether the elements are bare bytes that memcpy may move.
constexpr bool is_plain(ElementType type) { return type <= ElementType::boolean; }

template <class T>
consteval ElementType element_type_of() {
  using std::is_same_v;
  // clang-format off
  if constexpr (is_same_v<T, float>) return ElementType::f32;
  else if constexpr (is_same_v<T, double>) return ElementType::f64;
  else if constexpr (is_same_v<T, Float16>) return ElementType::f16;
  else if constexpr (is_same_v<T, BFloat16>) return ElementType::bf16;
  else if constexpr (is_same_v<T, int8_t>) return ElementType::i8;
  else if constexpr (is_same_v<T, int16_t>) return ElementType::i16;
  else if constexpr (is_same_v<T, int32_t>) return ElementType::i32;
  else if constexpr (is_same_v<T, int64_t>) return ElementType::i64;
  else if constexpr (is_same_v<T, uint8_t>) return ElementType::u8;
  else if constexpr (is_same_v<T, uint16_t>) return ElementType::u16;
  else if constexpr (is_same_v<T, uint32_t>) return ElementType::u32;
  else if constexpr (is_same_v<T, uint64_t>) return ElementType::u64;
  else if constexpr (is_same_v<T, bool>) return ElementType::boolean;
  else if constexpr (is_same_v<T, std::string>) return ElementType::string;
  else if constexpr (is_same_v<T, Tensor>) return ElementType::list;
  else static_assert(sizeof(T) == 0, "not an element type");
  // clang-format on
}

// Calls `visitor.template operator()<T>()` with the C++ type of `type`, which must not be `list`.
template <class Visitor>
decltype(auto) visit_type(ElementType type, Visitor&& visitor) {
  switch (type) {
    case ElementType::f32: return visitor.template operator()<float>();
    case ElementType::f64: return visitor.template operator()<double>();
    case ElementType::f16: return visitor.template operator()<Float16>();
    case ElementType::bf16: return visitor.template operator()<BFloat16>();
    case ElementType::i8: return visitor.template operator()<int8_t>();
    case ElementType::i16: return visitor.template operator()<int16_t>();
    case ElementType::i32: return visitor.template operator()<int32_t>();
    case ElementType::i64: return visitor.template operator()<int64_t>();
    case ElementType::u8: return visitor.template operator()<uint8_t>();
    case ElementType::u16: return visitor.template operator()<uint16_t>();
    case ElementType::u32: return visitor.template operator()<uint32_t>();
    case ElementType::u64: return visitor.template operator()<uint64_t>();
    case ElementType::boolean: return visitor.template operator()<bool>();
    default: return visitor.template operator()<std::string>();
  }
}

}  // namespace inferry
