#pragma once

#include "base/memory.h"
#include "inferry/tensor.h"

namespace inferry {

// A tensor to read weights into. On pages of its own it fills with few page faults, and its memory goes back to the
// system as soon as it has been packed.
inline Tensor allocate_weights(ElementType type, const Shape& shape) {
  if (!is_plain(type)) return {type, shape};
  const std::shared_ptr<void> pages = allocate_pages(checked_bytes(shape.count(), size_of(type)));
  return Tensor::borrow(type, shape, pages.get(), pages);
}

// For a tensor that was filled from a file: a bool that holds anything but 0 or 1 is undefined behaviour.
inline void normalize_booleans(Tensor& tensor) {
  if (tensor.type() != ElementType::boolean) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.raw()), tensor.size())) byte = byte != 0 ? 1 : 0;
}

}  // namespace inferry
