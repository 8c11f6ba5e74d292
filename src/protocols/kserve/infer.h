#pragma once

#include "protocols/protocol.h"

namespace inferry::protocols::kserve {

// POST /v2/models/NAME/infer, with tensors as JSON or in the binary extension's form.
HttpResponse infer(const serving::ServedModel& model, HttpRequest& request, const RunOptions& options);

}  // namespace inferry::protocols::kserve
