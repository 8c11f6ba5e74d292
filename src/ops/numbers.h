#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "inferry/element_type.h"

namespace inferry {

// Arithmetic that the reference evaluations share. None of it has undefined behaviour.

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

// These are visit_type for the types that a shape rule has let through.
template <class Visitor>
void visit_number(ElementType type, const Visitor& visitor) {
  visit_type(type, [&]<class T>() {
    if constexpr (Number<T>) visitor.template operator()<T>();
  });
}

template <class Visitor>
void visit_real(ElementType type, const Visitor& visitor) {
  type == ElementType::f32 ? visitor.template operator()<float>() : visitor.template operator()<double>();
}

// What sums and products of T are kept in: precise for floats, and wrapping around for integers.
template <class T>
using Wide = std::conditional_t<std::floating_point<T>, double, uint64_t>;

template <class T>
Wide<T> widen(T value) {
  return static_cast<Wide<T>>(value);
}

// NaN wins in both.
template <class T>
T smaller(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

template <class T>
T larger(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

// Rounds towards zero, and gives 0 for NaN. int32 and int64 saturate; the other types wrap around, as in NumPy.
template <std::integral T>
T to_integer(double value) {
  if (std::isnan(value)) return 0;
  if constexpr (std::same_as<T, uint64_t>) {
    if (value >= 0x1p63) return value >= 0x1p64 ? std::numeric_limits<T>::max() : static_cast<T>(value);
  }
  using Limits = std::numeric_limits<std::conditional_t<std::same_as<T, int32_t>, int32_t, int64_t>>;
  if (value <= static_cast<double>(Limits::min())) return static_cast<T>(Limits::min());
  if (value >= static_cast<double>(Limits::max())) return static_cast<T>(Limits::max());
  return static_cast<T>(static_cast<int64_t>(value));
}

// What Cast does to one element of any type but string.
template <class To, class From>
To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (!std::is_arithmetic_v<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::floating_point<From> && std::integral<To> && Number<To>) {
    return to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace inferry
