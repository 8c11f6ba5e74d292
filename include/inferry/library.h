#pragma once

#include <filesystem>

#include "inferry/export.h"

namespace inferry {

// Where libinferry was loaded from. Its modules lie there too.
INFERRY_API std::filesystem::path library_folder();

}  // namespace inferry
