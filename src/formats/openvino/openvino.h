#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "graph/source.h"

namespace inferry::openvino {

// How much of a file starts_like_model() needs: comments may come before the net.
inline constexpr size_t kHeadBytes = 4096;

// Whether `head` is the start of an IR's XML.
bool starts_like_model(std::string_view head);

// `weights` is empty for the .bin file beside `file`.
std::shared_ptr<const Source> read(std::string_view xml, const std::filesystem::path& file,
                                   const std::filesystem::path& weights);
// The same from memory.
std::shared_ptr<const Source> read(std::string_view xml, std::span<const std::byte> weights);

}  // namespace inferry::openvino
