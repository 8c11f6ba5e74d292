#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/gpu/driver.h"
#include "inferry/tensor.h"

namespace inferry::gpu {

// Kernels count in 32 bits, with room for padding and for a last group of threads.
inline constexpr int64_t kMostElements = INT32_MAX - (int64_t{1} << 24);

// All but the weights lie in a run's arena, in this order. The first two are copied to and from the host.
enum class Space : uint8_t { constants, transfer, work, weights };

struct Storage {
  Space space = Space::work;
  size_t offset = 0;               // In bytes, from the start of the space.
  std::shared_ptr<Memory> memory;  // Of weights.
};

// A strided window on elements in the device's memory. Its place in the arena is free again once no Array refers to it.
struct Array {
  std::shared_ptr<const Storage> storage;
  ElementType type = ElementType::f32;  // float16 is a way to store float32.
  Shape shape;
  Shape strides;  // These three are in elements.
  int64_t offset = 0;
  int64_t turn_stride = 0;  // Moves the window at each turn of a loop.

  // Row-major. Throws if there are more than kMostElements.
  static Array dense(std::shared_ptr<const Storage> storage, ElementType type, const Shape& shape);

  bool is_dense() const;
  size_t byte_size() const { return static_cast<size_t>(shape.count()) * size_of(type); }
  // In bytes, at every turn, and at most 16.
  int alignment() const;

  // As View's.
  [[nodiscard]] Array narrow(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  [[nodiscard]] Array permute(std::span<const int> order) const;
  [[nodiscard]] Array broadcast_to(const Shape& target) const;
  // One position of `axis`, without that axis.
  [[nodiscard]] Array at(int axis, int64_t index) const;
  // The same elements in row-major order under another shape, if strides can say that.
  std::optional<Array> try_reshape(const Shape& target) const;
  // The same, where they can.
  [[nodiscard]] Array reshape(const Shape& target) const { return try_reshape(target).value(); }

  bool operator==(const Array&) const = default;
};

}  // namespace inferry::gpu
