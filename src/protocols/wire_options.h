#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/machine.h"
#include "transport/http.h"
#include "transport/listening.h"

namespace inferry::protocols {

struct WireOptions {
  // If set, every call but the health checks must carry it as a bearer token.
  std::string token;
  std::vector<std::string> metrics_paths = {"/metrics", "/monitoring/prometheus/metrics"};
  // Lets pages of any origin call the REST routes.
  bool cors = false;
  // Makes Predict answer in tensor_content, and not in the typed lists.
  bool tensor_content = false;
  // Makes Classify, Regress and Predict refuse a signature that is meant for another method.
  bool check_method_names = false;
  // What one request's tensors may take once they are decoded.
  size_t max_tensor_bytes = std::min(size_t{1} << 30, memory_limit() / 4);
  // REST's stand-in for a gRPC deadline.
  std::optional<transport::Seconds> rest_timeout;
  // Is offered each request outside /v1 and /v2. True means that it has taken the request, and will respond.
  std::function<bool(transport::HttpRequest&, const transport::Respond&)> archives;
};

}  // namespace inferry::protocols
