#pragma once

#include "protocols/rest.h"

namespace inferry::protocols::kserve {

// POST /v2/models/NAME/infer, with tensors as JSON or in the binary extension's form.
std::unique_ptr<RestCall> json_infer(const WireOptions& options);

}  // namespace inferry::protocols::kserve
