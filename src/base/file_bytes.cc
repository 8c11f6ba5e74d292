#include "base/file_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/memory.h"

namespace inferry {

FileBytes FileBytes::read(const std::filesystem::path& path) {
  return filled_by(size_of_file(path), [&](std::span<std::byte> bytes) { read_file_range(path, 0, bytes); });
}

FileBytes FileBytes::filled_by(uint64_t size, FunctionRef<void(std::span<std::byte>)> fill) {
  const size_t count = checked_bytes(static_cast<int64_t>(size), 1);
  const std::shared_ptr<void> memory = allocate_pages(count);
  fill({static_cast<std::byte*>(memory.get()), count});
  return {{static_cast<const char*>(memory.get()), count}, memory};
}

void FileBytes::release(std::string_view part) const {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* first = const_cast<char*>(part.data());
  size_t size = part.size();
  if (owner_ && std::align(page, page, first, size) != nullptr) madvise(first, size / page * page, MADV_DONTNEED);
}

std::string read_file_head(const std::filesystem::path& path, size_t count) {
  std::string head(std::min<uint64_t>(size_of_file(path), count), '\0');
  read_file_range(path, 0, std::as_writable_bytes(std::span(head)));
  return head;
}

}  // namespace inferry
