#pragma once

#include "ops/compose.h"
#include "ops/movement.h"

namespace inferry {

// Rearrangements composed from common ops. Axes are in [0, rank), and sizes stay symbolic. A size given as a Value is
// an int64 of one element.

// The axes [first, last).
std::vector<int64_t> axes_from(int first, int last);
// An int64 vector of these scalars and vectors, in turn.
Value join_sizes(Builder& b, const Values& parts);
// The int64 vector 0, 1, ... below `count`, along `axis` of a tensor of rank `rank`.
Value positions(Builder& b, Value count, int axis = 0, int rank = 1);
// Zero, false or the empty string, as a scalar.
Value zero(Builder& b, ElementType type);
// Puts axes of size 1 at the end, up to `rank`.
Value with_trailing_rank(Builder& b, Value x, int rank);
Value expand(Builder& b, Value x, Value sizes);
// Element `index` along `axis`, without that axis.
Value pick(Builder& b, Value x, int axis, int64_t index);

// Makes one axis into several of these sizes.
Value split_axis(Builder& b, Value x, int axis, const Values& sizes);
// Makes one axis into [count, size / count].
Value split_axis(Builder& b, Value x, int axis, int64_t count);
// x itself, or an error (at the latest when it runs) if the axis has another size.
Value require_size(Builder& b, Value x, int axis, Value size);
// Cuts x into parts of these sizes, which must add up to the axis.
Values split(Builder& b, Value x, int axis, const Values& sizes);

// a b a b
Value tile(Builder& b, Value x, int axis, Value count);
// a a b b
Value repeat(Builder& b, Value x, int axis, Value count);
Value reverse(Builder& b, Value x, int axis);
// Reverses the first lengths[row] steps of each row.
Value reverse_sequences(Builder& b, Value x, Value lengths, int row_axis, int step_axis);
// A negative amount crops.
Value pad(Builder& b, Value x, int axis, Value before, Value after, Value fill);

// Which changes faster along the channels: the position in a block, or the channel.
enum class BlockOrder : uint8_t { blocks_first, channels_first };
// These take [batch, channels, spatial...].
Value depth_to_space(Builder& b, Value x, int64_t block, BlockOrder order);
Value space_to_depth(Builder& b, Value x, int64_t block, BlockOrder order);

// Booleans with a new `axis` of size `depth`, true at each index. An index outside it gives no true.
Value one_hot(Builder& b, Value indices, Value depth, int axis);
// Column minus row, for each cell of x's last two axes.
Value diagonal_offsets(Builder& b, Value x);
// The slices along `axis` whose element of the boolean vector `keep` is true.
Value compress(Builder& b, Value x, Value keep, int axis);

}  // namespace inferry
