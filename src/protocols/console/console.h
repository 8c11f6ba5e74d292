#pragma once

#include <memory>
#include <optional>

#include "transport/http.h"

namespace inferry::protocols {

struct Front;

namespace mms {
class Registry;
}

// The web page at /ui, and the OpenAPI document. Each call gives nothing if the request is not for it.
struct Console {
  // The archives that answer through a handler, if there are any.
  std::shared_ptr<const mms::Registry> archives;

  // The page's own files. They say nothing of this server, and a browser has no token to send for them.
  static std::optional<transport::HttpResponse> page(const transport::HttpRequest& request);
  // What describes this server, for a request that has been authenticated.
  std::optional<transport::HttpResponse> description(const Front& front, const transport::HttpRequest& request) const;
};

}  // namespace inferry::protocols
