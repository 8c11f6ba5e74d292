#pragma once

#include <limits>

#include "ops/elementwise.h"

namespace inferry::cpu {

// A run of floats, or one float that stands for all of them.
struct Operand {
  Operand(const float* run) : values(run) {}
  Operand(float value) : scalar(value) {}

  const float* values = nullptr;
  float scalar = 0;
};

// (clamp(round(x), low, high) + shift) * step, which is what a quantiser and the dequantiser after it come to.
struct Snap {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float shift = 0;
  float step = 1;
};
void apply(const Snap& op, const float* x, float* out, int64_t count);

// These have the kinds that a Chain takes. `out` may be an operand.
void apply(const Unary& op, const float* x, float* out, int64_t count);
// At most one operand is a scalar.
void apply(BinaryKind kind, Operand a, Operand b, float* out, int64_t count);

}  // namespace inferry::cpu
