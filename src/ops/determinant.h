#pragma once

#include "graph/op.h"

namespace inferry {

// [..., n, n] gives [...].
struct Determinant {
  static constexpr std::string_view name = "Determinant";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Determinant&) const = default;
};

}  // namespace inferry
