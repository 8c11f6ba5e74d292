#pragma once

#include "ops/compose.h"
#include "ops/indexing.h"

// Rows of different lengths, laid end to end along a first axis. Their `splits` are where each row starts, and then
// where the last one ends. Their `owners` are the row of each element. Both are int64 vectors, and counts are scalars.
namespace inferry {

Value splits_from_lengths(Builder& b, Value lengths);
Value lengths_from_splits(Builder& b, Value splits);
Value lengths_from_owners(Builder& b, Value owners, Value rows);
Value owners_from_splits(Builder& b, Value splits);
// The position of each element in its row.
Value columns_from_splits(Builder& b, Value splits);
// The length of the longest row, or 0.
Value longest_row(Builder& b, Value splits);

// The positions that put a vector in order. Ties keep theirs.
Value sorting_order(Builder& b, Value keys, bool descending = false);
// [rows, ...]: each starts as the scalar `first`, and is combined with the slices of x that it owns, in any order.
Value combine_rows(Builder& b, ScatterKind kind, Value x, Value owners, Value rows, Value first);
// For rows of rows, outermost splits first: one vector for each axis of the dense form, of each element's index there.
Values ragged_indices(Builder& b, const Values& nested_splits);
// The dense form, with a scalar in `sizes` for each of those axes. What does not fit is dropped.
Value ragged_to_dense(Builder& b, Value values, const Values& nested_splits, const Values& sizes, Value fill);

// Throws unless the splits start at 0, never fall, and end at `count`.
void check_splits(std::span<const int64_t> splits, int64_t count);

}  // namespace inferry
