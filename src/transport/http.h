#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inferry::transport {

using NamedTexts = std::vector<std::pair<std::string, std::string>>;
using HttpHeaders = NamedTexts;

struct HttpRequest {
  std::string method;
  std::string target;
  HttpHeaders headers;
  std::string body;
  // From X-Request-Id, or made up. The reply carries it.
  std::string id;
  bool from_loopback = false;
  // Fires if the client hangs up before it is answered.
  std::stop_token cancel;

  // The name may be in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;
  // The parts of the path between slashes, percent-decoded. The query and a closing slash are left out.
  std::vector<std::string> path() const;
  NamedTexts query() const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";  // Empty for none.
  HttpHeaders headers;
};

// To be called exactly once, from any thread.
using Respond = std::function<void(HttpResponse)>;

// Runs on any of the network threads, so it must hand long work to another.
using HttpHandler = std::function<void(HttpRequest, Respond)>;

// {"error": message}
HttpResponse error_response(int status, std::string_view message);

// Decodes "a=1&b=two+words". A name without "=" has an empty value. Throws if there are very many.
NamedTexts parse_query(std::string_view text);

// Compares ASCII letters without their case, as HTTP does for names.
bool same_token(std::string_view a, std::string_view b);

}  // namespace inferry::transport
