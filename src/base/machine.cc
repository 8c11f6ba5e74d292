#include "base/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

namespace inferry {
namespace {

namespace fs = std::filesystem;

// The folders of this process's cgroups and of their ancestors, all of whose limits apply. Version 1 has a tree for
// each controller; version 2 has one, with an empty controller name.
std::vector<fs::path> cgroup_folders() {
  std::vector<fs::path> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    fs::path folder = fs::path("/sys/fs/cgroup") / controllers;
    folders.push_back(folder);
    for (const fs::path& part : fs::path(group).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

// The number at `position` in a control file; infinite where it is absent, "max" or -1.
double read_limit(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  double value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? value : std::numeric_limits<double>::infinity();
}

int count_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  for (const fs::path& folder : cgroup_folders()) {
    for (const double quota : {read_limit(folder / "cpu.max") / read_limit(folder / "cpu.max", 1),
                               read_limit(folder / "cpu.cfs_quota_us") / read_limit(folder / "cpu.cfs_period_us")}) {
      if (std::isfinite(quota)) cores = std::min(cores, std::ceil(quota));
    }
  }
  return std::max(1, static_cast<int>(cores));
}

size_t count_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  bytes = std::min(bytes, static_cast<double>(std::numeric_limits<ptrdiff_t>::max()));
  for (const fs::path& folder : cgroup_folders()) {
    bytes = std::min({bytes, read_limit(folder / "memory.max"), read_limit(folder / "memory.limit_in_bytes")});
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) bytes = std::min(bytes, static_cast<double>(cap.rlim_cur));
  }
  const char* const chosen = std::getenv("INFERRY_MEMORY_LIMIT_MB");
  const double megabytes = chosen != nullptr ? std::strtod(chosen, nullptr) : 0;
  return static_cast<size_t>(megabytes > 0 ? std::min(bytes, megabytes * (1 << 20)) : bytes);
}

}  // namespace

int usable_cores() {
  static const int cores = count_cores();
  return cores;
}

size_t memory_limit() {
  static const size_t bytes = count_memory();
  return bytes;
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (const size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "CPU";
}

}  // namespace inferry
