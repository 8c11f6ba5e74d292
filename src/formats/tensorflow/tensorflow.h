#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "base/file_bytes.h"
#include "graph/source.h"
#include "inferry/options.h"

namespace inferry::tensorflow {

inline constexpr std::string_view kSavedModelStart = "\x08\x01\x12";

// Whether a file with these first bytes could be a SavedModel's saved_model.pb, a GraphDef or a MetaGraphDef.
bool starts_like_model(std::string_view head);

// `file` is where the bytes came from, for finding variables and assets; it is empty if they came from memory.
std::shared_ptr<const Source> read(const FileBytes& bytes, const std::filesystem::path& file,
                                   const ReadOptions& options);

}  // namespace inferry::tensorflow
