#pragma once

#include "backends/gpu/formula.h"
#include "ops/gather.h"

namespace inferry::gpu {

// Gather, with an output of this shape. An index outside the axis fails the run once the device has finished.
Array gather(ScriptWriter& writer, const Formula& data, const Formula& indices, const Gather& op, const Shape& shape);

}  // namespace inferry::gpu
