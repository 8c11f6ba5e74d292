#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "graph/source.h"
#include "inferry/options.h"

namespace inferry {

// `path` is a model's file, or a folder that holds one model. The content decides the format.
std::shared_ptr<const Source> read_source(const std::filesystem::path& path, const ReadOptions& options);
std::shared_ptr<const Source> read_source(std::span<const std::byte> bytes, std::span<const std::byte> weights = {});

}  // namespace inferry
