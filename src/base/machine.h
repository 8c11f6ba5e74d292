#pragma once

#include <cstddef>
#include <string>

namespace inferry {

// The cores that this process may use, given its affinity and its cgroup's quota.
int usable_cores();

// The bytes that this process may use: the least of physical memory, its cgroup's limit and the address space.
size_t memory_limit();

std::string processor_name();

}  // namespace inferry
