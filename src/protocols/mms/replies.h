#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "serving/archive/call.h"
#include "transport/http.h"

// The replies of Multi Model Server 1.x, which `inferry serve` also gives for archives.
namespace inferry::protocols::mms {

using transport::HttpRequest;
using transport::HttpResponse;
using transport::Respond;

// An error under the name of the Java exception that clients know it by.
struct Refusal : std::runtime_error {
  Refusal(int code, const char* name, const std::string& message) : runtime_error(message), status(code), type(name) {}

  int status;
  const char* type;
};

Refusal bad_request(const std::string& message);
Refusal model_not_found(std::string_view name);
Refusal route_not_found();
Refusal method_not_allowed();

// Indented as Gson does it, since health checks match `"status": "Healthy"` as text.
HttpResponse json_response(std::string_view compact, int status = 200);
HttpResponse status_response(std::string_view text, int status = 200);
HttpResponse error_response(const Refusal& refusal);
// The reply to the exception that is being handled.
HttpResponse current_error_response();

// With `wrapped`, an answer goes out as {"prediction": ...}.
HttpResponse to_response(serving::Reply reply, bool wrapped);

}  // namespace inferry::protocols::mms
