#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "base/file_bytes.h"
#include "graph/source.h"

namespace inferry::onnx {

// Whether a file with these first bytes could be an ONNX model.
bool starts_like_model(std::string_view head);

// `file` is where the bytes came from, for finding external data; it is empty if they came from memory.
std::shared_ptr<const Source> read(const FileBytes& bytes, const std::filesystem::path& file);

}  // namespace inferry::onnx
