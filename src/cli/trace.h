#pragma once

#include <string>

#include "inferry/core.h"

namespace inferry::cli {

// Runs the request a few times, for up to about `seconds`, and gives the runs and their steps in Chrome's trace format.
std::string trace_runs(InferRequest& request, double seconds);

}  // namespace inferry::cli
