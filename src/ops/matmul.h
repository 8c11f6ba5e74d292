#pragma once

#include "graph/op.h"

namespace inferry {

// (a [..., m, k], b [..., k, n]) gives [..., m, n]. Both have rank 2 or more; the leading axes broadcast.
struct MatMul {
  static constexpr std::string_view name = "MatMul";
  bool transpose_b = false;  // b is [..., n, k].

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const MatMul&) const = default;
};

}  // namespace inferry
