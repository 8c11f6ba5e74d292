#pragma once

#include "graph/op.h"

namespace inferry {

// Pools over whole input cells, as Fast R-CNN and R-FCN do. The inputs and the output are laid out as RoiAlign's.
// A region includes its second corner. A bin outside the input, or a batch index outside the batch, gives 0.
struct RoiPool {
  static constexpr std::string_view name = "RoiPool";
  int64_t height = 1;
  int64_t width = 1;
  float scale = 1;  // From the regions' coordinates to x's.
  // With 0, a region is scaled and then rounded, and each bin takes its maximum. Otherwise it is rounded and then
  // scaled, x's channels are [outputs, groups, groups], and each bin takes the mean of the group at its own position.
  int64_t groups = 0;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const RoiPool&) const = default;
};

}  // namespace inferry
