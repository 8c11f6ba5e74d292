#pragma once

#include "protocols/console/console.h"
#include "protocols/front.h"
#include "transport/http.h"

namespace inferry::protocols {

// Answers every REST dialect on one port, told apart by the start of the path. `front` must outlive the handler.
transport::HttpHandler make_router(const Front& front, const std::optional<Console>& console);

}  // namespace inferry::protocols
