#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace inferry {

// The size of a regular file. Throws not_found or invalid_argument, naming the file.
uint64_t size_of_file(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

// Fills `bytes` from `offset`. Throws if the file ends first.
void read_file_range(const std::filesystem::path& path, uint64_t offset, std::span<std::byte> bytes);

void write_file(const std::filesystem::path& path, std::string_view content);

// The file that a model names as `relative`. Throws if that name, or a link on the way, leads out of `folder`.
std::filesystem::path path_inside(const std::filesystem::path& folder, std::string_view relative);

}  // namespace inferry
