#pragma once

#include "base/view.h"
#include "graph/op.h"

namespace inferry {

// Axis i of the output is axis order[i] of the input.
struct Transpose {
  static constexpr std::string_view name = "Transpose";
  std::vector<int> order;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Transpose&) const = default;
};

// Joins its inputs along `axis`: [n, 3] and [n, t] on axis 1 give [n, t + 3].
struct Concat {
  static constexpr std::string_view name = "Concat";
  int axis = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Concat&) const = default;
};

// (x, starts, ends), with one start and end for each of `axes`. As in Python, a negative bound counts from the end,
// and bounds are clamped.
struct Slice {
  static constexpr std::string_view name = "Slice";
  std::vector<int> axes;
  std::vector<int64_t> steps;  // One for each axis, never 0.

  void infer(Infer& in) const;
  View view_of(const Eval& io) const;
  void evaluate(Eval& io) const;
  bool operator==(const Slice&) const = default;
};

enum class PadMode : uint8_t {
  constant,
  edge,       // a a | a b c
  reflect,    // c b | a b c
  symmetric,  // b a | a b c
  wrap,       // b c | a b c
};

// (x, before, after, value), with one amount before and after for each of `axes`, and a scalar value of x's type.
// A negative amount crops.
struct Pad {
  static constexpr std::string_view name = "Pad";
  std::vector<int> axes;
  PadMode mode = PadMode::constant;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Pad&) const = default;
};

}  // namespace inferry
