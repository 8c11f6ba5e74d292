#pragma once

#include "graph/op.h"
#include "ops/window.h"

namespace inferry {

// Convolutions and pools are channels-last: [batch, spatial..., channels]. Importers of channels-first formats wrap
// them in Transposes, which the layout pass cancels.

// (x, weights [outputs, channels / groups, window...], bias [outputs]).
struct Conv {
  static constexpr std::string_view name = "Conv";
  Window window;
  int64_t groups = 1;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Conv&) const = default;
};

// (x, weights [channels, outputs / groups, window...], bias [outputs]).
// Input cell i adds to output cells i * stride - before + tap * dilation, and the output is
// (input - 1) * stride + extent - before - after long. Padding is always `given`, and negative padding lengthens it.
struct ConvTranspose {
  static constexpr std::string_view name = "ConvTranspose";
  Window window;
  int64_t groups = 1;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ConvTranspose&) const = default;
};

}  // namespace inferry
