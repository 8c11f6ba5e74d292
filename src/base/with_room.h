#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/resident_memory.h"

namespace inferry {

// Returns an element, once a copy of it is known to fit. A tensor's shape does not bound what its strings take, so
// whatever repeats elements goes through this.
template <class T>
const T& with_room(const T& element) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (element.size() > std::string().capacity()) require_room(element.size());
  }
  return element;  // NOLINT(bugprone-return-const-ref-from-parameter): it is copied in the same expression.
}

// As std::copy_n.
template <class T>
T* copy_with_room(const T* from, int64_t count, T* to) {
  if constexpr (std::is_same_v<T, std::string>) return std::transform(from, from + count, to, with_room<T>);
  return std::copy_n(from, count, to);
}

}  // namespace inferry
