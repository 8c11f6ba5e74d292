#pragma once

#include "cli/call.h"

namespace inferry::cli {

// Tensors for the inputs of the call's signature that are not given.
TensorMap make_up_missing(const CompiledModel& model, const CallArguments& call, const TensorMap& given);

}  // namespace inferry::cli
