#pragma once

#include <array>
#include <mutex>

#include "backends/cpu/kernels/gemm.h"
#include "ops/conv.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

struct PackedConv;

// A 3 x 3 filter's transformed weights. The best tile depends on the image's size, so each is made on first use.
class WinogradWeights {
 public:
  // Null unless the convolution is a 3 x 3 of stride 1 with finite weights, and has enough channels to gain.
  static std::shared_ptr<WinogradWeights> make(const Conv& op, const Tensor& weights, WeightStore& store);

  // `store` must outlive this.
  WinogradWeights(std::vector<float> sensitivity, const WeightStore& store)
      : sensitivity_(std::move(sensitivity)), store_(store) {}

  // For tiles of m x m, from the packed weights at `io`; null if the growth budget has no room.
  Packed for_tile(int m, const Shape& weights, Eval& io);
  // For each input channel, the size of its weights relative to the largest channel's.
  const float* sensitivity() const { return sensitivity_.data(); }

 private:
  std::vector<float> sensitivity_;
  const WeightStore& store_;
  std::mutex mutex_;
  std::array<std::shared_ptr<void>, 2> transformed_;
};

// Returns false, having done nothing, where the direct way is faster or the weights do not fit in the budget.
bool convolve_by_winograd(const PackedConv& conv, Eval& io);

}  // namespace inferry::cpu
