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

// A Winograd convolution that reads the parts of a Concat of channels where they lie. It has the convolution's inputs,
// with the first part as the data, and then the other parts.
struct ConcatConv {
  static constexpr std::string_view name = "Conv";
  static constexpr size_t kMaxParts = 6;
  PackedConv conv;

  static bool can_join(size_t parts, const PackedConv& conv);

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  std::string describe() const { return "of parts " + conv.describe(); }
  bool operator==(const ConcatConv&) const = default;
};

}  // namespace inferry::cpu
