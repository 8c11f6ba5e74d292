#pragma once

#include <cstddef>
#include <cstdint>

#include "inferry/error.h"
#include "inferry/tensor.h"

namespace inferry::protocols {

// The memory that one request's tensors may take. A few bytes on the wire can stand for many.
class TensorBudget {
 public:
  explicit TensorBudget(size_t limit) : limit_(limit), left_(limit) {}

  // How many more values of that size there is room for.
  int64_t room(size_t size) const { return static_cast<int64_t>(left_ / size); }
  Error refusal() const;
  // These throw resource_exhausted if there is no room.
  void charge(int64_t count, size_t size);
  Tensor allocate(ElementType type, const Shape& shape);

 private:
  size_t limit_;
  size_t left_;
};

// Little-endian numbers or booleans with no padding. Throws unless the bytes fill the shape exactly.
Tensor tensor_from_bytes(ElementType type, const Shape& shape, std::string_view bytes, TensorBudget& budget);

}  // namespace inferry::protocols
