#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "serving/config.h"

namespace inferry::serving {

// Highest first.
using VersionPaths = std::map<int64_t, std::filesystem::path, std::greater<>>;

// Throws at a path such as s3://bucket/model, which would otherwise pass for a folder that is yet to come.
void refuse_remote_path(const std::filesystem::path& path);

// The numbered folders in `base`, or nothing if it cannot be listed.
std::optional<VersionPaths> list_versions(const std::filesystem::path& base);

// The folders in `tree` that are not hidden, or nothing if it cannot be listed.
std::optional<std::vector<std::filesystem::path>> list_folders(const std::filesystem::path& tree);

// The version's own inferry.yaml, or else the one beside the versions.
std::optional<std::filesystem::path> settings_file(const LoadOrder& order);

// The state of the files that a version is read from.
struct Fingerprint {
  // Changes when one is written, replaced, added or removed.
  uint64_t hash = 0;
  // Since the last such change, by the file system's clock.
  Seconds age = Seconds::max();
};

Fingerprint take_fingerprint(const LoadOrder& order);

}  // namespace inferry::serving
