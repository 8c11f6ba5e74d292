#pragma once

#include "protocols/protocol.h"

namespace inferry::protocols::tf_serving {

// POST /v1/models/NAME:predict, in row or columnar form.
HttpResponse predict(const serving::ServedModel& model, HttpRequest& request, const RunOptions& options);

}  // namespace inferry::protocols::tf_serving
