#include "base/modules.h"

#include <dlfcn.h>

#include "base/errors.h"
#include "inferry/library.h"

namespace inferry {

void* module_entry(const char* file, const char* entry, std::string_view libraries) {
  void* const module = dlopen((library_folder() / file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const function = module == nullptr ? nullptr : dlsym(module, entry);
  if (function == nullptr) {
    throw Error(Status::failed_precondition, fmt::format("the {} module cannot be loaded ({})", libraries, dlerror()))
        .with_remedy(fmt::format("Keep {} beside libinferry.so, and install the {} libraries.", file, libraries));
  }
  return function;
}

}  // namespace inferry
