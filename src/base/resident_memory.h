#pragma once

#include <cstddef>

namespace inferry {

struct ResidentMemory {
  size_t all = 0;
  size_t own = 0;  // Less the pages of files, which the system can take back.
};

// Zeros where the system does not say.
ResidentMemory resident_memory();

// Throws resource_exhausted if `bytes` more would not fit beside what the process holds. The system would grant them
// all the same, and end the process once they were used.
void require_room(size_t bytes);

}  // namespace inferry
