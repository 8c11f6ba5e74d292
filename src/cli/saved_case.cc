#include "cli/saved_case.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/setting.h"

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

void read_settings(const fs::path& file, SavedCase& saved) {
  const Setting settings = Setting::read(file);
  if (const Setting* signature = settings.find("signature")) saved.signature = signature->text();
  if (const Setting* weights = settings.find("weights")) saved.weights = file.parent_path() / weights->text();
  if (const Setting* tolerance = settings.find("tolerance")) {
    saved.tolerance = tolerance->number();
    if (saved.tolerance < 0 || saved.tolerance > 1) throw tolerance->blame(invalid("it must be from 0 to 1"));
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
