#pragma once

#include <functional>

#include "serving/archive/service.h"
#include "transport/http.h"

namespace inferry::protocols::mms {

// Queues a request for the service, whose worker reads the body. With `query_is_input`, each of the query's parameters
// is a field too.
void predict(serving::Service& service, transport::HttpRequest request, bool query_is_input,
             std::function<void(serving::Reply)> done);

}  // namespace inferry::protocols::mms
