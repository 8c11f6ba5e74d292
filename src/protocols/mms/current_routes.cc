// The inference API of Multi Model Server 1.x, and what it shares with the management API.

#include "protocols/mms/api_description.h"
#include "protocols/mms/archive_routes.h"
#include "protocols/mms/management.h"
#include "protocols/mms/predict.h"
#include "protocols/mms/replies.h"

namespace inferry::protocols::mms {
namespace {

using Path = std::vector<std::string>;

const char* health(const Registry& models) {
  size_t wanted = 0;
  size_t ready = 0;
  for (const ModelPointer& model : models.all()) {
    for (const serving::WorkerStatus& worker : model->service.pool().workers()) {
      ++wanted;
      ready += worker.ready ? 1 : 0;
    }
  }
  if (ready == wanted) return "Healthy";
  return ready > 0 ? "Partial Healthy" : "Unhealthy";
}

std::string invoked_model(const Registry& models, const HttpRequest& request) {
  for (const auto& [key, value] : request.query()) {
    if (key == "model_name" && !value.empty()) return value;
  }
  std::vector<ModelPointer> first = models.all();
  std::erase_if(first, [](const ModelPointer& model) { return !model->at_startup; });
  if (first.size() != 1) throw bad_request("Parameter model_name is required.");
  return first.front()->options.name;
}

// Empty unless the path is one of the four that predict.
std::optional<std::string> model_named(const Registry& models, const HttpRequest& request, const Path& path) {
  if (path.size() >= 2 && path[0] == "predictions") return path[1];
  if (path.size() == 1 && path[0] == "invocations") return invoked_model(models, request);
  if (path.size() == 3 && path[0] == "models" && path[2] == "invoke") return path[1];
  if (path.size() == 2 && path[1] == "predict") return path[0];
  return std::nullopt;
}

// Returns whether the path is one of the API's.
bool route_inference(const Registry& models, HttpRequest& request, const Path& path, const Respond& respond) {
  if (path[0] == "ping") {
    respond(status_response(health(models)));
    return true;
  }
  const std::optional<std::string> name = model_named(models, request, path);
  if (!name) return false;
  const ModelPointer model = models.find(*name);
  if (!model) throw model_not_found(*name);
  if (request.method == "OPTIONS") {
    respond(json_response(describe_model_api(*name)));
    return true;
  }
  predict(model->service, std::move(request), path[0] != "predictions", [respond](serving::Reply reply) {
    if (reply.outcome == serving::Reply::Outcome::timed_out) reply.status = 500;
    respond(to_response(std::move(reply), false));
  });
  return true;
}

void route(ModelStore& store, Apis apis, const Manage& manage, HttpRequest& request, const Respond& respond) {
  const Path path = request.path();
  if (path.empty() && request.method != "OPTIONS") throw method_not_allowed();
  if (path.empty() || (path.size() == 1 && path[0] == "api-description")) {
    respond(json_response(describe_current_api(apis)));
  } else if (apis.management && path[0] == "models" && path.size() <= 2) {
    route_management(store, manage, request, path.size() == 2 ? &path[1] : nullptr, respond);
  } else if (!apis.inference || !route_inference(store.models(), request, path, respond)) {
    throw route_not_found();
  }
}

}  // namespace

transport::HttpHandler current_routes(ModelStore& store, Apis apis, const Cors& cors, Manage manage) {
  transport::HttpHeaders common{{"Pragma", "no-cache"},
                                {"Cache-Control", "no-cache; no-store, must-revalidate, private"},
                                {"Expires", "Thu, 01 Jan 1970 00:00:00 UTC"},
                                {"Access-Control-Allow-Origin", cors.origin},
                                {"Access-Control-Allow-Methods", cors.methods},
                                {"Access-Control-Allow-Headers", cors.headers}};
  std::erase_if(common, [](const auto& header) { return header.second.empty(); });
  return [&store, apis, common = std::make_shared<const transport::HttpHeaders>(std::move(common)),
          manage = std::move(manage)](HttpRequest request, Respond send) {
    const Respond respond = [common, send = std::move(send)](HttpResponse response) {
      for (const auto& header : *common) {
        const auto is_same = [&](const auto& own) { return transport::same_token(own.first, header.first); };
        if (std::ranges::none_of(response.headers, is_same)) response.headers.push_back(header);
      }
      send(std::move(response));
    };
    try {
      route(store, apis, manage, request, respond);
    } catch (const std::exception&) {
      respond(current_error_response());
    }
  };
}

bool answer_if_archive(const Registry& models, HttpRequest& request, const Respond& respond) {
  const Path path = request.path();
  if (path.size() != 2 || (path[0] != "predictions" && path[1] != "predict")) return false;
  const ModelPointer model = models.find(path[path[0] == "predictions" ? 1 : 0]);
  if (!model) return false;
  if (request.method != "POST" && request.method != "PUT") {
    HttpResponse response = error_response(method_not_allowed());
    response.headers.emplace_back("Allow", "POST, PUT");
    respond(std::move(response));
    return true;
  }
  predict(model->service, std::move(request), false,
          [respond, wrapped = model->service.is_wrapped()](serving::Reply reply) {
            respond(to_response(std::move(reply), wrapped));
          });
  return true;
}

}  // namespace inferry::protocols::mms
