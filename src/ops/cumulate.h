#pragma once

#include "graph/op.h"

namespace inferry {

enum class CumulateKind : uint8_t { sum, product, log_sum_exp };

// Running totals along `axis`.
struct Cumulate {
  static constexpr std::string_view name = "Cumulate";
  CumulateKind kind = CumulateKind::sum;
  int axis = 0;
  bool exclusive = false;  // An element is left out of its own total.
  bool backwards = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Cumulate&) const = default;
};

}  // namespace inferry
