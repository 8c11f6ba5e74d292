#include "inferry/library.h"

#include <dlfcn.h>

namespace inferry {

std::filesystem::path library_folder() {
  static const char kInThisLibrary = 0;
  Dl_info self{};
  dladdr(&kInThisLibrary, &self);
  std::error_code ignored;
  return std::filesystem::weakly_canonical(self.dli_fname == nullptr ? "" : self.dli_fname, ignored).parent_path();
}

}  // namespace inferry
