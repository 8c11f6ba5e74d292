#pragma once

#include "graph/op.h"

namespace inferry {

// CTC decoding of (float32 log probabilities [steps, rows, classes], int64 lengths [rows]), whose last class is the
// blank. Gives the log probabilities [rows, paths] of the best paths, and then the int64 labels and row splits of each.
struct CtcBeamSearch {
  static constexpr std::string_view name = "CtcBeamSearch";
  static constexpr OpTraits traits{.makes_outputs = true};
  int64_t width = 1;
  int64_t paths = 1;
  bool merges_repeats = false;  // Even those that a blank divides.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const CtcBeamSearch&) const = default;
};

}  // namespace inferry
