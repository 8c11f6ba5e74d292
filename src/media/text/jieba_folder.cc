#include "media/text/jieba_folder.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "base/errors.h"
#include "inferry/library.h"

namespace inferry::media {
namespace {

using std::filesystem::path;

constexpr const char* kVariable = "INFERRY_JIEBA";

// Relative entries are left out, or the answer would hang on the working folder.
std::vector<path> folders_in(const char* variable) {
  const char* const value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  std::vector<path> folders;
  for (std::string entry; std::getline(list, entry, ':');) {
    if (entry.starts_with('/')) folders.emplace_back(entry);
  }
  return folders;
}

std::vector<path> children_of(const path& folder) {
  std::vector<path> children;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; entry != end; entry.increment(problem)) {
    children.push_back(entry->path());
  }
  std::ranges::sort(children, std::greater());
  return children;
}

// Where Pythons may be installed, the active one first.
std::vector<path> python_prefixes() {
  std::vector<path> prefixes;
  const auto add = [&](const std::vector<path>& more) { prefixes.insert(prefixes.end(), more.begin(), more.end()); };
  add(folders_in("VIRTUAL_ENV"));
  add(folders_in("CONDA_PREFIX"));
  for (const path& home : folders_in("HOME")) prefixes.push_back(home / ".local");
  for (const path& programs : folders_in("PATH")) {
    prefixes.push_back(programs / "..");
    if (programs.filename() == "shims") add(children_of(programs / "../versions"));  // pyenv's
  }
  add({library_folder().parent_path(), "/usr/local", "/usr"});
  return prefixes;
}

std::vector<path> candidates() {
  const path library = library_folder();
  // The last is for a wheel, whose library lies among the installed packages.
  std::vector<path> folders = {library / "share/inferry/jieba", library / "../share/inferry/jieba",
                               library / "../jieba"};
  for (const path& packages : folders_in("PYTHONPATH")) folders.push_back(packages / "jieba");
  for (const path& prefix : python_prefixes()) {
    for (const path& python : children_of(prefix / "lib")) {
      if (!python.filename().string().starts_with("python")) continue;
      folders.push_back(python / "site-packages/jieba");
      folders.push_back(python / "dist-packages/jieba");
    }
  }
  return folders;
}

bool holds_jieba(const path& folder) {
  std::error_code ignored;
  return exists(folder / "dict.txt", ignored) && exists(folder / "finalseg/prob_emit.py", ignored);
}

}  // namespace

path find_jieba_folder() {
  if (const char* const named = std::getenv(kVariable); named != nullptr && *named != '\0') {
    if (holds_jieba(named)) return named;
    throw not_found("{} is '{}', which lacks dict.txt or finalseg/prob_emit.py", kVariable, named)
        .with_remedy("Set it to the folder of the jieba package, or unset it.");
  }
  const std::vector<path> folders = candidates();
  if (const auto found = std::ranges::find_if(folders, holds_jieba); found != folders.end()) return *found;
  throw not_found("jieba's dictionary is not installed")
      .with_remedy(
          fmt::format("Run `apt install python3-jieba` or `pip install jieba`, or set {} to its folder.", kVariable));
}

}  // namespace inferry::media
