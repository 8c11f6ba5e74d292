#pragma once

#include <vector>

#include "base/json_writer.h"
#include "inferry/signature.h"

namespace inferry {

// A list of {"name", "inputs", "outputs"}, where each port is {"name", "tensor", "type", "shape"}.
void write_signatures(JsonWriter& json, const std::vector<Signature>& signatures);

}  // namespace inferry
