#include "base/errors.h"
#include "base/signature_json.h"
#include "cli/commands.h"
#include "cli/made_up.h"
#include "cli/model_argument.h"
#include "cli/table.h"
#include "inferry/core.h"

namespace inferry::cli {
namespace {

std::vector<Placement> find_placement(const Model& model, const CallArguments& call) {
  TensorMap inputs = read_inputs(call);
  const CompiledModel compiled = Core().compile_model(model, call.compile);
  inputs.merge(make_up_missing(compiled, call, inputs));
  return make_request(compiled, call, inputs).placement();
}

void print_placement(const std::vector<Placement>& nodes) {
  std::map<std::string, int> counts;
  Table table;
  for (const Placement& node : nodes) {
    ++counts[node.device];
    table.push_back({"  " + node.device, node.op, node.node});
  }
  std::string summary;
  for (const auto& [device, count] : counts)
    summary += fmt::format("{}{} on {}", summary.empty() ? ": " : ", ", count, device);
  fmt::print("\nNodes{}\n", summary);
  print_table(table);
}

void print_json(const Model& model, const std::optional<std::vector<Placement>>& placement) {
  JsonWriter json;
  json.begin_object().field("format", model.format()).field("weight_bytes", model.weight_bytes());
  write_signatures(json.key("signatures"), model.signatures());
  json.key("unsupported_ops").begin_array();
  for (const UnsupportedOp& op : model.unsupported_ops()) {
    json.begin_object().field("type", op.type).field("count", op.count).field("first_node", op.first_node).end_object();
  }
  json.end_array();
  if (placement) {
    json.key("placement").begin_array();
    for (const Placement& node : *placement)
      json.begin_object().field("node", node.node).field("op", node.op).field("device", node.device).end_object();
    json.end_array();
  }
  fmt::print("{}\n", json.end_object().take());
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

void inspect(const CallArguments& call, bool places, bool json) {
  const Model model = read_model(call.model);
  if (json) return print_json(model, places ? std::optional(find_placement(model, call)) : std::nullopt);
  print_text(model);
  if (places) print_placement(find_placement(model, call));
}

void list_devices() {
  Table table;
  for (const Device& device : Core().devices()) table.push_back({device.name, device.full_name});
  print_table(table);
}

}  // namespace inferry::cli
