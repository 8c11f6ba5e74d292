#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "base/errors.h"
#include "inferry/element_type.h"

namespace inferry::protocols {

// Copies the start of a message's typed list, whose integers may be wider than the tensor's. A 16-bit float comes as
// its bits.
template <class T, class List>
void copy_list(const List& list, std::span<T> values) {
  using Given = typename List::value_type;
  if constexpr (std::is_same_v<T, Given>) {
    std::copy_n(list.begin(), values.size(), values.begin());
  } else {
    std::transform(list.begin(), list.begin() + values.size(), values.begin(), [](Given given) {
      T value{};
      if constexpr (std::is_class_v<T>) {
        value.bits = static_cast<uint16_t>(given);
      } else if (std::in_range<T>(given)) {
        value = static_cast<T>(given);
      } else {
        throw invalid("{} is not a valid {}", given, to_string(element_type_of<T>()));
      }
      return value;
    });
  }
}

}  // namespace inferry::protocols
