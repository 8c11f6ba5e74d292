#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace inferry {

inline constexpr size_t kAlignment = 64;  // A cache line, and the widest vector.

template <class T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

// count * element_size. Throws resource_exhausted if that is more than the process may use.
size_t checked_bytes(int64_t count, size_t element_size);

// Uninitialised, aligned memory from the heap.
std::shared_ptr<void> allocate(size_t bytes);

// For long-lived memory such as arenas and packed weights: large blocks sit on huge pages where the system allows,
// and go back to the system as soon as they are freed.
std::shared_ptr<void> allocate_pages(size_t bytes);

}  // namespace inferry
