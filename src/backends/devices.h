#pragma once

#include <memory>
#include <vector>

#include "inferry/options.h"
#include "runtime/backend.h"

namespace inferry {

std::vector<Device> list_devices();
// See Core::device().
Device find_device(std::string_view given);

// The backend for `options.device`, to serve one model. Throws, listing the devices, if there is no such one.
std::unique_ptr<Backend> make_backend(const CompileOptions& options);

}  // namespace inferry
