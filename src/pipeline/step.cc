#include "pipeline/step.h"

#include <algorithm>

#include "base/errors.h"

namespace inferry::pipeline {
namespace {

const Port& port_named(const Setting& name, const std::vector<const Port*>& ports) {
  std::vector<std::string_view> names;
  names.reserve(ports.size());
  for (const Port* port : ports) names.emplace_back(port->name);
  return *ports[name.exact_choice(names)];
}

}  // namespace

const Port& Scope::source(const Setting& step, ItemKind kind) const {
  const std::string_view maker = kind == ItemKind::picture ? "image" : "text";
  std::vector<const Port*> ports;
  for (const Port& port : signature.inputs) {
    const auto found = item_kinds.find(port.name);
    if (found != item_kinds.end() && found->second == kind) ports.push_back(&port);
  }
  if (ports.empty()) throw step.blame(invalid("'{}' needs an input whose step is `{}`", step.key(), maker));
  if (const Setting* from = step.find("from")) return port_named(*from, ports);
  if (ports.size() == 1) return *ports.front();
  const std::string names = quoted_names(ports, [](const Port* port) { return port->name; });
  throw step.blame(
      invalid("several inputs have the step `{}`", maker).with_remedy(fmt::format("Set `from` to one of {}.", names)));
}

const Port& Scope::placed_picture(const Setting& step) const {
  const Port& port = source(step, ItemKind::picture);
  if (port.type != ElementType::string) return port;
  throw step.blame(unsupported("`{}` cannot tell how the model sizes the file in input '{}'", step.key(), port.name)
                       .with_remedy("Call a signature that takes pixels, or remove the step to get the tensor."));
}

const Port& Scope::also_compute(const Setting& name) {
  std::vector<const Port*> ports;
  ports.reserve(signature.outputs.size());
  for (const Port& port : signature.outputs) ports.push_back(&port);
  return *also_compute(port_named(name, ports).name);
}

const Port* Scope::also_compute(std::string_view name) {
  const auto port = std::ranges::find(signature.outputs, name, &Port::name);
  if (port == signature.outputs.end()) return nullptr;
  if (std::ranges::find(computed, name) == computed.end()) computed.push_back(port->name);
  return &*port;
}

}  // namespace inferry::pipeline
