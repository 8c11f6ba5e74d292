#include "protocols/tensor_budget.h"

#include <bit>

#include "base/errors.h"

namespace inferry::protocols {

static_assert(std::endian::native == std::endian::little);

Error TensorBudget::refusal() const {
  return over_limit("the request's tensors would take more than the limit of {} bytes", limit_)
      .with_remedy("Send fewer rows at a time.");
}

void TensorBudget::charge(int64_t count, size_t size) {
  if (size > 0 && count > room(size)) throw refusal();
  left_ -= static_cast<size_t>(count) * size;
}

Tensor TensorBudget::allocate(ElementType type, const Shape& shape) {
  charge(shape.count(), size_of(type));
  return {type, shape};
}

Tensor tensor_from_bytes(ElementType type, const Shape& shape, std::string_view bytes, TensorBudget& budget) {
  if (bytes.size() % size_of(type) != 0 || bytes.size() / size_of(type) != static_cast<uint64_t>(shape.count())) {
    throw invalid("{} bytes are not {} of shape {}", bytes.size(), to_string(type), to_string(shape))
        .with_remedy("Check the type and the shape.");
  }
  Tensor tensor = budget.allocate(type, shape);
  if (type == ElementType::boolean) {
    std::ranges::transform(bytes, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    bytes.copy(static_cast<char*>(tensor.raw()), bytes.size());
  }
  return tensor;
}

}  // namespace inferry::protocols
