#pragma once

#include "graph/builder.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace inferry {

// Shorthand for adding common nodes, shared by importers and rewrites. Axes may be negative here, and are checked.
// A call that would change nothing returns its input.

// `axis` in [0, rank). Throws if it is outside [-rank, rank).
int normalize_axis(int64_t axis, int rank);
// The same for each, sorted. Throws on a repeat.
std::vector<int> normalize_axes(const std::vector<int64_t>& axes, int rank);

// Constants: a scalar of any numeric type, an int64 scalar, and an int64 vector.
Value scalar(Builder& b, ElementType type, double value);
Value integer(Builder& b, int64_t value);
Value integers(Builder& b, const std::vector<int64_t>& values);
// A tensor of one value, with the sizes in an int64 vector.
Value filled(Builder& b, ElementType type, double value, Value sizes);

Value unary(Builder& b, UnaryKind kind, Value x);
Value binary(Builder& b, BinaryKind kind, Value x, Value y);
// With `y` as a scalar of x's type.
Value binary(Builder& b, BinaryKind kind, Value x, double y);
template <class Y>
Value add(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::add, x, y);
}
template <class Y>
Value sub(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::sub, x, y);
}
template <class Y>
Value mul(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::mul, x, y);
}
template <class Y>
Value div(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::div, x, y);
}
Value select(Builder& b, Value condition, Value if_true, Value if_false);
Value cast(Builder& b, Value x, ElementType to);

Value shape_of(Builder& b, Value x);
// The sizes of axes [first, last), as an int64 vector.
Value sizes_of(Builder& b, Value x, int first, int last);
// The size of one axis, as an int64 scalar.
Value size_of(Builder& b, Value x, int64_t axis);
Value reshape(Builder& b, Value x, Value sizes);
Value reshape(Builder& b, Value x, const std::vector<int64_t>& sizes);
// Makes one axis of axes [first, last); an empty range inserts an axis of size 1.
Value merge_axes(Builder& b, Value x, int first, int last);
Value squeeze(Builder& b, Value x, const std::vector<int64_t>& axes);
Value unsqueeze(Builder& b, Value x, const std::vector<int64_t>& axes);
// Puts axes of size 1 in front, up to `rank`.
Value with_rank(Builder& b, Value x, int rank);

Value transpose(Builder& b, Value x, const std::vector<int>& order);
Value move_axis(Builder& b, Value x, int64_t from, int64_t to);
inline Value to_channels_last(Builder& b, Value x) { return move_axis(b, x, 1, -1); }
inline Value to_channels_first(Builder& b, Value x) { return move_axis(b, x, -1, 1); }
Value concat(Builder& b, const Values& parts, int64_t axis);
// x[start:end] along one axis. The Value bounds are int64, of one element each.
Value slice(Builder& b, Value x, int64_t axis, int64_t start, int64_t end);
Value slice(Builder& b, Value x, int64_t axis, Value start, Value end);
Value gather(Builder& b, Value x, Value indices, int64_t axis);
// Joins a list's items along `axis`, which is a new one if `stack`.
Value list_concat(Builder& b, Value list, int64_t axis, bool stack);

// Keeps the reduced axes, with size 1.
Value reduce(Builder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes);
// NumPy's matmul, vectors included.
Value matmul(Builder& b, Value x, Value y);

}  // namespace inferry
