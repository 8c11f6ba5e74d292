#pragma once

#include <functional>

#include "graph/builder.h"
#include "ops/recurrent.h"

namespace inferry {

// One step of a cell, composed from common ops, for a loop's body. The gates lie along the last axis, in the order that
// Cell gives.
struct CellStep {
  using Function = std::function<Value(Value)>;

  Cell cell = Cell::lstm;
  int64_t units = 0;
  Function from_h;  // Gives H.
  Function gate;
  Function candidate;
  Function output;
  // For an LSTM, as in Recurrent. The peepholes are a vector, or absent.
  Value peepholes;
  bool coupled_gates = false;

  // The next h, and for an LSTM the next c. `from_x` is X.
  Values next_state(Builder& b, Value from_x, const Values& state) const;
};

}  // namespace inferry
