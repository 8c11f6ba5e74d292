#include "base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/errors.h"
#include "base/machine.h"
#include "base/resident_memory.h"

namespace inferry {
namespace {

constexpr size_t kSmallBlock = 64;
constexpr size_t kHugePage = size_t{2} << 20;

Error out_of_memory(double bytes) {
  return over_limit("{:.0f} MiB are needed, and this process may use {} MiB in all", bytes / (1 << 20),
                    memory_limit() >> 20)
      .with_remedy("Use a smaller input or batch, or raise the memory limit.");
}

}  // namespace

size_t checked_bytes(int64_t count, size_t element_size) {
  if (static_cast<uint64_t>(count) > memory_limit() / element_size) {
    throw out_of_memory(static_cast<double>(count) * static_cast<double>(element_size));
  }
  return static_cast<size_t>(count) * element_size;
}

std::shared_ptr<void> allocate(size_t bytes) {
  if (bytes < kSmallBlock) {
    // One plain allocation, count included, is several times quicker than an aligned one.
    struct Padded {
      Padded() {}  // NOLINT(modernize-use-equals-default): that would fill the bytes with zeros.
      std::array<std::byte, kSmallBlock + kAlignment> bytes;
    };
    auto owner = std::make_shared<Padded>();
    void* block = owner->bytes.data();
    size_t room = owner->bytes.size();
    return {std::move(owner), std::align(kAlignment, kSmallBlock, block, room)};
  }
  if (bytes > memory_limit()) throw out_of_memory(static_cast<double>(bytes));
  require_room(bytes);
  void* block = std::aligned_alloc(kAlignment, round_up(bytes + 1, kAlignment));
  if (block == nullptr) throw out_of_memory(static_cast<double>(bytes));
  return {block, std::free};
}

std::shared_ptr<void> allocate_pages(size_t bytes) {
  if (bytes < kHugePage || bytes > memory_limit()) return allocate(bytes);
  require_room(bytes);
  size_t room = bytes + kHugePage;
  void* const mapping = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw out_of_memory(static_cast<double>(bytes));
  void* block = mapping;
  std::align(kHugePage, bytes, block, room);
  madvise(block, bytes, MADV_HUGEPAGE);
  return {block, [mapping, bytes](void*) { munmap(mapping, bytes + kHugePage); }};
}

}  // namespace inferry
