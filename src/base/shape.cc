#include "inferry/shape.h"

#include "base/errors.h"

namespace inferry {

Shape Shape::filled(int rank, int64_t size) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(size);
  return shape;
}

int64_t Shape::count(int first, int last) const {
  // Zeros are left out of the product, so that no stride of an empty tensor can overflow either.
  // Counting in the width of an address lets any size of a tensor serve as an index or a length.
  ptrdiff_t product = 1;
  bool empty = false;
  for (int axis = first; axis < last; ++axis) {
    if (sizes_[axis] < 0) throw invalid("size {} on axis {} is negative", sizes_[axis], axis);
    if (sizes_[axis] == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, sizes_[axis], &product)) {
      throw over_limit("shape {} has more elements than {} bits can count", to_string(*this), 8 * sizeof product);
    }
  }
  return empty ? 0 : product;
}

void Shape::refuse_rank() { throw over_limit("a tensor has more than {} dimensions", kMaxRank); }

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += size < 0 ? "?" : std::to_string(size);
  }
  return text + "]";
}

}  // namespace inferry
