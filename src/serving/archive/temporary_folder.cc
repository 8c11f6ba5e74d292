#include "serving/archive/temporary_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>

#include "base/errors.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;

// Marks a folder as ours. Such a folder is locked while it is in use.
constexpr const char* kMarker = ".inferry-temporary";
constexpr std::string_view kPrefix = "inferry-archive-";

void remove_abandoned(const fs::path& parent) {
  std::error_code problem;
  for (fs::directory_iterator entry(parent, problem); !problem && entry != end(entry); entry.increment(problem)) {
    const fs::path& folder = entry->path();
    struct stat facts{};
    if (!folder.filename().string().starts_with(kPrefix) || lstat(folder.c_str(), &facts) != 0) continue;
    if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid() || !fs::exists(folder / kMarker, problem)) continue;
    const Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    std::error_code ignored;
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(folder, ignored);
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code problem;
  fs::path parent = fs::temp_directory_path(problem);
  if (!problem) parent = fs::canonical(parent, problem);
  std::string name = (parent / kPrefix).string() + "XXXXXX";
  if (!problem && mkdtemp(name.data()) == nullptr) problem.assign(errno, std::generic_category());
  if (problem) {
    throw Error(Status::failed_precondition, fmt::format("cannot make a temporary folder ({})", problem.message()))
        .with_remedy("Set TMPDIR to a folder that can be written.");
  }
  path_ = name;
  // systemd-tmpfiles also leaves a locked folder alone, however old it is. The marker comes after the lock, so that no
  // other process takes a new folder for an abandoned one.
  lock_ = Descriptor(open(name.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock_.get(), LOCK_EX) == 0) mkdir((path_ / kMarker).c_str(), S_IRWXU);

  static std::once_flag swept;
  std::call_once(swept, remove_abandoned, parent);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace inferry::serving
