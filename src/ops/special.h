#pragma once

#include "graph/op.h"

namespace inferry {

enum class SpecialKind : uint8_t { erfc, inverse_erf, log_gamma, digamma };

// Functions of floats that are too rare for Unary and its fast kernels.
struct Special {
  static constexpr std::string_view name = "Special";
  SpecialKind kind = SpecialKind::erfc;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Special&) const = default;
};

// (y, x), broadcast together: the angle of the point (x, y).
struct Atan2 {
  static constexpr std::string_view name = "Atan2";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Atan2&) const = default;
};

}  // namespace inferry
