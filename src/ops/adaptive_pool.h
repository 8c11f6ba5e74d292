#pragma once

#include <array>

#include "graph/builder.h"

namespace inferry {

// Pools x [batch, channels, spatial...] to these spatial sizes. Of n input cells, output cell i of m takes those from
// floor(i * n / m) up to ceil((i + 1) * n / m).
Value adaptive_average_pool(Builder& b, Value x, const std::vector<int64_t>& sizes);
// Also gives the int64 position of each first maximum among the input's spatial cells.
std::array<Value, 2> adaptive_max_pool(Builder& b, Value x, const std::vector<int64_t>& sizes);

}  // namespace inferry
