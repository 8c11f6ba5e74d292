#include "base/errors.h"
#include "base/signature_json.h"
#include "cli/commands.h"
#include "cli/model_argument.h"
#include "cli/table.h"
#include "inferry/core.h"

namespace inferry::cli {
namespace {

void print_json(const Model& model) {
  JsonWriter json;
  json.begin_object().field("format", model.format()).field("weight_bytes", model.weight_bytes());
  write_signatures(json.key("signatures"), model.signatures());
  json.key("unsupported_ops").begin_array();
  for (const UnsupportedOp& op : model.unsupported_ops()) {
    json.begin_object().field("type", op.type).field("count", op.count).field("first_node", op.first_node).end_object();
  }
  fmt::print("{}\n", json.end_array().end_object().take());
}

void add_ports(Table& table, const char* role, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    table.push_back({role, port.name, to_string(port.type), port.shape ? to_string(*port.shape) : "any shape"});
    if (port.tensor != port.name) table.back().push_back(fmt::format("tensor {}", port.tensor));
  }
}

void print_text(const Model& model) {
  const auto bytes = static_cast<double>(model.weight_bytes());
  fmt::print("Format:  {}\nWeights: {}\n", model.format(),
             bytes < 1e6 ? fmt::format("{:.1f} kB", bytes / 1e3) : fmt::format("{:.1f} MB", bytes / 1e6));
  for (const Signature& signature : model.signatures()) {
    fmt::print("\nSignature {}\n", signature.name);
    Table table;
    add_ports(table, "  input", signature.inputs);
    add_ports(table, "  output", signature.outputs);
    print_table(table);
  }
  Table table;
  for (const UnsupportedOp& op : model.unsupported_ops()) {
    table.push_back({"  " + op.type, fmt::format("{} node{}", op.count, op.count == 1 ? "" : "s"),
                     fmt::format("first at '{}'", op.first_node)});
  }
  fmt::print("\n{}\n", table.empty() ? "Every op is supported." : "Unsupported ops");
  print_table(table);
}

}  // namespace

void inspect(const ModelArguments& arguments, bool json) {
  const Model model = read_model(arguments);
  if (json) {
    print_json(model);
  } else {
    print_text(model);
  }
}

void list_devices() {
  Table table;
  for (const Device& device : Core().devices()) table.push_back({device.name, device.full_name});
  print_table(table);
}

}  // namespace inferry::cli
