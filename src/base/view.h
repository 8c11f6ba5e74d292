#pragma once

#include <span>

#include "inferry/tensor.h"

namespace inferry {

// Row-major strides, in elements.
Shape dense_strides(const Shape& shape);

// A strided window on a tensor's elements. All data movement is a copy between two views.
struct View {
  ElementType type;
  std::byte* data;
  Shape shape;
  Shape strides;  // In elements; zero or negative too.

  explicit View(const Tensor& tensor);

  // `count` positions along `axis`, from `start`, `step` apart.
  [[nodiscard]] View narrow(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // Axis i of the result is axis order[i] of this view.
  [[nodiscard]] View permute(std::span<const int> order) const;
  // By NumPy's rule; the shapes must be compatible.
  [[nodiscard]] View broadcast_to(const Shape& target) const;
};

// Drops axes of size 1, and merges neighbouring axes that are contiguous under every one of `strides`.
// At least one axis remains.
void collapse_axes(Shape& shape, std::span<Shape> strides);

// Steps `index` through `shape` in row-major order. Returns false, with zeros, after the last position.
inline bool next_index(Shape& index, const Shape& shape) {
  for (int axis = index.rank() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

// The offset of `index`, which may be shorter than `strides`.
inline int64_t offset_of(const Shape& index, const Shape& strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.rank(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

// The index on the first `rank` axes of `shape` that row-major order puts at `position`.
inline Shape index_at(int64_t position, const Shape& shape, int rank) {
  Shape index = Shape::filled(rank, 0);
  for (int axis = rank - 1; axis >= 0 && position > 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

// The views have one type and shape, and do not overlap.
void copy(const View& from, const View& to);

}  // namespace inferry
