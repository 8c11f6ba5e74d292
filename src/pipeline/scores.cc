#include "pipeline/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.h"

namespace inferry::pipeline {

Activation::Activation(const Setting& step)
    : softmax_(step.flag_or("softmax", false)), sigmoid_(step.flag_or("sigmoid", false)) {
  if (softmax_ && sigmoid_)
    throw step.blame(invalid("`softmax` and `sigmoid` exclude each other").with_remedy("Keep one."));
}

void Activation::apply(std::span<double> scores) const {
  if (softmax_ && !scores.empty()) {
    const double most = std::ranges::max(scores);
    for (double& score : scores) score = std::exp(score - most);
    const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
    for (double& score : scores) score /= total;
  } else if (sigmoid_) {
    for (double& score : scores) score = 1 / (1 + std::exp(-score));
  }
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) throw scores_are_nan();
}

Error scores_are_nan() {
  return invalid("the scores include NaN, and cannot be ranked")
      .with_remedy("Check the model, and the `scale`, `mean` and `std` of its input.");
}

}  // namespace inferry::pipeline
