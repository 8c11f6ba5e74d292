#include "serving/python/package.h"

#include <mutex>

#include "serving/archive/zip.h"

asm(".pushsection .rodata\n"
    "inferry_python_package:\n"
    ".incbin \"" INFERRY_PYTHON_PACKAGE
    "\"\n"
    "inferry_python_package_end:\n"
    ".popsection\n");

extern "C" {
[[gnu::visibility("hidden")]] extern const char inferry_python_package[];
[[gnu::visibility("hidden")]] extern const char inferry_python_package_end[];
}

namespace inferry::serving {

std::shared_ptr<const TemporaryFolder> unpack_python_package() {
  static std::mutex mutex;
  static std::weak_ptr<const TemporaryFolder> unpacked;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const TemporaryFolder> folder = unpacked.lock();
  if (!folder) {
    folder = std::make_shared<const TemporaryFolder>();
    extract_zip_bytes({inferry_python_package, inferry_python_package_end}, folder->path());
    unpacked = folder;
  }
  return folder;
}

}  // namespace inferry::serving
