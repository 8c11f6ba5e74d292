#pragma once

#include <cmath>

#include "formats/tensorflow/rules.h"
#include "ops/arrange.h"
#include "ops/check.h"
#include "ops/formulas.h"
#include "ops/subscript.h"

// What the tables of ordinary ops share.
namespace inferry::tensorflow {

inline Value as_int64(Builder& b, Value x) { return cast(b, x, ElementType::i64); }
// An integer input of one element, as an int64 scalar.
inline Value size_input(Builder& b, TfNode& n, int index) { return as_int64(b, n.scalar_input(index)); }
inline Value flattened(Builder& b, Value x) { return merge_axes(b, x, 0, x.rank()); }
// A constant input that counts axes of a tensor of this rank.
inline int axis_input(TfNode& n, int index, int rank) {
  return normalize_axis(n.constant_integer(index, "the axis"), rank);
}
// A constant input of one string.
std::string text_input(Builder& b, TfNode& n, int index, std::string_view what);
// An attribute that counts things: at least `least`, and small enough to multiply by another.
int64_t count_attribute(TfNode& n, std::string_view name, int64_t least, std::optional<int64_t> fallback = {});
// An attribute that gives the number of outputs.
int64_t output_count_attribute(TfNode& n, std::string_view name);

Value stack(Builder& b, const Values& parts, int64_t axis);
// Drops the axes if `keep_dims` is not set.
Value without_reduced(Builder& b, TfNode& n, Value x, const Integers& axes);
// Indices that refuse to count from the end, as TensorFlow's do.
Value non_negative(Builder& b, Value indices);
// [rank] sizes give the distance between neighbours on each axis of a row-major tensor.
Value strides_of(Builder& b, Value sizes);

inline Value equal(Builder& b, Value x, Value y) { return binary(b, BinaryKind::equal, x, y); }
inline Value both(Builder& b, Value x, Value y) { return binary(b, BinaryKind::bit_and, x, y); }
inline Value either(Builder& b, Value x, Value y) { return binary(b, BinaryKind::bit_or, x, y); }
inline Value inverted(Builder& b, Value x) { return unary(b, UnaryKind::invert, x); }
inline Value is_zero(Builder& b, Value x) { return equal(b, x, zero(b, x.element())); }
inline Value is_negative(Builder& b, Value x) { return less(b, x, zero(b, x.element())); }
// `y`, or 0 wherever `x` is.
inline Value zero_with(Builder& b, Value x, Value y) { return select(b, is_zero(b, x), zero(b, y.element()), y); }
template <class Y>
Value minimum(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::min, x, y);
}
template <class Y>
Value maximum(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::max, x, y);
}
// Reduces one axis, and drops it.
inline Value reduce_axis(Builder& b, ReduceKind kind, Value x, int64_t axis) {
  return squeeze(b, reduce(b, kind, x, {axis}), {axis});
}

// Whether `data_format` puts the channels second.
bool has_channels_first(TfNode& n);

}  // namespace inferry::tensorflow
