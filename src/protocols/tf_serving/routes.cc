// TensorFlow Serving's REST API: /v1/models/NAME[/versions/N][/metadata | :predict].

#include <array>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/protocol.h"
#include "protocols/tf_serving/predict.h"

namespace inferry::protocols {
namespace {

// In the order of ElementType.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"DT_FLOAT", "DT_DOUBLE", "DT_HALF", "DT_BFLOAT16", "DT_INT8", "DT_INT16", "DT_INT32", "DT_INT64", "DT_UINT8",
     "DT_UINT16", "DT_UINT32", "DT_UINT64", "DT_BOOL", "DT_STRING", "DT_VARIANT"});
static_assert(kTypeNames.size() == static_cast<size_t>(ElementType::list) + 1);

struct Target {
  std::string name;
  std::optional<int64_t> version;
  std::optional<std::string> label;
  std::string operation;  // Empty for the status, "/metadata", or as ":predict".
};

std::optional<Target> parse_target(Path path) {
  if (path.size() < 3 || path[1] != "models") return std::nullopt;
  std::vector<std::string> parts(path.begin() + 2, path.end());
  Target target;
  if (const size_t colon = parts.back().find(':'); colon != std::string::npos) {
    target.operation = parts.back().substr(colon);
    parts.back().erase(colon);
  } else if (parts.size() % 2 == 0 && parts.back() == "metadata") {
    target.operation = "/metadata";
    parts.pop_back();
  }
  target.name = parts[0];
  if (parts.size() == 3 && parts[1] == "versions") target.version = serving::parse_version(parts[2]);
  if (parts.size() == 3 && parts[1] == "labels") target.label = parts[2];
  if (target.name.empty() || (parts.size() > 1 && !target.version && !target.label)) return std::nullopt;
  return target;
}

serving::ModelHandle find_servable(const serving::Repository& models, const Target& target) {
  if (target.label) throw invalid("Unrecognized servable version label: {}", *target.label);
  if (auto model = models.find(target.name, target.version)) return model;
  if (target.version) throw not_found("Servable not found for request: Specific({}, {})", target.name, *target.version);
  throw not_found("Servable not found for request: Latest({})", target.name);
}

HttpResponse status(const serving::Repository& models, const Target& target) {
  if (!models.find(target.name)) throw not_found("Could not find any versions of model {}", target.name);
  const serving::ModelHandle model = models.find(target.name, target.version);
  if (!model) throw not_found("Could not find version {} of model {}", target.version.value_or(0), target.name);
  JsonWriter json;
  json.begin_object().key("model_version_status").begin_array().begin_object();
  json.field("version", std::to_string(model->version)).field("state", "AVAILABLE");
  json.key("status").begin_object().field("error_code", "OK").field("error_message", "").end_object();
  return {.body = json.end_object().end_array().end_object().take()};
}

void write_ports(JsonWriter& json, const std::vector<Port>& ports) {
  json.begin_object();
  for (const Port& port : ports) {
    json.key(port.name).begin_object().field("dtype", kTypeNames[static_cast<size_t>(port.type)]);
    json.key("tensor_shape").begin_object().key("dim").begin_array();
    for (const int64_t size : port.shape.value_or(Shape())) {
      json.begin_object().field("size", std::to_string(size)).field("name", "").end_object();
    }
    json.end_array().field("unknown_rank", !port.shape).end_object().field("name", port.tensor).end_object();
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
    json.field("method_name", "tensorflow/serving/predict").key("defaults").raw("{}").end_object();
  }
  return {.body = json.end_object().end_object().end_object().end_object().take()};
}

Action route(const serving::Repository& models, const HttpRequest& request, Path path) {
  const std::optional<Target> target = parse_target(path);
  if (target && is_read(request)) {
    if (target->operation.empty()) return status(models, *target);
    if (target->operation == "/metadata") return metadata(*find_servable(models, *target));
  } else if (target && request.method == "POST") {
    if (target->operation == ":predict") {
      const serving::ModelHandle model = find_servable(models, *target);
      return Job{model, [model](HttpRequest& call, const RunOptions& options) {
                   return tf_serving::predict(*model, call, options);
                 }};
    }
    if (target->operation == ":classify" || target->operation == ":regress") {
      throw unsupported("{} is not supported", target->operation).with_remedy("Use :predict.");
    }
  }
  throw invalid("Malformed request: {} {}", request.method, request.target);
}

HttpResponse refuse(const Error& error) {
  return transport::error_response(http_status(error.status()), wire_message(error));
}

}  // namespace

const Protocol kTfServing{route, refuse};

}  // namespace inferry::protocols
