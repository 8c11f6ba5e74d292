#pragma once

#include "ops/elementwise.h"

namespace inferry::cpu {

// A run of floats, or one float that stands for all of them.
struct Operand {
  Operand(const float* run) : values(run) {}
  Operand(float value) : scalar(value) {}

  const float* values = nullptr;
  float scalar = 0;
};

// These have the kinds that a Chain takes. `out` may be an operand.
void apply(const Unary& op, const float* x, float* out, int64_t count);
// At most one operand is a scalar.
void apply(BinaryKind kind, Operand a, Operand b, float* out, int64_t count);

}  // namespace inferry::cpu
