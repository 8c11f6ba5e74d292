#pragma once

#include <span>

#include "inferry/tensor.h"

namespace inferry {

// Joins tensors along their first axis. There is at least one, and they agree in type and in every other size.
Tensor join_rows(std::span<const Tensor> parts);

// A copy of `count` rows, from `first`.
Tensor copy_rows(const Tensor& tensor, int64_t first, int64_t count);

}  // namespace inferry
