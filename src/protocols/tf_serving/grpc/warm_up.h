#pragma once

#include <filesystem>

#include "serving/model.h"

namespace inferry::protocols::tf_serving {

// Runs the requests that are recorded in a version's assets.extra/tf_serving_warmup_requests, and returns whether
// there were any. Throws if the file is damaged or a request fails.
bool replay_warm_up(const serving::ServedModel& model, const std::filesystem::path& folder, const RunOptions& options);

}  // namespace inferry::protocols::tf_serving
