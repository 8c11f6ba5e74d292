#pragma once

#include <string_view>

namespace inferry {

// The function `entry` of the module `file`, which lies beside libinferry and stays loaded. Modules keep large
// libraries out of the processes that have no use for them. `libraries` names those, for the error.
void* module_entry(const char* file, const char* entry, std::string_view libraries);

}  // namespace inferry
