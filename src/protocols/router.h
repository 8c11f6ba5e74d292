#pragma once

#include "serving/server.h"
#include "transport/http.h"

namespace inferry::protocols {

// Answers every protocol on one port, told apart by the start of the path. The server must outlive the handler.
transport::HttpHandler make_router(serving::Server& server);

}  // namespace inferry::protocols
