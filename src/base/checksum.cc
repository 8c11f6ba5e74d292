#include "base/checksum.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

namespace inferry {

Checksum& Checksum::add(const void* bytes, size_t size) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;
  auto* data = static_cast<unsigned char*>(const_cast<void*>(bytes));
  for (size_t done = 0; done < size; done += kMostAtOnce) {
    state_ = crc32_iscsi(data + done, static_cast<int>(std::min(size - done, kMostAtOnce)), state_);
  }
  return *this;
}

uint32_t Checksum::masked() const { return std::rotr(~state_, 15) + 0xa282ead8U; }

}  // namespace inferry
