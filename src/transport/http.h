#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inferry::transport {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  std::string target;
  HttpHeaders headers;
  std::string body;

  // The name may be in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;
  // The parts of the path between slashes, percent-decoded. The query and a closing slash are left out.
  std::vector<std::string> path() const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  HttpHeaders headers;
};

// To be called exactly once, from any thread.
using Respond = std::function<void(HttpResponse)>;

// Runs on the network thread, so it must hand long work to another.
using HttpHandler = std::function<void(HttpRequest, Respond)>;

// {"error": message}
HttpResponse error_response(int status, std::string_view message);

// Compares ASCII letters without their case, as HTTP does for names.
bool same_token(std::string_view a, std::string_view b);

}  // namespace inferry::transport
