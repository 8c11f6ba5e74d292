#pragma once

#include "backends/cpu/winograd_conv.h"

namespace inferry::cpu {

// A picture's first convolution and the pooling one after it, a band of rows at a time. What lies between them would
// be the network's largest tensor by far. The inputs are the first's, then the second's weights and bias.
struct BandedConvs {
  static constexpr std::string_view name = "Conv";
  PackedConv first;
  PooledConv second;

  static bool can_join(const PackedConv& first, const PooledConv& second);

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return first.describe() + ", " + second.describe(); }
  bool operator==(const BandedConvs&) const = default;
};

}  // namespace inferry::cpu
