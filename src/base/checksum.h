#pragma once

#include <cstddef>
#include <cstdint>

namespace inferry {

// The CRC-32C of some bytes, in the masked form that TensorFlow's checkpoints and record files store.
class Checksum {
 public:
  Checksum& add(const void* bytes, size_t size);
  uint32_t masked() const;

 private:
  uint32_t state_ = UINT32_MAX;
};

}  // namespace inferry
