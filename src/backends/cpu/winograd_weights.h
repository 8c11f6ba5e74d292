#pragma once

#include <array>
#include <mutex>

#include "backends/cpu/kernels/gemm.h"
#include "ops/conv.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

// Outputs are computed this many channels at a time, so that the products are still in the cache when they are
// transformed back. The weights lie in that order too: by such slab, then by position.
inline constexpr int64_t kWinogradSlab = 64;

constexpr int64_t positions_of(int m) { return int64_t{m + 2} * (m + 2); }

// A 3 x 3 filter's transformed weights. The best tile depends on the image's size, so each is made on first use.
class WinogradWeights {
 public:
  // Null unless the convolution is a 3 x 3 of stride 1 with finite weights, and has enough channels to gain.
  static std::shared_ptr<WinogradWeights> make(const Conv& op, const Tensor& weights, WeightStore& store);

  // `store` must outlive this.
  WinogradWeights(const Shape& shape, std::vector<float> sensitivity, const WeightStore& store);

  // For `tiles` of m x m, from the packed weights at `io`. Null where they are not kept: the growth budget has no room,
  // or they are large, and serve so many tiles that making them again costs little.
  Packed kept_for(int m, int64_t tiles, Eval& io);
  // The form of the weights that make_slab() gives.
  Form made_form() const { return balance_.empty() ? Form::floats : Form::balanced; }
  // Transforms the slab from `column` on, for one row of positions. Each becomes a packed matrix, `stride` floats
  // apart.
  void make_slab(int m, int row, const Eval& io, int64_t column, Form form, float* out, int64_t stride) const;
  const float* balance() const { return balance_.data(); }
  // For each input channel, the size of its weights relative to the largest channel's.
  const float* sensitivity() const { return sensitivity_.data(); }

 private:
  int64_t outputs_;
  int64_t channels_;
  std::vector<float> sensitivity_;
  std::vector<float> balance_;  // Of all positions. Empty unless products are paired.
  const WeightStore& store_;
  std::mutex mutex_;
  std::array<std::shared_ptr<void>, 2> transformed_;
};

}  // namespace inferry::cpu
