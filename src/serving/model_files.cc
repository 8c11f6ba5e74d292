#include "serving/model_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/setting.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

// No model has more, or keeps them deeper. A folder that also holds a data set may.
constexpr int kMostFiles = 20'000;
constexpr int kDeepestFolder = 3;

std::optional<std::vector<fs::path>> list_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code problem;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, problem);
       !problem && entry != fs::directory_iterator(); entry.increment(problem)) {
    entries.push_back(entry->path());
  }
  if (problem) return std::nullopt;
  std::ranges::sort(entries);
  return entries;
}

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

class FingerprintTaker {
 public:
  FingerprintTaker() {
    // A log that is written beside the model would set off a load, which would be logged.
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
      struct stat facts{};
      if (fstat(descriptor, &facts) == 0) seen_.emplace(facts.st_dev, facts.st_ino);
    }
  }

  // Follows links, as loading does. `depth` is how many levels of folders to enter.
  void add(const fs::path& path, int depth) {
    struct stat facts{};
    if (++count_ > kMostFiles || stat(path.c_str(), &facts) != 0) return;
    if (!S_ISREG(facts.st_mode) && depth == 0) return;
    if (!seen_.emplace(facts.st_dev, facts.st_ino).second) return;
    if (S_ISREG(facts.st_mode)) return add_file(path, facts);
    for (const fs::path& entry : list_entries(path).value_or(std::vector<fs::path>())) {
      // A hidden file may be one that rsync is still writing. A hidden folder is some tool's own.
      add(entry, is_hidden(entry) || entry.filename() == "__pycache__" ? 0 : depth - 1);
    }
  }

  // Weights lie beside a model's file under a name that starts alike: m.bin, m.onnx.data, m-0000.params.
  void add_companions(const fs::path& file) {
    std::string stem = file.stem().string();
    if (stem.ends_with("-symbol")) stem.erase(stem.rfind('-'));
    for (const fs::path& entry : list_entries(file.parent_path()).value_or(std::vector<fs::path>())) {
      const std::string name = entry.filename().string();
      if (name.starts_with(stem + '.') || name.starts_with(stem + '-')) add(entry, 0);
    }
  }

  // Labels, vocabularies and the like: whatever value names a file.
  void add_named_files(const Setting& setting) {
    if (setting.is_mapping() || setting.is_list()) {
      for (const Setting& child : setting.is_list() ? setting.items() : setting.entries()) add_named_files(child);
      return;
    }
    try {
      add(setting.file().parent_path() / setting.text(), 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a key without a value names nothing.
    }
  }

  Fingerprint result() const { return result_; }

 private:
  void add_file(const fs::path& path, const struct stat& facts) {
    // The change time moves even where a copy restores the modification time.
    result_.hash +=
        std::hash<std::string>()(fmt::format("{} {} {}.{} {}.{}", path.native(), facts.st_size, facts.st_mtim.tv_sec,
                                             facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec));
    const Seconds changed =
        std::chrono::seconds(facts.st_ctim.tv_sec) + std::chrono::nanoseconds(facts.st_ctim.tv_nsec);
    result_.age = std::min<Seconds>(result_.age, std::chrono::system_clock::now().time_since_epoch() - changed);
  }

  Fingerprint result_;
  int count_ = 0;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

std::optional<int64_t> parse_version(std::string_view text) {
  const std::optional<int64_t> version = to_number<int64_t>(text);
  return version >= 0 ? version : std::nullopt;
}

void refuse_remote_path(const fs::path& path) {
  const std::string& text = path.native();
  const size_t end = text.find("://");
  if (end == std::string::npos || text.find('/') < end) return;
  throw unsupported("cannot read {}: the scheme '{}' is not supported", text, text.substr(0, end))
      .with_remedy("Mount or copy the models to a local folder.");
}

std::optional<std::vector<fs::path>> list_folders(const fs::path& tree) {
  std::optional<std::vector<fs::path>> entries = list_entries(tree);
  std::error_code ignored;
  if (entries)
    std::erase_if(*entries, [&](const fs::path& e) { return is_hidden(e) || !fs::is_directory(e, ignored); });
  return entries;
}

std::optional<VersionPaths> list_versions(const fs::path& base) {
  const std::optional<std::vector<fs::path>> folders = list_folders(base);
  if (!folders) return std::nullopt;
  VersionPaths versions;
  for (const fs::path& folder : *folders) {
    if (const std::optional<int64_t> number = parse_version(folder.filename().native())) versions[*number] = folder;
  }
  return versions;
}

std::optional<fs::path> settings_file(const LoadOrder& order) {
  const std::optional<fs::path> own = Pipeline::find_file(order.path);
  return own ? own : Pipeline::find_file(order.base);
}

Fingerprint take_fingerprint(const LoadOrder& order) {
  FingerprintTaker taker;
  if (!order.read.weights.empty()) taker.add(order.read.weights, 0);
  if (const std::optional<fs::path> file = settings_file(order)) {
    taker.add(*file, 0);
    try {
      taker.add_named_files(Setting::read(*file));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): loading says what is wrong with the file.
    }
  }
  taker.add(order.path, kDeepestFolder);
  std::error_code ignored;
  if (!fs::is_directory(order.path, ignored)) taker.add_companions(order.path);
  return taker.result();
}

}  // namespace inferry::serving
