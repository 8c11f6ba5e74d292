#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace inferry::serving {

inline constexpr uint64_t kMostArchiveBytes = uint64_t{32} << 30;

// Empty if the file is not a zip.
std::vector<std::string> zip_entry_names(const std::filesystem::path& file);

// Writes plain files under `folder`, and nothing else. Names and sizes are checked before the first is written.
void extract_zip_file(const std::filesystem::path& file, const std::filesystem::path& folder);
void extract_zip_bytes(std::string_view bytes, const std::filesystem::path& folder);

// By name: the file to copy, or the content.
using ZipEntries = std::map<std::string, std::variant<std::filesystem::path, std::string>>;

// The file appears whole or not at all.
void write_zip(const std::filesystem::path& file, const ZipEntries& entries);

}  // namespace inferry::serving
