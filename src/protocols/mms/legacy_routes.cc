// The routes of MXNet Model Server 0.x, whose errors are pages of HTML.

#include <atomic>

#include "base/errors.h"
#include "protocols/mms/api_description.h"
#include "protocols/mms/archive_routes.h"
#include "protocols/mms/predict.h"
#include "protocols/mms/replies.h"

namespace inferry::protocols::mms {
namespace {

using serving::Reply;

HttpResponse error_page(int status, std::string_view title, std::string_view message) {
  std::string text;
  for (const char c : message)
    text += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return {status,
          fmt::format("<!DOCTYPE html>\n<title>{0} {1}</title>\n<h1>{1}</h1>\n<p>{2}</p>\n", status, title, text),
          "text/html; charset=utf-8"};
}

HttpResponse to_legacy_response(Reply reply) {
  switch (reply.outcome) {
    case Reply::Outcome::answered: return to_response(std::move(reply), true);
    case Reply::Outcome::refused: return error_page(400, "Bad Request", reply.body);
    case Reply::Outcome::unavailable: return error_page(503, "Service Unavailable", reply.body);
    default: return error_page(500, "Internal Server Error", "Error occurs while inference was executed on server.");
  }
}

// Asks the services that have a `ping` of their own, and replies once the last has answered.
void check_health(const Registry& models, const Respond& respond) {
  const std::shared_ptr<std::atomic<bool>> healthy(new std::atomic(true), [respond](const std::atomic<bool>* verdict) {
    const std::unique_ptr<const std::atomic<bool>> owned(verdict);
    respond({.body = fmt::format("{{\"health\":\"{}\"}}\n", *verdict ? "healthy!" : "unhealthy!")});
  });
  for (const ModelPointer& model : models.all()) {
    serving::WorkerPool& pool = model->service.pool();
    if (std::ranges::none_of(pool.workers(), &serving::WorkerStatus::ready)) *healthy = false;
    if (!pool.has_ping()) continue;
    pool.submit({.done = [healthy](const Reply& reply) {
      if (reply.outcome != Reply::Outcome::answered) *healthy = false;
    }});
  }
}

HttpResponse allowed_methods(int status, const HttpRequest& request, const char* methods) {
  HttpResponse response = status == 200 ? HttpResponse{.content_type = "text/html; charset=utf-8"}
                                        : error_page(status, "Method Not Allowed", fmt::format("Use {}.", methods));
  response.headers = {{"Allow", methods}, {"Access-Control-Allow-Methods", methods}};
  if (const auto headers = request.header("Access-Control-Request-Headers")) {
    response.headers.emplace_back("Access-Control-Allow-Headers", *headers);
  }
  return response;
}

void route(const Registry& models, HttpRequest request, const Respond& respond) {
  const std::vector<std::string> path = request.path();
  const ModelPointer model = path.size() == 2 && path[1] == "predict" ? models.find(path[0]) : nullptr;
  const bool is_ping = path.empty() || (path.size() == 1 && path[0] == "ping");
  const bool is_description = path.size() == 1 && path[0] == "api-description";
  if (!model && !is_ping && !is_description) {
    respond(error_page(404, "Not Found", "There is no such model or route. /api-description lists them."));
  } else if (model ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
    respond(allowed_methods(request.method == "OPTIONS" ? 200 : 405, request,
                            model ? "POST, OPTIONS" : "GET, HEAD, OPTIONS"));
  } else if (model) {
    predict(model->service, std::move(request), false,
            [respond](Reply reply) { respond(to_legacy_response(std::move(reply))); });
  } else if (is_ping) {
    check_health(models, respond);
  } else {
    respond({.body = fmt::format("{{\"description\":{}}}\n",
                                 describe_legacy_api(models, request.header("Host").value_or("")))});
  }
}

}  // namespace

transport::HttpHandler legacy_routes(const Registry& models) {
  return [&models](HttpRequest request, Respond respond) {
    route(models, std::move(request), [respond = std::move(respond)](HttpResponse response) {
      response.headers.emplace_back("Access-Control-Allow-Origin", "*");
      respond(std::move(response));
    });
  };
}

}  // namespace inferry::protocols::mms
