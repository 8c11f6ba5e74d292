#pragma once

#include "backends/cpu/conv.h"

namespace inferry::cpu {

void convolve_by_lines(const PackedConv& conv, Eval& io);

// A pointwise convolution and the two-dimensional depthwise one after it, neither with a residual. The wide tensor
// between them exists only a few lines at a time, in the cache of the core that uses them.
// Its inputs are the expansion's, and then the filter's weights and bias.
struct ExpandedDepthwise {
  static constexpr std::string_view name = "Conv";
  PackedConv expansion;
  PackedConv filter;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return expansion.describe() + ", " + filter.describe(); }
  bool operator==(const ExpandedDepthwise&) const = default;
};

}  // namespace inferry::cpu
