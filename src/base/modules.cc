#include "base/modules.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/errors.h"

namespace inferry {

void* module_entry(const char* file, const char* entry, std::string_view libraries) {
  static const char kInThisLibrary = 0;
  Dl_info self{};
  dladdr(&kInThisLibrary, &self);
  const auto path = std::filesystem::path(self.dli_fname == nullptr ? "" : self.dli_fname).replace_filename(file);
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const function = module == nullptr ? nullptr : dlsym(module, entry);
  if (function == nullptr) {
    throw Error(Status::failed_precondition, fmt::format("the {} module cannot be loaded ({})", libraries, dlerror()))
        .with_remedy(fmt::format("Keep {} beside libinferry.so, and install the {} libraries.", file, libraries));
  }
  return function;
}

}  // namespace inferry
