#include "cli/call.h"

#include <algorithm>

#include "base/errors.h"
#include "cli/cast.h"
#include "cli/model_argument.h"
#include "cli/npy.h"

namespace inferry::cli {
namespace {

// Either side of NAME=FILE may hold an equals sign, so the one that leaves an existing file wins.
size_t find_separator(const std::string& argument) {
  const size_t first = argument.find('=', 1);
  if (first == std::string::npos) {
    throw invalid("--input '{}' has no name", argument).with_remedy("Write it as --input NAME=FILE.npy.");
  }
  for (size_t at = first; at != std::string::npos; at = argument.find('=', at + 1)) {
    std::error_code ignored;
    if (std::filesystem::exists(argument.substr(at + 1), ignored)) return at;
  }
  return first;
}

std::string_view without_first_index(std::string_view tensor) {
  return tensor.ends_with(":0") ? tensor.substr(0, tensor.size() - 2) : tensor;
}

}  // namespace

TensorMap read_inputs(const CallArguments& call) {
  TensorMap inputs;
  for (const std::string& argument : call.inputs) {
    const size_t separator = find_separator(argument);
    const std::string name = argument.substr(0, separator);
    if (!inputs.emplace(name, read_npy(argument.substr(separator + 1))).second) {
      throw invalid("input '{}' is given twice", name).with_remedy("Keep one --input for it.");
    }
  }
  return inputs;
}

const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) {
    port = std::ranges::find(ports, without_first_index(name),
                             [](const Port& other) { return without_first_index(other.tensor); });
  }
  return port == ports.end() ? nullptr : &*port;
}

CompiledModel load_model(const CallArguments& call, const TensorMap& inputs) {
  const Core core;
  Model model = read_model(call.model);
  const Signature& signature = model.signature(call.signature);
  for (const auto& [name, tensor] : inputs) {
    try {
      if (const Port* port = find_port(signature.inputs, name)) require_npy_type(port->type);
    } catch (const Error& error) {
      throw error.about(fmt::format("input '{}'", name));
    }
  }
  CompileOptions options = call.compile;
  options.signatures_only = call.outputs.empty() && std::ranges::all_of(inputs, [&](const auto& input) {
                              return find_port(signature.inputs, input.first) != nullptr;
                            });
  return core.compile_model(std::move(model), options);
}

InferRequest make_request(const CompiledModel& model, const CallArguments& call, const TensorMap& inputs) {
  InferRequest request = model.create_infer_request(call.signature);
  for (const auto& [name, tensor] : inputs) request.set_input(name, tensor);
  request.select_outputs(call.outputs);
  cast_refused_inputs(request, model.signature(call.signature), inputs);
  return request;
}

}  // namespace inferry::cli
