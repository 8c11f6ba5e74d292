// KServe's v2 REST API: /v2, /v2/health/..., and /v2/models/NAME[/versions/N][/ready | /infer].

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/kserve/infer.h"
#include "protocols/kserve/tensors.h"
#include "protocols/protocol.h"

namespace inferry::protocols {
namespace {

HttpResponse server_metadata() {
  JsonWriter json;
  json.begin_object().field("name", "inferry").field("version", version());
  return {.body = json.key("extensions").begin_array().value("binary_tensor_data").end_array().end_object().take()};
}

void write_ports(JsonWriter& json, const std::vector<Port>& ports) {
  json.begin_array();
  for (const Port& port : ports) {
    json.begin_object().field("name", port.name).field("datatype", kserve::datatype_name(port.type));
    // The protocol has no way to say that the rank is open.
    json.field("shape", port.shape.value_or(Shape{-1})).end_object();
  }
  json.end_array();
}

HttpResponse model_metadata(const serving::ServedModel& model) {
  JsonWriter json;
  json.begin_object().field("name", model.name);
  json.key("versions").begin_array().value(std::to_string(model.version)).end_array();
  json.field("platform", transport::same_token(model.format, "onnx") ? "onnx_onnxv1" : model.format);
  write_ports(json.key("inputs"), model.compiled.signature().inputs);
  write_ports(json.key("outputs"), model.compiled.signature().outputs);
  return {.body = json.end_object().take()};
}

// Removes NAME[/versions/N] from the front of `path`.
serving::ModelHandle take_model(const serving::Repository& models, Path& path) {
  const std::string& name = path[0];
  serving::ModelHandle model = models.find(name);
  if (!model) throw not_found("there is no model '{}'", name).with_remedy("Use a name that the server was given.");
  path = path.subspan(1);
  if (path.size() < 2 || path[0] != "versions") return model;

  const std::optional<int64_t> version = serving::parse_version(path[1]);
  model = version ? models.find(name, version) : nullptr;
  if (!model) throw not_found("model '{}' has no version '{}'", name, path[1]).with_remedy("Leave the version out.");
  path = path.subspan(2);
  return model;
}

Action route(const serving::Repository& models, const HttpRequest& request, Path path) {
  if (is_read(request) && path.size() == 1) return server_metadata();
  if (is_read(request) && path.size() == 3 && path[1] == "health" && (path[2] == "live" || path[2] == "ready")) {
    // The port opens only once every model has loaded.
    return HttpResponse{.body = JsonWriter().begin_object().field(path[2], true).end_object().take()};
  }
  if (path.size() >= 3 && path[1] == "models") {
    path = path.subspan(2);
    const serving::ModelHandle model = take_model(models, path);
    if (is_read(request) && path.empty()) return model_metadata(*model);
    if (is_read(request) && path.size() == 1 && path[0] == "ready") {
      return HttpResponse{
          .body = JsonWriter().begin_object().field("name", model->name).field("ready", true).end_object().take()};
    }
    if (request.method == "POST" && path.size() == 1 && path[0] == "infer") {
      return Job{model, [model](HttpRequest& call, const RunOptions& options) {
                   return kserve::infer(*model, call, options);
                 }};
    }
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

const Protocol kKServe{route, refuse};

}  // namespace inferry::protocols
