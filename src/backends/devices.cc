#include "backends/devices.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "base/ascii.h"
#include "base/errors.h"
#include "base/machine.h"

#if INFERRY_GPU
#include "backends/gpu/discovery.h"
#include "backends/gpu/gpu_backend.h"
#endif

namespace inferry {
namespace {

std::vector<Device> host_devices() {
  return {{"cpu", fmt::format("{} ({}, {} threads)", processor_name(), cpu::isa().name, usable_cores())},
          {"reference", "Plain evaluation on the CPU, for checking answers"}};
}

}  // namespace

std::vector<Device> list_devices() {
  std::vector<Device> devices = host_devices();
#if INFERRY_GPU
  std::ranges::copy(gpu::list_devices(), std::back_inserter(devices));
#endif
  return devices;
}

Device find_device(std::string_view given) {
  // OpenVINO spells a device as "GPU.1".
  std::string name = lower_case(given);
  std::ranges::replace(name, '.', ':');
  const std::vector<Device> hosts = host_devices();
  if (const auto found = std::ranges::find(hosts, name, &Device::name); found != hosts.end()) return *found;
#if INFERRY_GPU
  if (const std::optional<Device> found = gpu::find_device(name == "auto" ? "gpu" : name)) return *found;
  const std::string reason = gpu::explain_absence(name);
#else
  const std::string reason = "this build has no GPU backend";
#endif
  if (name == "auto") return hosts.front();
  throw not_found("there is no device '{}'{}{}", given, reason.empty() ? "" : ": ", reason)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(list_devices(), std::mem_fn(&Device::name))));
}

std::unique_ptr<Backend> make_backend(const CompileOptions& options) {
  const size_t default_budget = memory_limit() / 8;
  const size_t cache_budget = options.cache_budget.value_or(default_budget);
  const std::string name = find_device(options.device).name;
  if (name == "reference") return std::make_unique<Backend>(cache_budget);
#if INFERRY_GPU
  if (name != "cpu") return std::make_unique<gpu::GpuBackend>(name, gpu::open_device(name), options, cache_budget);
#endif
  return std::make_unique<cpu::CpuBackend>(cache_budget, options.weight_growth_budget.value_or(default_budget),
                                           options.precision);
}

}  // namespace inferry
