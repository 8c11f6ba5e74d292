#pragma once

#include <stop_token>

#include "serving/archive/model_cache.h"
#include "serving/python/channel.h"

namespace inferry::serving {

// Answers what inferry_worker/engine.py asks, until the channel closes: to load and run models, and to decode and
// resize pictures.
void answer_engine_calls(const Channel& channel, ModelCache& models, const std::stop_token& cancel);

}  // namespace inferry::serving
