#pragma once

#include <span>

#include "base/setting.h"

namespace inferry::pipeline {

// What turns a model's logits into scores, by a step's keys `softmax` and `sigmoid`.
class Activation {
 public:
  explicit Activation(const Setting& step);

  bool is_softmax() const { return softmax_; }
  // `scores` has one for each class. Throws if one is then NaN.
  void apply(std::span<double> scores) const;

 private:
  bool softmax_;
  bool sigmoid_;
};

Error scores_are_nan();

}  // namespace inferry::pipeline
