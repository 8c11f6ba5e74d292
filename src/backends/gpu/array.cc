#include "backends/gpu/array.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/view.h"

namespace inferry::gpu {

Array Array::dense(std::shared_ptr<const Storage> storage, ElementType type, const Shape& shape) {
  if (shape.count() > kMostElements) {
    throw over_limit("a tensor of shape {} has more than the {} elements that a GPU's kernels can count",
                     to_string(shape), kMostElements)
        .with_remedy("Use a smaller input or batch.");
  }
  return {std::move(storage), type, shape, dense_strides(shape)};
}

bool Array::is_dense() const {
  const Shape wanted = dense_strides(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != wanted[axis]) return shape.count() == 0;
  }
  return true;
}

int Array::alignment() const {
  return static_cast<int>(std::gcd(std::gcd(offset, turn_stride) * static_cast<int64_t>(size_of(type)), int64_t{16}));
}

Array Array::narrow(int axis, int64_t start, int64_t count, int64_t step) const {
  Array part = *this;
  part.shape[axis] = count;
  if (count > 0) part.offset += start * strides[axis];
  if (count > 1) part.strides[axis] *= step;
  return part;
}

Array Array::permute(std::span<const int> order) const {
  Array result = *this;
  for (int axis = 0; const int source : order) {
    result.shape[axis] = shape[source];
    result.strides[axis++] = strides[source];
  }
  return result;
}

Array Array::broadcast_to(const Shape& target) const {
  Array result = *this;
  result.shape = target;
  result.strides = Shape::filled(target.rank(), 0);
  const int added = target.rank() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) result.strides[axis + added] = strides[axis];
  }
  return result;
}

Array Array::at(int axis, int64_t index) const {
  Shape rest;
  for (int other = 0; other < shape.rank(); ++other) {
    if (other != axis) rest.push_back(shape[other]);
  }
  return narrow(axis, index, 1).reshape(rest);
}

// Each stretch of evenly spaced elements has to be a whole number of the target's axes.
std::optional<Array> Array::try_reshape(const Shape& target) const {
  Array result = *this;
  result.shape = target;
  result.strides = Shape::filled(target.rank(), 0);
  if (shape.count() <= 1) return result;
  Shape runs = shape;
  Shape steps = strides;
  collapse_axes(runs, std::span(&steps, 1));
  int run = runs.rank() - 1;
  int64_t covered = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    result.strides[axis] = steps[run] * covered;
    covered *= target[axis];
    if (covered > runs[run]) return std::nullopt;
    if (covered == runs[run]) {
      --run;
      covered = 1;
    }
  }
  return result;
}

}  // namespace inferry::gpu
