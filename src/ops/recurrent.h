#pragma once

#include "ops/elementwise.h"

namespace inferry {

// With X = x W' + input bias and H = h R' + recurrent bias, cut into gates in the order given:
enum class Cell : uint8_t {
  simple,           // h = candidate(X + H)
  lstm,             // Gates i, o, f, g. c = gate(f) * c + gate(i) * candidate(g); h = gate(o) * output(c)
  gru,              // Gates z, r, n. h = (1 - z) * candidate(Xn + (r * h) Rn' + recurrent bias) + z * h
  gru_reset_after,  // The same, with candidate(Xn + r * Hn)
};

enum class Direction : uint8_t { forward, reverse, both };

// A recurrent layer over t steps of b rows, with d directions, h units and g gates.
// Inputs: x [t, b, i], W [d, g * h, i], R [d, g * h, h], input bias [d, g * h], recurrent bias [d, g * h],
// mask [t, b] of booleans, first h [d, b, h]; for an LSTM also first c [d, b, h] and, optionally, peepholes
// [d, 3 * h] for i, o and f. A step whose mask is false leaves the state alone and outputs zeros.
// Outputs: every h [t, b, d, h], last h [d, b, h]; for an LSTM also last c [d, b, h].
struct Recurrent {
  static constexpr std::string_view name = "Recurrent";
  enum Input : uint8_t { kX, kW, kR, kInputBias, kRecurrentBias, kMask, kFirstH, kFirstC, kPeepholes };

  Cell cell = Cell::lstm;
  Direction direction = Direction::forward;
  Unary gate{UnaryKind::sigmoid};
  Unary candidate{UnaryKind::tanh};
  Unary output{UnaryKind::tanh};
  std::optional<float> clip;           // Bounds what `gate` and `candidate` are given.
  bool coupled_gates = false;          // An LSTM's forget gate is 1 - gate(i).
  bool masked_steps_output_h = false;  // Instead of zeros.

  int gates() const;
  int directions() const { return direction == Direction::both ? 2 : 1; }

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Recurrent&) const = default;
};

}  // namespace inferry
