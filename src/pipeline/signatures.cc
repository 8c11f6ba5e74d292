#include "pipeline/signatures.h"

#include <algorithm>

#include "base/errors.h"
#include "base/setting.h"
#include "engine/redeclared.h"

namespace inferry::pipeline {
namespace {

std::vector<Port> read_ports(const Source& source, const Setting& signature, std::string_view role) {
  const Setting* const section = signature.find(role);
  if (section == nullptr || section->entries().empty()) {
    throw signature.blame(invalid("it has no {}", role).with_remedy(fmt::format("Add `{}: {{ALIAS: TENSOR}}`.", role)));
  }
  std::vector<Port> ports;
  for (const Setting& entry : section->entries()) {
    const std::string& tensor = entry.text();
    try {
      Port port = describe_tensor(source, tensor);
      if (role == "inputs" && std::ranges::count(ports, port.tensor, &Port::tensor) > 0)
        throw invalid("another input feeds '{}' already", tensor);
      port.name = entry.key();
      ports.push_back(std::move(port));
    } catch (const Error& error) {
      throw entry.blame(error);
    }
  }
  return ports;
}

}  // namespace

std::shared_ptr<const Source> with_named_signatures(std::shared_ptr<const Source> source,
                                                    const std::filesystem::path& file) {
  const Setting root = Setting::read(file);
  const Setting* const section = root.find("signatures");
  if (section == nullptr || section->entries().empty()) return source;

  std::vector<Signature> signatures;
  if (source->has_own_signatures()) signatures = source->signatures();
  for (const Setting& entry : section->entries()) {
    entry.allow_keys({"inputs", "outputs"});
    std::erase_if(signatures, [&](const Signature& own) { return own.name == entry.key(); });
    signatures.push_back({entry.key(), read_ports(*source, entry, "inputs"), read_ports(*source, entry, "outputs")});
  }
  return redeclare(std::move(source), std::move(signatures));
}

}  // namespace inferry::pipeline
