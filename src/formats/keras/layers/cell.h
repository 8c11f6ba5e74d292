#pragma once

#include "formats/keras/rules.h"
#include "ops/recurrent.h"
#include "ops/window.h"

namespace inferry::keras {

// What a cell makes of a sequence [steps, rows, ...].
struct Unrolled {
  Value sequence;  // The output of each step, in the order of the input.
  Values state;
};

// One recurrent cell, with its weights in the order of gates that Recurrent has.
class RecurrentCell {
 public:
  // `n` is the call of a cell, or of a layer that has one built in. It must outlive this.
  RecurrentCell(Builder& b, LayerCall& n, const Dim& inputs);

  int state_count() const { return op_.cell == Cell::lstm ? 2 : 1; }
  int64_t units() const { return units_; }
  // Whether the two can be the directions of one op.
  bool pairs_with(const RecurrentCell& other) const;

  // The mask, which is [steps, rows], and the first state may be absent. A masked step outputs the state or zeros.
  struct Run {
    Value x;
    Value mask;
    Values first;
    bool backwards = false;
    bool masked_steps_output_h = false;
  };
  Unrolled unroll(const Run& run) const;
  // Runs this cell forwards and `other` backwards. The state has this cell's first, and the sequence is
  // [steps, rows, 2, units].
  Unrolled unroll_pair(const RecurrentCell& other, const Run& run) const;

 private:
  void read_dense_weights(const Dim& inputs);
  void read_convolution_weights(const Dim& inputs);
  Value in_gate_order(Value x) const;
  Unrolled fused(const std::vector<const RecurrentCell*>& cells, const Run& run) const;
  Unrolled looped(const Run& run) const;
  Values step(Builder& b, Value from_x, const Values& state) const;

  Builder& b_;
  LayerCall& n_;
  Recurrent op_;
  bool is_fusable_ = false;  // Its products are dense, and each activation is one op.
  int64_t units_ = 0;
  std::optional<Window> window_;  // Of a convolutional cell.
  Value kernel_;                  // [gates * units, inputs, window...]
  Value recurrent_kernel_;
  Value bias_;
  Value recurrent_bias_;
};

}  // namespace inferry::keras
