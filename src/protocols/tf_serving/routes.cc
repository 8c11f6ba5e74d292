// TensorFlow Serving's REST API: /v1/models/NAME[/versions/N | /labels/L][/metadata | :METHOD].

#include "base/base64.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/tf_serving/json_calls.h"
#include "protocols/tf_serving/service.h"
#include "serving/metrics.h"

namespace inferry::protocols {
namespace tf_serving {
namespace {

struct Target {
  ModelChoice model;
  std::string_view operation;  // Empty for the status, "metadata", or as ":predict".
};

std::optional<Target> parse_target(Path path) {
  if (path.size() < 3 || path[1] != "models") return std::nullopt;
  path = path.subspan(2);
  Target target;
  if (path.size() % 2 == 0 && path.back() == "metadata") {
    target.operation = path.back();
    path = path.first(path.size() - 1);
  }
  std::string_view last = path.back();
  if (const size_t colon = last.find(':'); colon != std::string_view::npos && target.operation.empty()) {
    target.operation = last.substr(colon);
    last = last.substr(0, colon);
  }
  ModelChoice& model = target.model;
  model.name = path.size() == 1 ? last : path[0];
  if (path.size() == 3 && path[1] == "versions") model.version = serving::parse_version(last);
  if (path.size() == 3 && path[1] == "labels") model.label = last;
  if (model.name.empty() || (path.size() > 1 && !model.version && !model.label)) return std::nullopt;
  return target;
}

HttpResponse status(const serving::Repository& models, const ModelChoice& choice) {
  JsonWriter json;
  json.begin_object().key("model_version_status").begin_array();
  for (const auto& [version, state, error] : version_statuses(models, choice)) {
    json.begin_object().field("version", std::to_string(version)).field("state", to_string(state));
    json.key("status").begin_object().field("error_code", error ? serving::status_name(error->status()) : "OK");
    json.field("error_message", error ? error->what() : "").end_object().end_object();
  }
  return {.body = json.end_array().end_object().take()};
}

// Leaves the object open.
void begin_tensor(JsonWriter& json, ElementType type, const std::optional<Shape>& shape) {
  json.begin_object().field("dtype", type_name(type)).key("tensor_shape").begin_object().key("dim").begin_array();
  for (const int64_t size : shape.value_or(Shape())) {
    json.begin_object().field("size", std::to_string(size)).field("name", "").end_object();
  }
  json.end_array().field("unknown_rank", !shape).end_object();
}

void write_ports(JsonWriter& json, const std::vector<Port>& ports) {
  json.begin_object();
  for (const Port& port : ports) {
    begin_tensor(json.key(port.name), port.type, port.shape);
    json.field("name", port.tensor).end_object();
  }
  json.end_object();
}

// Each is a TensorProto in protobuf's JSON form.
void write_defaults(JsonWriter& json, const TensorMap& defaults) {
  json.begin_object();
  for (const auto& [name, tensor] : defaults) {
    begin_tensor(json.key(name), tensor.type(), tensor.shape());
    if (tensor.type() == ElementType::string) {
      json.key("string_val").begin_array();
      for (const std::string& text : tensor.values<std::string>()) json.value(encode_base64(text));
      json.end_array();
    } else {
      json.field("tensor_content", encode_base64({static_cast<const char*>(tensor.raw()), tensor.byte_size()}));
    }
    json.end_object();
  }
  json.end_object();
}

HttpResponse metadata(const serving::ServedModel& model) {
  JsonWriter json;
  json.begin_object().key("model_spec").begin_object().field("name", model.name).field("signature_name", "");
  json.field("version", std::to_string(model.version)).end_object();
  json.key("metadata").begin_object().key("signature_def").begin_object().key("signature_def").begin_object();
  for (const Signature& signature : model.compiled.signatures()) {
    json.key(signature.name).begin_object();
    write_ports(json.key("inputs"), signature.inputs);
    write_ports(json.key("outputs"), signature.outputs);
    write_defaults(json.field("method_name", signature.method).key("defaults"), signature.defaults);
    json.end_object();
  }
  return {.body = json.end_object().end_object().end_object().end_object().take()};
}

Action route(const Front& front, const HttpRequest& request, Path path) {
  const serving::Repository& models = front.server.models();
  if (std::optional<Target> target = parse_target(path)) {
    auto& [model, operation] = *target;
    if (request.method == "POST") {
      if (operation == ":predict") return Submission{std::move(model), json_predict(front.options)};
      if (operation == ":classify") return Submission{std::move(model), json_classify(front.options)};
      if (operation == ":regress") return Submission{std::move(model), json_regress(front.options)};
    } else if (is_read(request)) {
      if (operation.empty()) return status(models, model);
      if (operation == "metadata") return metadata(*find_servable(models, model));
    }
  }
  if (is_read(request) && path.size() == 2 && path[1] == "models") return list_models(models);
  throw invalid("Malformed request: {} {}", request.method, request.target);
}

HttpResponse refuse(const Error& error) {
  return transport::error_response(http_status(error.status()), wire_message(error));
}

}  // namespace
}  // namespace tf_serving

const RestDialect kTfServing{tf_serving::route, tf_serving::find_servable, tf_serving::refuse};

}  // namespace inferry::protocols
