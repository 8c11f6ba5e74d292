#pragma once

#include "ops/recurrent.h"

namespace inferry::cpu {

// One row of a batch at one step of a recurrent layer. The sums go gate by gate, as Recurrent orders them.
struct CellRow {
  int64_t units;
  const float* from_x;
  const float* next_from_x;  // Fetched meanwhile, since it may be far off in a table.
  float* from_h;             // Overwritten.
  float* h;
  float* c;                // An LSTM's.
  const float* peepholes;  // Or null.
  float* out;              // Gets the new h too.
};

// The activations are ones that a Chain takes.
void advance_cell(const Recurrent& op, const CellRow& row);

// For a GRU that resets first: opens the two gates in `from_h`, and gives `out` the h that the candidate is to read.
// advance_cell() follows once the candidate's sums are there.
void reset_gru(const Recurrent& op, const CellRow& row);

}  // namespace inferry::cpu
