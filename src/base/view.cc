#include "base/view.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/with_room.h"

namespace inferry {
namespace {

// Moves elements as bytes, so that one instantiation serves every type of that size.
template <size_t Size>
struct [[gnu::may_alias]] Bytes {
  std::array<std::byte, Size> bytes;
};

template <class T>
void copy_row(const T* from, int64_t from_step, T* to, int64_t to_step, int64_t count) {
  if (to_step == 1 && from_step == 1) {
    std::copy_n(from, count, to);
  } else if (to_step == 1 && from_step == 0) {
    std::fill_n(to, count, T(*from));
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  }
}

// Assigning a string is a call even where both are empty, as padding and fresh tensors are.
void copy_row(const std::string* from, int64_t from_step, std::string* to, int64_t to_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (!from[i * from_step].empty() || !to[i * to_step].empty()) to[i * to_step] = with_room(from[i * from_step]);
  }
}

template <class T>
void copy_as(const View& from, const View& to) {
  Shape shape = to.shape;
  std::array strides{from.strides, to.strides};
  collapse_axes(shape, strides);
  const auto& [read, write] = strides;

  // The last two axes are walked here, and any others by the index.
  const int last = shape.rank() - 1;
  const int64_t rows = last > 0 ? shape[last - 1] : 1;
  const int64_t read_row = last > 0 ? read[last - 1] : 0;
  const int64_t write_row = last > 0 ? write[last - 1] : 0;
  // A transposition goes in strips, so that each cache line read is used up before it is evicted.
  const int64_t strip = read[last] > 1 && read_row == 1 ? 32 : shape[last];
  Shape index = Shape::filled(std::max(last - 1, 0), 0);
  do {
    const T* source = reinterpret_cast<const T*>(from.data) + offset_of(index, read);
    T* target = reinterpret_cast<T*>(to.data) + offset_of(index, write);
    for (int64_t start = 0; start < shape[last]; start += strip) {
      for (int64_t row = 0; row < rows; ++row) {
        copy_row(source + row * read_row + start * read[last], read[last],
                 target + row * write_row + start * write[last], write[last], std::min(strip, shape[last] - start));
      }
    }
  } while (next_index(index, shape));
}

}  // namespace

Shape dense_strides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

View::View(const Tensor& tensor)
    : type(tensor.type()),
      data(static_cast<std::byte*>(const_cast<void*>(tensor.raw()))),
      shape(tensor.shape()),
      strides(dense_strides(tensor.shape())) {}

View View::narrow(int axis, int64_t start, int64_t count, int64_t step) const {
  View view = *this;
  if (count > 0) view.data += start * strides[axis] * static_cast<int64_t>(size_of(type));
  view.shape[axis] = count;
  if (count > 1) view.strides[axis] *= step;
  return view;
}

View View::permute(std::span<const int> order) const {
  View view = *this;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view = *this;
  view.shape = target;
  view.strides = Shape::filled(target.rank(), 0);
  const int added = target.rank() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) view.strides[added + axis] = strides[axis];
  }
  return view;
}

void collapse_axes(Shape& shape, std::span<Shape> strides) {
  int rank = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape[axis];
    if (size == 1) continue;
    const auto continues = [&](const Shape& stride) { return stride[rank - 1] == stride[axis] * size; };
    if (rank > 0 && std::ranges::all_of(strides, continues)) {
      shape[rank - 1] *= size;
    } else {
      shape[rank++] = size;
    }
    for (Shape& stride : strides) stride[rank - 1] = stride[axis];
  }
  const auto cut = [rank](Shape& sizes) { sizes = rank == 0 ? Shape{1} : Shape(std::span(sizes.begin(), rank)); };
  cut(shape);
  std::ranges::for_each(strides, cut);
}

void copy(const View& from, const View& to) {
  if (from.type != to.type || from.shape != to.shape || to.type == ElementType::list) {
    throw internal_error("cannot copy {} {} to {} {}", to_string(from.type), to_string(from.shape), to_string(to.type),
                         to_string(to.shape));
  }
  if (to.shape.count() == 0) return;
  switch (size_of(to.type)) {
    case 1: copy_as<Bytes<1>>(from, to); break;
    case 2: copy_as<Bytes<2>>(from, to); break;
    case 4: copy_as<Bytes<4>>(from, to); break;
    case 8: copy_as<Bytes<8>>(from, to); break;
    default: copy_as<std::string>(from, to);
  }
}

}  // namespace inferry
