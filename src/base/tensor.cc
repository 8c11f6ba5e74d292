#include "inferry/tensor.h"

#include <cstring>

#include "base/errors.h"
#include "base/memory.h"
#include "base/with_room.h"

namespace inferry {
namespace {

template <class T>
std::shared_ptr<void> construct_elements(int64_t count) {
  require_room(static_cast<size_t>(count) * sizeof(T));
  const auto elements = std::make_shared<std::vector<T>>(static_cast<size_t>(count));
  return {elements, elements->data()};
}

}  // namespace

Tensor::Tensor(ElementType type, const Shape& shape) : type_(type), shape_(shape), size_(shape.count()) {
  const size_t bytes = checked_bytes(size_, size_of(type));
  if (type == ElementType::string) {
    owner_ = construct_elements<std::string>(size_);
  } else if (type == ElementType::list) {
    owner_ = construct_elements<Tensor>(size_);
  } else {
    owner_ = allocate(bytes);
  }
  data_ = owner_.get();
}

Tensor Tensor::zeros(ElementType type, const Shape& shape) {
  Tensor tensor(type, shape);
  if (is_plain(type)) std::memset(tensor.data_, 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::borrow(ElementType type, const Shape& shape, void* data, std::shared_ptr<void> owner) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.shape_ = shape;
  tensor.size_ = shape.count();
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::clone() const {
  Tensor copy(type_, shape_);
  if (type_ == ElementType::string) {
    copy_with_room(data<std::string>(), size_, copy.data<std::string>());
  } else if (type_ == ElementType::list) {
    std::ranges::transform(values<Tensor>(), copy.data<Tensor>(), &Tensor::clone);
  } else if (size_ > 0) {
    std::memcpy(copy.data_, data_, byte_size());
  }
  return copy;
}

Tensor Tensor::reshaped(const Shape& shape) const {
  require_count(shape, static_cast<size_t>(size_));
  Tensor view = *this;
  view.shape_ = shape;
  return view;
}

void Tensor::require_count(const Shape& shape, size_t count) {
  if (static_cast<uint64_t>(shape.count()) != count) {
    throw invalid("shape {} needs {} elements, but there are {}", to_string(shape), shape.count(), count);
  }
}

void Tensor::refuse_type(ElementType wanted) const {
  throw invalid("a {} tensor was used where {} is needed", to_string(type_), to_string(wanted));
}

}  // namespace inferry
