#pragma once

#include "graph/op.h"

namespace inferry {

// The discrete Fourier transform of [..., n, 2], whose last axis holds real and imaginary parts, or of the real signals
// [..., n, 1]. The result is complex. The inverse divides by n.
struct Fourier {
  static constexpr std::string_view name = "Fourier";
  bool inverse = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Fourier&) const = default;
};

}  // namespace inferry
