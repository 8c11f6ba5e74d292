#pragma once

#include "cli/commands.h"
#include "inferry/core.h"

namespace inferry::cli {

// Reads the files that --input names.
TensorMap read_inputs(const CallArguments& call);

// The port that `name` means, by its alias or by its tensor, or null.
const Port* find_port(const std::vector<Port>& ports, std::string_view name);

// Reads and compiles the model.
CompiledModel load_model(const CallArguments& call, const TensorMap& inputs);

InferRequest make_request(const CompiledModel& model, const CallArguments& call, const TensorMap& inputs);

}  // namespace inferry::cli
