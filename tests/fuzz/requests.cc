#include <cstdlib>
#include <future>

#include "fuzz/targets.h"
#include "protocols/grpc/methods.h"
#include "protocols/router.h"
#include "transport/http_parser.h"

namespace inferry::fuzz {
namespace {

constexpr size_t kMostBodyBytes = 1 << 20;
const std::optional<protocols::Console> kNoConsole;

// No request counts as local, so none can load a model.
struct Served {
  Served() {
    std::vector<serving::ModelConfig> models;
    for (const auto& entry : std::filesystem::directory_iterator(std::getenv("INFERRY_FUZZ_MODELS"))) {
      models.push_back({.name = entry.path().stem(), .path = entry, .layout = serving::ModelConfig::Layout::fixed});
    }
    server.models().start(models);
  }

  serving::Server server{{.repository = {.compile = {.threads = 1}, .poll = serving::Seconds(0)}}};
  protocols::Front front{server, {}, kMostBodyBytes};
  transport::HttpHandler route = protocols::make_router(front, kNoConsole);
  transport::GrpcMethods methods = protocols::grpc_methods(front);
};

// Never destroyed, as it would outlive the statics that its threads use.
Served& served() {
  static auto* const instance = new Served;
  return *instance;
}

template <class Response, class Handler, class Request>
Response ask(const Handler& handler, Request request) {
  const auto reply = std::make_shared<std::promise<Response>>();
  handler(std::move(request), [reply](Response response) { reply->set_value(std::move(response)); });
  return reply->get_future().get();
}

void route(transport::HttpRequest request) {
  const auto response = ask<transport::HttpResponse>(served().route, std::move(request));
  if (response.status == 200) return;
  throw Error(response.status == 500 ? Status::internal : Status::invalid_argument, response.body);
}

}  // namespace

void send_http(const Parts& parts) try {
  transport::HttpParser parser(kMostBodyBytes);
  for (std::string_view rest = parts[0].content; !parser.is_done();) {
    const size_t used = parser.feed(rest);
    if (used == 0) throw Error(Status::invalid_argument, "the request ends early");
    rest.remove_prefix(used);
  }
  route(parser.take());
} catch (const transport::HttpRefusal& refusal) {
  throw Error(Status::invalid_argument, refusal.message);
}

void post_body(const Parts& parts) { route({.method = "POST", .target = parts[0].name, .body = parts[0].content}); }

void call_grpc(const Parts& parts) {
  const auto method = served().methods.find(parts[0].name);
  if (method == served().methods.end()) throw Error(Status::unimplemented, "there is no such method");
  transport::GrpcRequest request{.message = parts[0].content, .from_loopback = [] { return false; }};
  const auto response = ask<transport::GrpcResponse>(method->second.handler, std::move(request));
  if (response.failure) throw Error(*response.failure, response.message);
}

}  // namespace inferry::fuzz
