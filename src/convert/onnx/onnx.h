#pragma once

#include <filesystem>

#include "convert/target.h"

namespace inferry::conversion {

void write_onnx(NamedGraph model, const std::filesystem::path& path);

}  // namespace inferry::conversion
