// KServe's v2 REST API, with Triton's routes for a model's configuration and the repository.

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/json_reader.h"
#include "protocols/kserve/json_infer.h"
#include "protocols/kserve/service.h"
#include "protocols/kserve/tensors.h"

namespace inferry::protocols {
namespace kserve {
namespace {

// The repository's routes are read on the network thread.
constexpr size_t kLargestRepositoryBody = size_t{64} << 10;

HttpResponse server_metadata() {
  JsonWriter json;
  json.begin_object().field("name", kServerName).field("version", version()).key("extensions").begin_array();
  for (const char* extension : kExtensions) json.value(extension);
  return {.body = json.end_array().end_object().take()};
}

HttpResponse health(std::string_view question, bool answer) {
  return {answer ? 200 : 503, JsonWriter().begin_object().field(question, answer).end_object().take()};
}

HttpResponse model_metadata(const serving::Repository& models, const serving::ServedModel& model) {
  JsonWriter json;
  const auto write_ports = [&](std::string_view key, const std::vector<Port>& ports) {
    json.key(key).begin_array();
    for (const Port& port : ports) {
      json.begin_object().field("name", port.name).field("datatype", datatype_name(port.type));
      json.field("shape", port_shape(port)).end_object();
    }
    json.end_array();
  };
  json.begin_object().field("name", model.name).key("versions").begin_array();
  for (const std::string& version : served_versions(models, model.name)) json.value(version);
  json.end_array().field("platform", platform_name(model));
  write_ports("inputs", default_signature(model).inputs);
  write_ports("outputs", default_signature(model).outputs);
  return {.body = json.end_object().take()};
}

HttpResponse model_config(const serving::ServedModel& model) {
  JsonWriter json;
  const auto write_ports = [&](std::string_view key, const std::vector<Port>& ports) {
    json.key(key).begin_array();
    for (const Port& port : ports) {
      json.begin_object().field("name", port.name).field("data_type", config_type_name(port.type));
      json.field("dims", port_shape(port)).end_object();
    }
    json.end_array();
  };
  // A batch size of 0 says that the sizes include the batch's.
  json.begin_object().field("name", model.name).field("platform", platform_name(model)).field("max_batch_size", 0);
  write_ports("input", default_signature(model).inputs);
  write_ports("output", default_signature(model).outputs);
  return {.body = json.end_object().take()};
}

// Hands `read` the value of a key, if the request has a body and the body has the key.
void read_option(const HttpRequest& request, std::string_view key, FunctionRef<void(JsonValue)> read) {
  if (request.body.empty()) return;
  if (request.body.size() > kLargestRepositoryBody) throw load_parameters_refusal();
  std::string text = request.body;
  read_json(text, [&](JsonObject body) {
    if (const auto value = find_field(body, key)) read(*value);
  });
}

HttpResponse index(const serving::Repository& models, const HttpRequest& request) {
  bool only_ready = false;
  read_option(request, "ready", [&](JsonValue value) { only_ready = as_bool(value, "'ready'"); });
  JsonWriter json;
  json.begin_array();
  for (const IndexEntry& entry : repository_index(models, only_ready)) {
    json.begin_object().field("name", entry.name);
    if (!entry.version.empty()) json.field("version", entry.version);
    json.field("state", entry.state);
    if (!entry.reason.empty()) json.field("reason", entry.reason);
    json.end_object();
  }
  return {.body = json.end_array().take()};
}

// `path` is what follows /v2/repository.
std::optional<Action> route_repository(serving::Repository& models, const HttpRequest& request, Path path) {
  if (path.size() == 1 && path[0] == "index" && (request.method == "POST" || is_read(request)))
    return index(models, request);
  if (request.method != "POST" || path.size() != 3 || path[0] != "models") return std::nullopt;
  const bool loads = path[2] == "load";
  if (!loads && path[2] != "unload") return std::nullopt;
  if (loads) {
    read_option(request, "parameters", [](JsonValue value) {
      if (JsonObject parameters = as_object(value, "'parameters'"); !parameters.is_empty())
        throw load_parameters_refusal();
    });
  }
  return Change([&models, loads, name = path[1]] {
    loads ? models.load(name) : models.unload(name);
    return HttpResponse{.content_type = ""};
  });
}

// `path` is what follows /v2/models.
std::optional<Action> route_model(const Front& front, const HttpRequest& request, Path path) {
  const serving::Repository& models = front.server.models();
  if (path.empty()) return is_read(request) ? std::optional<Action>(list_models(models)) : std::nullopt;
  const bool has_version = path.size() >= 3 && path[1] == "versions";
  ModelChoice choice = choose_model(path[0], has_version ? path[2] : std::string_view());
  path = path.subspan(has_version ? 3 : 1);
  if (path.size() > 1) return std::nullopt;
  const std::string_view operation = path.empty() ? std::string_view() : path[0];
  if (request.method == "POST" && operation == "infer") return Submission{std::move(choice), json_infer(front.options)};
  if (!is_read(request)) return std::nullopt;

  const serving::ModelHandle model = find_model(models, choice);
  if (operation.empty()) return model_metadata(models, *model);
  if (operation == "config") return model_config(*model);
  if (operation != "ready") return std::nullopt;
  const bool ready = front.server.ready();
  return HttpResponse{ready ? 200 : 503,
                      JsonWriter().begin_object().field("name", model->name).field("ready", ready).end_object().take()};
}

Action route(const Front& front, const HttpRequest& request, Path path) {
  if (is_read(request) && path.size() == 1) return server_metadata();
  if (is_read(request) && path.size() == 3 && path[1] == "health") {
    if (path[2] == "live") return health("live", true);
    if (path[2] == "ready") return health("ready", front.server.ready());
  }
  if (path.size() >= 2 && path[1] == "models") {
    if (auto action = route_model(front, request, path.subspan(2))) return std::move(*action);
  }
  if (path.size() >= 2 && path[1] == "repository") {
    if (auto action = route_repository(front.server.models(), request, path.subspan(2))) return std::move(*action);
  }
  throw not_found("there is no route {} {}", request.method, request.target)
      .with_remedy("To run a model, POST to /v2/models/NAME/infer.");
}

HttpResponse refuse(const Error& error) {
  // A request that is too large would fail again, so it does not get the status that invites a retry.
  const int status = error.status() == Status::resource_exhausted ? 400 : http_status(error.status());
  return transport::error_response(status, error.what());
}

}  // namespace
}  // namespace kserve

const RestDialect kKServe{kserve::route, kserve::find_model, kserve::refuse};

}  // namespace inferry::protocols
