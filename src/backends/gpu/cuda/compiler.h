#pragma once

#include <string>

namespace inferry::gpu::cuda {

inline constexpr int kGroupSize = 512;

// What cudaLibraryLoadData takes, for a device of this compute capability, such as 90. It needs no device.
std::string compile_kernel(const std::string& source, int capability);

}  // namespace inferry::gpu::cuda
