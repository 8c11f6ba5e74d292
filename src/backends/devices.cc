#include "backends/devices.h"

#include "base/errors.h"
#include "base/machine.h"
#include "runtime/host_backend.h"

namespace inferry {

std::vector<Device> list_devices() {
  return {{"cpu", processor_name()}, {"reference", "Plain evaluation on the CPU, for checking answers"}};
}

std::unique_ptr<Backend> make_backend(const CompileOptions& options) {
  const size_t default_budget = memory_limit() / 8;
  const size_t cache_budget = options.cache_budget.value_or(default_budget);
  if (options.device == "reference" || options.device == "cpu") return std::make_unique<HostBackend>(cache_budget);
  throw not_found("there is no device '{}'", options.device)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(list_devices(), [](const Device& d) { return d.name; })));
}

}  // namespace inferry
