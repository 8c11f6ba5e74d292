#pragma once

#include "graph/op.h"

namespace inferry {

// Arithmetic ops take float32, float64 and, where it has a meaning, the integers, which wrap around on overflow.
// float16 and bfloat16 are for storage: they are moved and cast, and importers compute on them in float32.
// NaN propagates, through relu, min and max too.

enum class UnaryKind : uint8_t {
  abs,
  neg,
  sign,
  floor,
  ceil,
  round,  // Ties to even.
  sqrt,
  reciprocal,
  exp,
  log,
  erf,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  relu,
  leaky_relu,  // x < 0 ? alpha * x : x
  elu,         // beta * (x < 0 ? alpha * expm1(x) : x)
  sigmoid,
  hard_sigmoid,  // clamp(alpha * x + beta, 0, 1)
  hard_swish,    // x * clamp(x / 6 + 1 / 2, 0, 1)
  silu,          // x * sigmoid(x)
  softplus,
  gelu,
  gelu_tanh,
  invert,  // Logical on booleans, bitwise on integers.
  is_nan,  // Gives booleans.
};

std::string_view to_string(UnaryKind kind);

struct Unary {
  static constexpr std::string_view name = "Unary";
  UnaryKind kind = UnaryKind::abs;
  float alpha = 0;
  float beta = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return std::string(to_string(kind)); }
  bool operator==(const Unary&) const = default;

  // The function itself, for the kinds that map floats to floats.
  double apply(double x) const;
};

enum class BinaryKind : uint8_t {
  add,
  sub,
  mul,
  div,        // Integers round towards zero, and division by zero is an error.
  mod,        // Has the divisor's sign, as in Python.
  remainder,  // Has the dividend's sign, as in C.
  pow,
  min,
  max,
  prelu,  // a < 0 ? a * b : a
  bit_and,
  bit_or,
  bit_xor,  // Logical on booleans.
  shift_left,
  shift_right,
  equal,
  less,
  less_equal,  // These give booleans. `equal` takes strings and booleans too.
};

std::string_view to_string(BinaryKind kind);

// Two inputs of one element type, broadcast together.
struct Binary {
  static constexpr std::string_view name = "Binary";
  BinaryKind kind = BinaryKind::add;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return std::string(to_string(kind)); }
  bool operator==(const Binary&) const = default;
};

// (condition, if true, if false), broadcast together. Any element type.
struct Select {
  static constexpr std::string_view name = "Select";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Select&) const = default;
};

// Floats become integers by rounding towards zero; anything but zero is true. Strings are parsed and printed.
struct Cast {
  static constexpr std::string_view name = "Cast";
  ElementType to = ElementType::f32;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Cast&) const = default;
};

}  // namespace inferry
