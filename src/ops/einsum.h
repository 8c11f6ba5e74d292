#pragma once

#include <string_view>

#include "graph/builder.h"

namespace inferry {

// NumPy's einsum, as transposes, sums and matrix products. Operands are contracted from left to right.
Value einsum(Builder& b, std::string_view equation, const Values& operands);

}  // namespace inferry
