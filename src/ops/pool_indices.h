#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace inferry {

// For each output of a max Pool of float64, the int64 position of its first maximum among the input's spatial cells, or
// -1 for a window of padding alone.
struct MaxPoolIndices {
  static constexpr std::string_view name = "MaxPoolIndices";
  Window window;
  bool column_major = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const MaxPoolIndices&) const = default;
};

}  // namespace inferry
