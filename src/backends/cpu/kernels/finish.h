#pragma once

#include <cstdint>
#include <limits>

namespace inferry::cpu {

// An activation cheap enough to apply while the sums are still in registers.
struct Activation {
  enum class Kind : uint8_t { none, clamp, hard_swish, prelu };
  Kind kind = Kind::none;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const float* slopes = nullptr;  // One for each column.
  bool operator==(const Activation&) const = default;
};

// What a kernel does to its sums before it stores them: activation(sum + bias + residual).
struct Finish {
  const float* bias = nullptr;      // One for each column, or null.
  const float* residual = nullptr;  // Laid out like the output, or null.
  Activation activation;

  // For the part of the output that starts `offset` elements in, at `column`.
  Finish at(int64_t offset, int64_t column) const {
    Finish part = *this;
    if (bias != nullptr) part.bias += column;
    if (residual != nullptr) part.residual += offset;
    if (activation.slopes != nullptr) part.activation.slopes += column;
    return part;
  }
};

}  // namespace inferry::cpu
