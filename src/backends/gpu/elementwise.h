#pragma once

#include "backends/gpu/formula.h"
#include "ops/elementwise.h"

namespace inferry::gpu {

// The C for the op, with {0} for an operand of this type. Empty if a device does not have it.
std::string code_for(const Unary& op, ElementType type);

Formula apply(ScriptWriter& writer, const Unary& op, const Formula& x);
Formula apply(ScriptWriter& writer, const Binary& op, const Shape& shape, const Formula& a, const Formula& b);
Formula zero(ElementType type);

}  // namespace inferry::gpu
