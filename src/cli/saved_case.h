#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace inferry::cli {

struct SavedRun {
  std::filesystem::path inputs;
  std::filesystem::path outputs;
};

// Runs that a framework made, for `inferry check`.
struct SavedCase {
  std::vector<SavedRun> runs;  // At least one, in the order of their numbers.
  // From case.json.
  std::string signature;
  std::filesystem::path weights;
  std::optional<double> tolerance;
};

// `path` is a folder of inputs*.npz and outputs*.npz, or one of those inputs.
SavedCase find_case(const std::filesystem::path& path);

}  // namespace inferry::cli
