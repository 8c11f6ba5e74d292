#include "cli/saved_case.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/files.h"
#include "protocols/json_reader.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInputs = "inputs";
constexpr std::string_view kOutputs = "outputs";
constexpr const char* kRemedy = "Save each run as inputs-N.npz and outputs-N.npz in one folder, with numpy.savez.";

bool is_named(const fs::path& file, std::string_view start) {
  return file.extension() == ".npz" && file.filename().string().starts_with(start);
}

// The other file of the same run. A run that is only half there must not pass unnoticed.
fs::path partner(const fs::path& file, std::string_view own_start, std::string_view other_start) {
  fs::path other = file.parent_path() / file.filename().string().replace(0, own_start.size(), other_start);
  if (exists(other)) return other;
  throw not_found("there is no {} beside it", other.filename().string()).about(file.string()).with_remedy(kRemedy);
}

std::vector<SavedRun> list_runs(const fs::path& folder) {
  std::vector<SavedRun> runs;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (is_named(file, kInputs)) runs.push_back({file, partner(file, kInputs, kOutputs)});
    if (is_named(file, kOutputs)) partner(file, kOutputs, kInputs);
  }
  std::ranges::sort(
      runs, [](const SavedRun& a, const SavedRun& b) { return strverscmp(a.inputs.c_str(), b.inputs.c_str()) < 0; });
  return runs;
}

double as_tolerance(protocols::JsonValue value) {
  double tolerance = -1;
  if (value.get(tolerance) != simdjson::SUCCESS || tolerance < 0 || tolerance > 1) {
    throw invalid("'tolerance' must be a number from 0 to 1");
  }
  return tolerance;
}

void read_settings(const fs::path& file, SavedCase& saved) {
  const auto read_field = [&](std::string_view key, protocols::JsonValue value) {
    if (key == "signature") saved.signature = protocols::as_string(value, "'signature'");
    if (key == "weights") saved.weights = file.parent_path() / protocols::as_string(value, "'weights'");
    if (key == "tolerance") saved.tolerance = as_tolerance(value);
  };
  std::string text = read_file(file);
  try {
    protocols::read_json(text, [&](protocols::JsonObject object) { protocols::read_fields(object, read_field); });
  } catch (const Error& error) {
    throw error.about(file.string()).with_remedy("Correct the file, or remove it.");
  }
}

}  // namespace

SavedCase find_case(const fs::path& path) {
  if (!exists(path)) throw not_found("there is no such folder").about(path.string()).with_remedy(kRemedy);
  SavedCase saved;
  const bool is_folder = is_directory(path);
  if (is_folder) {
    saved.runs = list_runs(path);
  } else if (is_named(path, kInputs)) {
    saved.runs = {{path, partner(path, kInputs, kOutputs)}};
  }
  if (saved.runs.empty()) throw invalid("it holds no saved run").about(path.string()).with_remedy(kRemedy);
  if (const fs::path file = (is_folder ? path : path.parent_path()) / "case.json"; exists(file)) {
    read_settings(file, saved);
  }
  return saved;
}

}  // namespace inferry::cli
