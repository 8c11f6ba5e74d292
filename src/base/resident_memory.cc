#include "base/resident_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/errors.h"
#include "base/machine.h"

namespace inferry {
namespace {

// A thread asks the system once it has allocated this much, which makes the cost of asking too small to measure.
constexpr size_t kCheckInterval = size_t{4} << 20;
// From this size, what other processes have left counts too.
constexpr size_t kLargeBlock = size_t{64} << 20;

size_t free_in_system() {
  std::ifstream file("/proc/meminfo");
  uint64_t kilobytes = 0;
  bool known = false;
  std::string name;
  for (uint64_t value = 0; file >> name >> value; file.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    known = known || name == "MemAvailable:";
    if (name == "MemAvailable:" || name == "SwapFree:") kilobytes += value;
  }
  return known ? static_cast<size_t>(std::min<uint64_t>(kilobytes << 10, SIZE_MAX)) : SIZE_MAX;
}

}  // namespace

ResidentMemory resident_memory() {
  size_t mapped = 0;
  size_t resident = 0;
  size_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return {resident * page, (resident - of_files) * page};
}

void require_room(size_t bytes) {
  thread_local size_t unchecked = 0;
  unchecked += std::min(bytes, kCheckInterval);
  if (unchecked < kCheckInterval) return;
  unchecked = 0;
  // The rest is left for the small allocations that nothing checks.
  const size_t usable = memory_limit() - memory_limit() / 16;
  size_t room = usable - std::min(resident_memory().own, usable);
  if (bytes >= kLargeBlock) room = std::min(room, free_in_system());
  if (bytes <= room) return;
  throw over_limit("{} MiB more are needed, and {} are left of the {} MiB that this process may use", (bytes >> 20) + 1,
                   room >> 20, memory_limit() >> 20)
      .with_remedy("Use a smaller model, input or batch, or raise the memory limit.");
}

}  // namespace inferry
