#pragma once

#include "ops/recurrent.h"

namespace inferry::cpu {

// A Recurrent whose W and R are packed for each direction, and whose activations are ones that a Chain takes.
// A GRU that resets first has the candidate's part of R apart, as a last input.
struct PackedRecurrent {
  static constexpr std::string_view name = "Recurrent";
  Recurrent op;
  Shape w;  // The original shapes.
  Shape r;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return "packed"; }
  bool operator==(const PackedRecurrent&) const = default;
};

}  // namespace inferry::cpu
