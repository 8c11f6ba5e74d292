#pragma once

#include <stop_token>

#include "serving/config.h"

namespace inferry::serving {

// Runs a version before it goes live, so that no client pays for first-use work. Only recorded requests can fail it.
void warm_up(const ServedModel& model, const LoadOrder& order, const RepositoryOptions& options,
             const std::stop_token& cancel);

// The allocator keeps what a load or a version has freed until it is asked.
void return_free_memory();

}  // namespace inferry::serving
