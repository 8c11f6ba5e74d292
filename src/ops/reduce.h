#pragma once

#include "graph/op.h"

namespace inferry {

// On booleans, min is "all" and max is "any".
enum class ReduceKind : uint8_t { sum, mean, product, min, max };

// Reduces `axes` to size 1. Over no elements the result is the identity: 0, NaN, 1, the highest and the lowest value.
struct Reduce {
  static constexpr std::string_view name = "Reduce";
  ReduceKind kind = ReduceKind::sum;
  std::vector<int> axes;  // Ascending.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Reduce&) const = default;
};

// exp(x - max) / sum along `axis`, or its logarithm. A row that is all -infinity, or holds NaN or +infinity, gives NaN.
struct Softmax {
  static constexpr std::string_view name = "Softmax";
  int axis = 0;
  bool logarithm = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Softmax&) const = default;
};

// (x - mean) / sqrt(variance + epsilon) over `axes`: the core of layer, instance and group normalisation.
struct Normalize {
  static constexpr std::string_view name = "Normalize";
  std::vector<int> axes;  // Ascending.
  float epsilon = 0;
  bool centred = true;  // If not, the mean is taken as 0, which gives RMS normalisation.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Normalize&) const = default;
};

}  // namespace inferry
