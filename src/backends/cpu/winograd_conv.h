#pragma once

#include "backends/cpu/conv.h"
#include "ops/pool.h"

namespace inferry::cpu {

// Returns false, having done nothing, where the direct way is faster.
bool convolve_by_winograd(const PackedConv& conv, Eval& io);

// A Winograd convolution, and a max pool of 2 x 2 that takes each tile as it is made. It has the convolution's inputs.
struct PooledConv {
  static constexpr std::string_view name = "Conv";
  PackedConv conv;
  Pool pool;

  static bool can_join(const PackedConv& conv, const Pool& pool);

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return conv.describe() + ", max 2x2"; }
  bool operator==(const PooledConv&) const = default;
};

}  // namespace inferry::cpu
