#pragma once

#include "serving/repository.h"
#include "serving/scheduler.h"
#include "transport/http.h"

namespace inferry::protocols {

// Answers every protocol on one port, told apart by the start of the path. Both arguments must outlive the handler.
transport::HttpHandler make_router(const serving::Repository& models, serving::Scheduler& scheduler);

}  // namespace inferry::protocols
