#pragma once

#include <memory>

#include "serving/archive/temporary_folder.h"

namespace inferry::serving {

// A folder with the files of package/, which are built into the program. It lasts while anything holds it.
std::shared_ptr<const TemporaryFolder> unpack_python_package();

}  // namespace inferry::serving
