#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/accelerator.h"
#include "inferry/options.h"

// Finds the devices of the CUDA and OpenCL modules. Each module is loaded at the first call that needs it.
// Names are in lower case: "gpu:0", "cuda:0", "opencl:0", or one of those without its number for the first.
namespace inferry::gpu {

std::vector<Device> list_devices();
std::optional<Device> find_device(std::string_view name);
// What is missing, for the drivers that might have had this device and have none. It may be empty.
std::string explain_absence(std::string_view name);

// For a device that exists. It stays open until the process ends.
Accelerator& open_device(std::string_view name);

}  // namespace inferry::gpu
