#pragma once

#include <functional>
#include <string>

#include "protocols/mms/model_store.h"
#include "protocols/mms/registry.h"
#include "transport/http.h"

// The routes that serve archives. What they are given must outlive them.
namespace inferry::protocols::mms {

// MXNet Model Server 0.x.
transport::HttpHandler legacy_routes(const Registry& models);

struct Cors {
  std::string origin;
  std::string methods;
  std::string headers;
};

// Which of Multi Model Server's two APIs a port has.
struct Apis {
  bool inference = false;
  bool management = false;
};

// Runs work that may block on another thread.
using Manage = std::function<void(std::function<void()>)>;

// Multi Model Server 1.x.
transport::HttpHandler current_routes(ModelStore& store, Apis apis, const Cors& cors, Manage manage);

// For `inferry serve`: /predictions/NAME and /NAME/predict. Returns false, leaving the request alone, if it is not for
// one of these models.
bool answer_if_archive(const Registry& models, transport::HttpRequest& request, const transport::Respond& respond);

}  // namespace inferry::protocols::mms
