#pragma once

#include <filesystem>

#include "convert/target.h"

namespace inferry::conversion {

// Writes OpenVINO's IR, version 11.
void write_openvino(NamedGraph model, const std::filesystem::path& xml, const std::filesystem::path& weights);

}  // namespace inferry::conversion
