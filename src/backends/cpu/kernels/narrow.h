#pragma once

#include <cstdint>

#include "backends/cpu/kernels/gemm.h"

namespace inferry::cpu {

// `fast` precision multiplies int16, two to a word, which takes half the instructions and half the bytes of float32.
// A narrow vector of n numbers is narrow_depth(n) words: word j holds numbers j and j + (n + 1) / 2, and the last is
// the float that scales them back. Rows and columns are scaled by their L2 norms, so no sum can overflow int32.

// Whether this instruction set has the kernel, and a product of this size gains by it.
bool narrowing_pays(int64_t depth, int64_t columns);

// `out` may be `x`. A row that is not finite makes all its products NaN. Unless `step` is 0, the row is whole multiples
// of it, which are stored as they are.
void narrow_row(const float* x, int64_t depth, float step, float* out);

// From a packed float32 matrix to a packed narrow one.
void narrow_matrix(const float* packed, int64_t depth, int64_t columns, float* out);

// The same without loss, if each column is whole multiples of one number, up to this many times it.
inline constexpr int kLargestWholeWeight = 255;
bool whole_matrix(const float* packed, int64_t depth, int64_t columns, float* out);

}  // namespace inferry::cpu
