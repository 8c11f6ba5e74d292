#include "protocols/router.h"

#include <algorithm>

#include "base/errors.h"
#include "protocols/rest.h"

namespace inferry::protocols {
namespace {

using transport::Respond;

const RestDialect* dialect_for(Path path) {
  if (path.empty()) return nullptr;
  if (path[0] == "v1") return &kTfServing;
  if (path[0] == "v2") return &kKServe;
  if (path[0] == "predictions" || path[0] == "ping") return &kMms;
  return nullptr;
}

// A probe has no token to send.
bool is_health_check(Path path) {
  return (path.size() == 1 && path[0] == "ping") || (path.size() == 3 && path[0] == "v2" && path[1] == "health");
}

bool asks_for_metrics(const WireOptions& options, const HttpRequest& request) {
  const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  return is_read(request) && std::ranges::count(options.metrics_paths, path) > 0;
}

Respond allowing_any_origin(Respond respond) {
  return [respond = std::move(respond)](HttpResponse response) {
    response.headers.emplace_back("Access-Control-Allow-Origin", "*");
    response.headers.emplace_back("Access-Control-Allow-Methods", "POST, GET");
    response.headers.emplace_back("Access-Control-Allow-Headers", "Content-Type, Authorization");
    respond(std::move(response));
  };
}

HttpResponse answer_preflight(const HttpRequest& request) {
  const std::string_view origin = request.header("Origin").value_or("");
  if (origin.starts_with("http://") || origin.starts_with("https://")) return {.content_type = ""};
  return transport::error_response(400, "Origin header is missing in CORS preflight");
}

// The reply to the exception that is being handled.
HttpResponse refuse_current(const RestDialect& dialect) {
  HttpResponse response = dialect.refuse(serving::current_error());
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

void start_change(const Front& front, const RestDialect& dialect, const HttpRequest& request, Change change,
                  const Respond& respond) {
  // A web page's request comes from loopback too, but not from the machine's user.
  front.authorize_change(request.from_loopback && !request.header("Origin"));
  front.server.manage([&dialect, change = std::move(change), respond] {
    try {
      respond(change());
    } catch (const std::exception&) {
      respond(refuse_current(dialect));
    }
  });
}

void route(const Front& front, const std::optional<Console>& console, HttpRequest& request, const Respond& respond) {
  if (request.method == "OPTIONS") return respond(answer_preflight(request));
  const std::vector<std::string> path = request.path();
  const RestDialect* const dialect = dialect_for(path);
  try {
    if (auto page = console ? Console::page(request) : std::nullopt) return respond(std::move(*page));
    if (!is_health_check(path)) front.authenticate(request.header("Authorization").value_or(""));
    if (asks_for_metrics(front.options, request)) {
      return respond({.body = front.server.metrics(), .content_type = "text/plain; version=0.0.4; charset=utf-8"});
    }
    if (auto json = console ? console->description(front, request) : std::nullopt) return respond(std::move(*json));
    const bool may_be_archive = front.options.archives && dialect != &kTfServing && dialect != &kKServe;
    if (may_be_archive && front.options.archives(request, respond)) return;
    if (dialect == nullptr) {
      throw not_found("there is no such route")
          .with_remedy("Use /v1/models/NAME, /v2/models/NAME or /predictions/NAME.");
    }
    Action action = dialect->route(front, request, path);
    if (auto* const submission = std::get_if<Submission>(&action)) {
      submission->call->begin(front, *dialect, std::move(request), respond);
      submit(front.server, submission->model, dialect->find, std::move(submission->call));
    } else if (auto* const change = std::get_if<Change>(&action)) {
      start_change(front, *dialect, request, std::move(*change), respond);
    } else {
      respond(std::get<HttpResponse>(std::move(action)));
    }
  } catch (const std::exception&) {
    respond(refuse_current(dialect == nullptr ? kKServe : *dialect));
  }
}

}  // namespace

transport::HttpHandler make_router(const Front& front, const std::optional<Console>& console) {
  return [&front, console](HttpRequest request, Respond respond) {
    route(front, console, request, front.options.cors ? allowing_any_origin(std::move(respond)) : std::move(respond));
  };
}

}  // namespace inferry::protocols
