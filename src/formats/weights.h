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

}  // namespace inferry
