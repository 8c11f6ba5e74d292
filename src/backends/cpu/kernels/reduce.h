#pragma once

#include "backends/cpu/kernels/rows.h"

namespace inferry::cpu {

// Each of these works along `rows` contiguous rows of `width` floats, where `width` is at least 1.

// out[row] = scale * the row's elements combined.
void reduce_each_row(Combine how, const float* x, int64_t rows, int64_t width, float scale, float* out);
void softmax_each_row(const float* x, int64_t rows, int64_t width, bool logarithm, float* out);
void normalize_each_row(const float* x, int64_t rows, int64_t width, bool centred, float epsilon, float* out);

}  // namespace inferry::cpu
