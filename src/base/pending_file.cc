#include "base/pending_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "base/errors.h"

namespace inferry {
namespace {

Error cannot_write(const std::filesystem::path& path, std::string_view reason) {
  return invalid("cannot write the file ({})", reason)
      .about(path.string())
      .with_remedy("Name a file in a folder that exists, has room, and can be written to.");
}

}  // namespace

PendingFile::PendingFile(std::filesystem::path path)
    : path_(std::move(path)), temporary_(path_.parent_path() / fmt::format(".inferry-{:x}", std::random_device()())) {
  // Renaming would replace a device or a pipe.
  std::error_code ignored;
  if (exists(path_, ignored) && !is_regular_file(path_, ignored)) throw cannot_write(path_, "it is not a regular file");
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
}

PendingFile::~PendingFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::append(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void PendingFile::flush() {
  if (fsync(descriptor_) != 0) fail();
}

void PendingFile::commit() {
  flush();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void PendingFile::fail() const { throw cannot_write(path_, std::generic_category().message(errno)); }

}  // namespace inferry
