#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/kernels/gemm.h"

namespace inferry::cpu {

// Winograd's inner product: a1 b1 + a2 b2 = (a1 + b2) (a2 + b1) - a1 a2 - b1 b2. The last two terms are summed once for
// each row and column, as its correction, so two additions take the place of every other multiplication. Integers lose
// nothing by it. Floats round about as a plain product does, provided that all the numbers added are of one size. So a
// balanced matrix has its rows and columns scaled to that size, and the rows that it multiplies are scaled to match.
// The scales are powers of two, which lose nothing. A row or a panel that is still too uneven has NaN for a correction,
// and is multiplied plainly.

// Weights are scaled up by no more than the inverse of this. A row or a column that would need more counts as unused.
inline constexpr float kSmallestScale = 0x1p-60F;

// Whether this processor pairs products, and one of this size gains by it.
bool pairing_pays(int64_t depth, int64_t columns);

// The mean size of each row's weights, each relative to its column. The matrix is packed with room for trailers.
// Returns false if some are too large to scale, or not finite.
bool measure_rows(const float* packed, int64_t depth, int64_t columns, float* sizes);

// Turns those sizes into a balance: what each row of the matrix is divided by, and each number that it meets
// multiplied.
void make_balance(std::span<float> sizes);

// Scales the matrix in place and fills its trailers. Returns how many of its columns will be paired.
int64_t balance_matrix(float* packed, int64_t depth, int64_t columns, const float* balance);

void balance_rows(const RowsToPrepare& rows, const float* balance);

}  // namespace inferry::cpu
