#pragma once

#include "graph/op.h"

namespace inferry {

// Sorts `candidates` by score, and keeps at most `most` of them: each unless its intersection over union with one that
// is kept already exceeds `overlap`. They index `scores` and `boxes`, which has two opposite corners for each.
void suppress_overlaps(const float* boxes, const float* scores, float overlap, int64_t most,
                       std::vector<int64_t>& candidates);

// (boxes [batch, n, 4], scores [batch, classes, n], most per class, overlap, and optionally a score to exceed).
// A box is two opposite corners. Going down the scores of a class, a box is kept unless its intersection over union
// with a kept one exceeds `overlap`. Gives int64 rows of (batch, class, box).
struct NonMaxSuppression {
  static constexpr std::string_view name = "NonMaxSuppression";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const NonMaxSuppression&) const = default;
};

// (boxes [n, 4], scores [n], most, a score to exceed). The best box is taken, and each other score is multiplied by
// exp(-overlap^2 / (2 * sigma)), over and over. Gives the int64 boxes taken, and the scores that they then had.
struct SoftSuppression {
  static constexpr std::string_view name = "SoftSuppression";
  static constexpr OpTraits traits{.makes_outputs = true};
  float sigma = 1;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const SoftSuppression&) const = default;
};

// (x [batch, height, width, channels], regions [n, 4] as x1, y1, x2, y2, the batch index of each) gives
// [n, height, width, channels]. Each cell combines a grid of bilinear samples.
struct RoiAlign {
  static constexpr std::string_view name = "RoiAlign";
  int64_t height = 1;
  int64_t width = 1;
  int64_t samples = 0;     // Along each side of a cell; 0 means one for each input cell that it covers.
  float scale = 1;         // From the regions' coordinates to x's.
  bool half_pixel = true;  // If not, regions are not shifted, and are at least one cell large.
  bool takes_max = false;  // The largest weighted corner of any sample, instead of the samples' mean.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const RoiAlign&) const = default;
};

}  // namespace inferry
