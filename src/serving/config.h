#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "serving/model.h"

namespace inferry::serving {

using Seconds = std::chrono::duration<double>;

// One version that is to be loaded.
struct LoadOrder {
  std::string name;
  int64_t version = 1;
  std::filesystem::path path;  // The version's file or folder.
  std::filesystem::path base;  // ModelConfig::path.
  ReadOptions read;
  CompileOptions compile;
  QueueSettings settings;
};

// Runs on a thread that may block, and throws if the model cannot be served.
using Loader = std::function<ServedModel(const LoadOrder&)>;

// Reads and compiles a model of any format, with the pipeline and the settings in its inferry.yaml.
ServedModel load_with_engine(const LoadOrder& order);

// Which of a model's versions to serve.
struct VersionPolicy {
  enum class Kind { latest, all, specific };

  Kind kind = Kind::latest;
  size_t count = 1;               // For `latest`.
  std::vector<int64_t> versions;  // For `specific`.

  bool operator==(const VersionPolicy&) const = default;
};

struct ModelConfig {
  enum class Layout {
    either,    // A folder of numbered versions if it has any, and otherwise a model.
    versions,  // A folder of numbered versions, which may be yet to come.
    fixed,     // A model that is loaded once, as version 1, whatever happens to its files.
  };

  std::string name;
  std::filesystem::path path;
  Layout layout = Layout::either;
  VersionPolicy policy;
  std::map<std::string, int64_t, std::less<>> labels;
  Loader loader;  // By default, RepositoryOptions::loader.
};

struct RepositoryOptions {
  // A folder in which each folder is a model, as Triton lays them out.
  std::filesystem::path tree;

  // What each model starts from; its inferry.yaml has the last word.
  ReadOptions read;
  CompileOptions compile;
  QueueSettings settings;
  Loader loader = load_with_engine;

  // How often the files are looked at. With 0, only when a model is added.
  Seconds poll{1};
  // A version that failed is tried again whenever its files change, and this often though they do not.
  int retries = 5;
  Seconds retry_interval{60};
  bool allow_labels_for_unavailable = false;
  // Logs every request, and not only those that the server is to blame for.
  bool log_requests = false;

  bool warm_up = true;
  int warm_up_passes = 1;
  // Replays the requests that are recorded in a version's folder, and returns whether there were any. If it throws,
  // the load fails.
  std::function<bool(const ServedModel&, const std::filesystem::path& folder, const RunOptions&)> replay_warm_up;
};

// The numbers are TensorFlow Serving's.
enum class VersionState { start = 10, loading = 20, available = 30, unloading = 40, end = 50 };

// As "AVAILABLE".
std::string_view to_string(VersionState state);

struct VersionStatus {
  int64_t version = 1;
  VersionState state = VersionState::start;
  std::optional<Error> error;  // Why it failed to load.
};

struct ModelStatus {
  std::string name;
  // Highest first, with the latest of those that have ended. Empty if none has been found.
  std::vector<VersionStatus> versions;
  std::map<std::string, int64_t, std::less<>> labels;
};

// The number that the whole of `text` spells, as in a version's folder or a request.
std::optional<int64_t> parse_version(std::string_view text);

}  // namespace inferry::serving
