#include "ops/arrange.h"

#include <numeric>

#include "base/errors.h"
#include "ops/indexing.h"
#include "ops/rules.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "ops/subscript.h"

namespace inferry {
namespace {

Value as_scalar(Builder& b, Value x) { return reshape(b, x, std::vector<int64_t>{}); }

Value copies(Builder& b, Value x, int axis, Value count, int new_axis) {
  if (known(count) == 1) return x;
  if (x.dim(axis) == 1)
    return expand(b, x, join_sizes(b, {sizes_of(b, x, 0, axis), count, sizes_of(b, x, axis + 1, x.rank())}));
  const Value sizes = join_sizes(b, {sizes_of(b, x, 0, new_axis), count, sizes_of(b, x, new_axis, x.rank())});
  return merge_axes(b, expand(b, unsqueeze(b, x, {new_axis}), sizes), axis, axis + 2);
}

}  // namespace

std::vector<int64_t> axes_from(int first, int last) {
  std::vector<int64_t> axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value join_sizes(Builder& b, const Values& parts) {
  Values vectors;
  for (const Value part : parts) vectors.push_back(with_rank(b, part, 1));
  return vectors.empty() ? integers(b, {}) : concat(b, vectors, 0);
}

Value positions(Builder& b, Value count, int axis, int rank) {
  const Value range = b.emit(Range{}, {integer(b, 0), as_scalar(b, count), integer(b, 1)});
  return with_trailing_rank(b, with_rank(b, range, axis + 1), rank);
}

Value zero(Builder& b, ElementType type) { return b.constant(Tensor::zeros(type, {})); }

Value with_trailing_rank(Builder& b, Value x, int rank) { return unsqueeze(b, x, axes_from(x.rank(), rank)); }

Value expand(Builder& b, Value x, Value sizes) { return b.emit(Expand{}, {x, sizes}); }

Value pick(Builder& b, Value x, int axis, int64_t index) { return gather(b, x, integer(b, index), axis); }

Value split_axis(Builder& b, Value x, int axis, const Values& sizes) {
  return reshape(b, x,
                 join_sizes(b, {sizes_of(b, x, 0, axis), join_sizes(b, sizes), sizes_of(b, x, axis + 1, x.rank())}));
}

Value split_axis(Builder& b, Value x, int axis, int64_t count) {
  require_axis(axis, x.rank());
  if (count < 1 || x.dim(axis).fixed().value_or(0) % count != 0) {
    throw invalid("axis {} of shape {} does not divide into {} parts", axis, to_string(x.dims()), count);
  }
  return split_axis(b, x, axis, {integer(b, count), div(b, size_of(b, x, axis), integer(b, count))});
}

Value require_size(Builder& b, Value x, int axis, Value size) {
  require_axis(axis, x.rank());
  const std::optional<int64_t> wanted = known(size);
  if (wanted && differs(*wanted, x.dim(axis))) {
    throw invalid("axis {} of shape {} must have size {}", axis, to_string(x.dims()), *wanted);
  }
  return size.type().integers() == Dims{x.dim(axis)} ? x : split_axis(b, x, axis, Values{size});
}

Values split(Builder& b, Value x, int axis, const Values& sizes) {
  Values bounds{integer(b, 0)};
  for (const Value size : sizes) {
    if (const int64_t number = known(size).value_or(0); number < 0) {
      throw invalid("a part cannot have size {}", number);
    }
    bounds.push_back(add(b, bounds.back(), as_scalar(b, size)));
  }
  x = require_size(b, x, axis, bounds.back());
  Values parts;
  for (size_t part = 0; part < sizes.size(); ++part) {
    parts.push_back(require_size(b, slice(b, x, axis, bounds[part], bounds[part + 1]), axis, sizes[part]));
  }
  return parts;
}

Value tile(Builder& b, Value x, int axis, Value count) { return copies(b, x, axis, count, axis); }

Value repeat(Builder& b, Value x, int axis, Value count) { return copies(b, x, axis, count, axis + 1); }

Value reverse(Builder& b, Value x, int axis) {
  return b.emit(Slice{.axes = {axis}, .steps = {-1}}, {x, integers(b, {-1}), integers(b, {INT64_MIN})});
}

Value reverse_sequences(Builder& b, Value x, Value lengths, int row_axis, int step_axis) {
  if (row_axis == 1 && step_axis == 0)
    return move_axis(b, reverse_sequences(b, move_axis(b, x, 1, 0), lengths, 0, 1), 0, 1);
  lengths = require_size(b, cast(b, lengths, ElementType::i64), 0, size_of(b, x, row_axis));
  lengths = with_trailing_rank(b, with_rank(b, lengths, row_axis + 1), x.rank());
  const Value step = positions(b, size_of(b, x, step_axis), step_axis, x.rank());
  const Value source = select(b, binary(b, BinaryKind::less, step, lengths), sub(b, sub(b, lengths, 1), step), step);
  if (row_axis + step_axis != 1) return b.emit(GatherElements{step_axis}, {x, expand(b, source, shape_of(b, x))});

  // In the usual layouts whole steps move at once.
  return b.emit(GatherND{1}, {x, unsqueeze(b, squeeze(b, source, axes_from(2, x.rank())), {2})});
}

Value pad(Builder& b, Value x, int axis, Value before, Value after, Value fill) {
  if (known(before) == 0 && known(after) == 0) return x;
  return b.emit(Pad{.axes = {axis}}, {x, with_rank(b, before, 1), with_rank(b, after, 1), fill});
}

Value depth_to_space(Builder& b, Value x, int64_t block, BlockOrder order) {
  const int spatial = x.rank() - 2;
  const bool blocks_first = order == BlockOrder::blocks_first;
  Values depth(spatial, integer(b, block));
  Value channels = size_of(b, x, 1);
  for (const Value side : depth) channels = div(b, channels, side);
  depth.insert(blocks_first ? depth.end() : depth.begin(), channels);
  std::vector<int> axes{0, blocks_first ? spatial + 1 : 1};
  for (int axis = 0; axis < spatial; ++axis)
    axes.insert(axes.end(), {spatial + 2 + axis, axis + (blocks_first ? 1 : 2)});
  x = transpose(b, split_axis(b, x, 1, depth), axes);
  for (int axis = 2 * spatial; axis >= 2; axis -= 2) x = merge_axes(b, x, axis, axis + 2);
  return x;
}

Value space_to_depth(Builder& b, Value x, int64_t block, BlockOrder order) {
  const int spatial = x.rank() - 2;
  const Value side = integer(b, block);
  for (int axis = spatial + 1; axis >= 2; --axis) x = split_axis(b, x, axis, {div(b, size_of(b, x, axis), side), side});
  std::vector<int> axes{0};
  for (int axis = 3; axis < x.rank(); axis += 2) axes.push_back(axis);
  axes.insert(order == BlockOrder::blocks_first ? axes.end() : axes.begin() + 1, 1);
  for (int axis = 2; axis < x.rank(); axis += 2) axes.push_back(axis);
  return merge_axes(b, transpose(b, x, axes), 1, spatial + 2);
}

Value one_hot(Builder& b, Value indices, Value depth, int axis) {
  return binary(b, BinaryKind::equal, unsqueeze(b, cast(b, indices, ElementType::i64), {axis}),
                positions(b, depth, axis, indices.rank() + 1));
}

Value diagonal_offsets(Builder& b, Value x) {
  return sub(b, positions(b, size_of(b, x, -1), 1, 2), positions(b, size_of(b, x, -2), 0, 2));
}

Value compress(Builder& b, Value x, Value keep, int axis) {
  return gather(b, x, squeeze(b, b.emit(NonZero{}, {keep}), {0}), axis);
}

}  // namespace inferry
