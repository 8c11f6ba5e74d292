#include "formats/refusals.h"

#include "base/errors.h"

namespace inferry {

void UnsupportedOps::add(const std::string& type, const std::string& node) {
  ++by_type_.try_emplace(type, UnsupportedOp{type, node}).first->second.count;
}

std::vector<UnsupportedOp> UnsupportedOps::list() const {
  std::vector<UnsupportedOp> ops;
  ops.reserve(by_type_.size());
  for (const auto& [type, op] : by_type_) ops.push_back(op);
  return ops;
}

std::string to_string(const std::vector<UnsupportedOp>& ops) {
  std::string list;
  for (const UnsupportedOp& op : ops) {
    list += fmt::format("{}{} (node '{}'{})", list.empty() ? "" : ", ", op.type, op.first_node,
                        op.count > 1 ? fmt::format(" and {} more", op.count - 1) : "");
  }
  return list;
}

void refuse_unsupported(const std::vector<UnsupportedOp>& ops, std::string_view format, std::string remedy) {
  if (ops.empty()) return;
  throw unsupported("the model needs {} ops that are not supported: {}", format, to_string(ops))
      .with_remedy(std::move(remedy));
}

void refuse_missing(const std::vector<Port>& inputs) {
  if (inputs.empty()) return;
  const bool one = inputs.size() == 1;
  throw invalid("{} {} {} missing", one ? "input" : "inputs",
                quoted_names(inputs, [](const Port& port) { return port.name; }), one ? "is" : "are")
      .with_remedy(one ? "Give a tensor for it." : "Give a tensor for each.");
}

}  // namespace inferry
