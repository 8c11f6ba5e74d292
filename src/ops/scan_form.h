#pragma once

#include "graph/graph.h"

namespace inferry {

// A loop in its regular form, which the passes make of recurrent Loops.
// (turns, length, states..., sequences..., captures...) gives (last states..., collected...).
// At turn t the body maps (states..., item t of each sequence..., captures...) to (states..., items...), and each item
// becomes entry t of a collected tensor of `length` entries. Entries past the last turn are zeros.
// The states are matrices whose rows the body keeps apart, so a state of one row may be broadcast before the first
// turn.
struct Scan {
  static constexpr std::string_view name = "Scan";
  enum Input : uint8_t { kTurns, kLength, kFirstState };

  int states = 0;
  int sequences = 0;
  Bodies bodies;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const { evaluate(io, {}); }
  bool operator==(const Scan&) const = default;

  int input_count() const { return kFirstState + static_cast<int>(bodies.front()->inputs().size()); }
  int output_count() const { return static_cast<int>(bodies.front()->outputs().size()); }

  // Where this scan's inputs, outputs and body start, in a node that runs several.
  struct Offsets {
    int input = 0;
    int output = 0;
    int body = 0;
  };
  void evaluate(Eval& io, const Offsets& at) const;
  // Checks the turns against the sequences and the length, and gives the outputs their first states and their zeros.
  int64_t start(Eval& io, const Offsets& at) const;
};

}  // namespace inferry
