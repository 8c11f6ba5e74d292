#include "backends/gpu/discovery.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/modules.h"

namespace inferry::gpu {
namespace {

struct Unit {
  std::string name;
  int index;
  FoundDevice found;
  pid_t process = getpid();
  std::unique_ptr<Accelerator> accelerator;
};

struct Module {
  Module(std::string_view name, std::string_view libraries) {
    std::vector<FoundDevice> devices;
    try {
      const std::string file = fmt::format("libinferry_{}.so", name);
      reinterpret_cast<FindDevices*>(module_entry(file.c_str(), "inferry_find_devices", libraries))(devices);
    } catch (const Error& error) {
      problem = error.cause();
      devices.clear();
    }
    for (int index = 0; FoundDevice & device : devices) {
      units.push_back({fmt::format("{}:{}", name, index), index, std::move(device)});
      ++index;
    }
  }

  std::vector<Unit> units;
  std::string problem;
};

// Never destroyed, since the vendors' libraries may have shut down before that.
Module& cuda() {
  static auto* const module = new Module("cuda", "CUDA");
  return *module;
}

Module& opencl() {
  static auto* const module = new Module("opencl", "OpenCL");
  return *module;
}

std::string_view family_of(std::string_view name) { return name.substr(0, name.find(':')); }

std::string with_number(std::string_view name) {
  return std::string(name) + (name.find(':') == std::string_view::npos ? ":0" : "");
}

Unit* find_by_driver(std::string_view name) {
  if (family_of(name) != "cuda" && family_of(name) != "opencl") return nullptr;
  std::vector<Unit>& units = (family_of(name) == "cuda" ? cuda() : opencl()).units;
  const auto found = std::ranges::find(units, with_number(name), &Unit::name);
  return found == units.end() ? nullptr : &*found;
}

std::vector<Unit*> chosen_gpus(std::string names) {
  std::ranges::replace(names, ',', ' ');
  std::vector<Unit*> units;
  std::istringstream words(lower_case(names));
  for (std::string name; words >> name;) {
    if (units.emplace_back(find_by_driver(name)) != nullptr) continue;
    const std::string reason = explain_absence(name);
    throw not_found("INFERRY_GPUS names '{}', which is no CUDA or OpenCL device{}", name,
                    reason.empty() ? "" : ": " + reason)
        .with_remedy("Unset it, and see `inferry devices`.");
  }
  return units;
}

// CUDA's devices, and then the GPUs that only OpenCL has.
std::vector<Unit*> gpus() {
  if (const char* names = std::getenv("INFERRY_GPUS")) return chosen_gpus(names);
  std::vector<Unit*> units;
  for (Unit& unit : cuda().units) units.push_back(&unit);
  for (Unit& unit : opencl().units) {
    if (unit.found.is_gpu && (!unit.found.is_nvidia || cuda().units.empty())) units.push_back(&unit);
  }
  return units;
}

Unit* find_unit(std::string_view name) {
  if (family_of(name) != "gpu") return find_by_driver(name);
  for (int index = 0; Unit* const unit : gpus()) {
    if (with_number(name) == fmt::format("gpu:{}", index++)) return unit;
  }
  return nullptr;
}

Device describe(const std::string& name, const Unit& unit) {
  const std::string alias = name == unit.name ? "" : unit.name + ", ";
  return {name, fmt::format("{} ({}{} MiB)", unit.found.full_name, alias, unit.found.memory_bytes >> 20)};
}

}  // namespace

std::vector<Device> list_devices() {
  std::vector<Device> devices;
  for (const Unit* unit : gpus()) devices.push_back(describe(fmt::format("gpu:{}", devices.size()), *unit));
  for (const Module* module : {&cuda(), &opencl()}) {
    for (const Unit& unit : module->units) devices.push_back(describe(unit.name, unit));
  }
  return devices;
}

std::optional<Device> find_device(std::string_view name) {
  const Unit* unit = find_unit(name);
  return unit == nullptr ? std::nullopt : std::optional(describe(with_number(name), *unit));
}

std::string explain_absence(std::string_view name) {
  std::string text;
  const auto add = [&](const std::string& problem) { text += (text.empty() || problem.empty() ? "" : "; ") + problem; };
  const std::string_view family = family_of(name);
  if (family == "gpu" || family == "cuda") add(cuda().problem);
  if (family == "gpu" || family == "opencl") add(opencl().problem);
  if (family == "gpu" && !opencl().units.empty() && !opencl().units.front().found.is_gpu)
    add("none of OpenCL's devices is a GPU");
  return text;
}

Accelerator& open_device(std::string_view name) {
  static std::mutex mutex;
  Unit& unit = *find_unit(name);
  require_process(unit.process);
  const std::scoped_lock lock(mutex);
  if (!unit.accelerator)
    unit.accelerator = std::make_unique<Accelerator>(unit.found.open(unit.index), unit.found.memory_bytes);
  return *unit.accelerator;
}

}  // namespace inferry::gpu
