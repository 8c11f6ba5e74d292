#pragma once

#include "graph/builder.h"
#include "ops/resize.h"

namespace inferry {

// A Resize without the axes that are known to stay as they are, since kernels are fast on the spatial ones alone.
Value resize_changed_axes(Builder& b, Resize op, Value x, Value target);

// A nearest Resize that takes the cell below on an axis that grows, and the cell above on one that shrinks.
Value resize_by_direction(Builder& b, Resize op, Value x, Value target);

}  // namespace inferry
