#pragma once

#include <filesystem>

#include "base/descriptor.h"

namespace inferry::serving {

// A new folder in $TMPDIR that only this user can read. It goes with this object or, if the process is killed, when
// another process next makes one.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace inferry::serving
