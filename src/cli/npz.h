#pragma once

#include <filesystem>

#include "inferry/tensor.h"

namespace inferry::cli {

// Reads what numpy.savez or savez_compressed wrote.
TensorMap read_npz(const std::filesystem::path& path);

// Writes the whole archive, or leaves `path` as it was.
void write_npz(const std::filesystem::path& path, const TensorMap& tensors);

}  // namespace inferry::cli
