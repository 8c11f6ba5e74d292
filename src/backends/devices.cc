#include "backends/devices.h"

#include "backends/cpu/cpu_backend.h"
#include "base/errors.h"
#include "base/machine.h"

namespace inferry {

std::vector<Device> list_devices() {
  return {{"cpu", fmt::format("{} ({}, {} threads)", processor_name(), cpu::isa().name, usable_cores())},
          {"reference", "Plain evaluation on the CPU, for checking answers"}};
}

std::unique_ptr<Backend> make_backend(const CompileOptions& options) {
  const size_t default_budget = memory_limit() / 8;
  const size_t cache_budget = options.cache_budget.value_or(default_budget);
  if (options.device == "reference") return std::make_unique<HostBackend>(cache_budget);
  if (options.device == "cpu") {
    return std::make_unique<cpu::CpuBackend>(cache_budget, options.weight_growth_budget.value_or(default_budget));
  }
  throw not_found("there is no device '{}'", options.device)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(list_devices(), [](const Device& d) { return d.name; })));
}

}  // namespace inferry
