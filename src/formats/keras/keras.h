#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "graph/source.h"

namespace inferry::keras {

inline constexpr std::string_view kZipSignature = "PK\x03\x04";

// Whether a file with these first bytes could be a Keras model: HDF5, a .keras archive, or an architecture in JSON.
bool starts_like_model(std::string_view head);

// `weights`, unless empty, names the weights to use.
std::shared_ptr<const Source> read(const std::filesystem::path& file, const std::filesystem::path& weights);
std::shared_ptr<const Source> read_from_memory(std::string_view bytes);

}  // namespace inferry::keras
