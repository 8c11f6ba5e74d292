#pragma once

#include <cstdint>

#include "backends/cpu/kernels/gemm.h"

namespace inferry::cpu {

// `fast` precision multiplies int16, two to a word, which takes half the instructions and half the bytes of float32.
// Of n numbers, word j holds numbers j and j + (n + 1) / 2. Rows and columns are scaled by their L2 norms, so no sum
// can overflow int32.

// Whether this instruction set has the kernel, and a product of this size gains by it.
bool narrowing_pays(int64_t depth, int64_t columns);

// A row that is not finite makes all its products NaN. Unless `step` is 0, the rows are whole multiples of it, which
// are stored as they are.
void narrow_rows(const RowsToPrepare& rows, float step);

// From a packed float32 matrix to a packed narrow one.
void narrow_matrix(const float* packed, int64_t depth, int64_t columns, float* out);

// Gives each column of a narrow matrix its correction for paired products.
void correct_narrow_matrix(float* packed, int64_t depth, int64_t columns);

// narrow_matrix() without loss, if each column is whole multiples of one number, up to this many times it.
inline constexpr int kLargestWholeWeight = 255;
bool whole_matrix(const float* packed, int64_t depth, int64_t columns, float* out);

}  // namespace inferry::cpu
