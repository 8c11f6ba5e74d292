#include "backends/devices.h"

#include <algorithm>
#include <cctype>

#include "backends/cpu/cpu_backend.h"
#include "base/errors.h"
#include "base/machine.h"

namespace inferry {

std::vector<Device> list_devices() {
  return {{"cpu", fmt::format("{} ({}, {} threads)", processor_name(), cpu::isa().name, usable_cores())},
          {"reference", "Plain evaluation on the CPU, for checking answers"}};
}

Device find_device(std::string_view given) {
  // OpenVINO spells a device as "GPU.1".
  std::string name(given);
  for (char& letter : name)
    letter = letter == '.' ? ':' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::vector<Device> devices = list_devices();
  const auto found = name == "auto" ? devices.begin() : std::ranges::find(devices, name, &Device::name);
  if (found != devices.end()) return *found;
  throw not_found("there is no device '{}'", given)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(devices, std::mem_fn(&Device::name))));
}

std::unique_ptr<Backend> make_backend(const CompileOptions& options) {
  const size_t default_budget = memory_limit() / 8;
  const size_t cache_budget = options.cache_budget.value_or(default_budget);
  if (find_device(options.device).name == "reference") return std::make_unique<HostBackend>(cache_budget);
  return std::make_unique<cpu::CpuBackend>(cache_budget, options.weight_growth_budget.value_or(default_budget),
                                           options.precision);
}

}  // namespace inferry
