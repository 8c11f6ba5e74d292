#include "protocols/mms/api_description.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/json_writer.h"

namespace inferry::protocols::mms {
namespace {

// The ids are the original's, since generated clients name their methods after them.
struct Operation {
  std::string_view path;
  std::string_view method;
  std::string_view id;
  std::string_view summary;
  std::string_view query;  // The names of its parameters, with spaces between.
  bool takes_body = false;
};

constexpr std::array<Operation, 1> kShared{{{"/", "options", "apiDescription", "This document"}}};

constexpr std::array<Operation, 7> kInference{{
    {"/api-description", "get", "apiDescription", "This document"},
    {"/ping", "get", "ping", "Whether every worker is ready"},
    {"/{model_name}/predict", "post", "predict", "Runs a model, as 0.x spelt it", "", true},
    {"/invocations", "post", "invocations", "Runs a model, or the only one", "model_name", true},
    {"/predictions/{model_name}", "post", "predictions", "Runs a model", "", true},
    {"/predictions/{model_name}", "options", "predictionsApi", "Describes a model's route"},
    {"/models/{model_name}/invoke", "post", "invocations", "Runs a model, as SageMaker spells it", "", true},
}};

constexpr std::array<Operation, 5> kManagement{{
    {"/models", "get", "listModels", "Lists the models", "limit next_page_token"},
    {"/models", "post", "registerModel", "Adds a model",
     "url model_name handler runtime batch_size max_batch_delay response_timeout initial_workers synchronous"},
    {"/models/{model_name}", "get", "describeModel", "Gives a model's settings and workers"},
    {"/models/{model_name}", "put", "setAutoScale", "Sets a model's workers", "min_worker max_worker synchronous"},
    {"/models/{model_name}", "delete", "unregisterModel", "Removes a model"},
}};

constexpr std::string_view kSuccess = R"({"200":{"description":"OK"}})";

void write_parameter(JsonWriter& json, std::string_view name, std::string_view place) {
  json.begin_object().field("in", place).field("name", name).field("required", place == "path");
  json.key("schema").raw(R"({"type":"string"})").end_object();
}

void write_operation(JsonWriter& json, const Operation& operation) {
  json.key(operation.method).begin_object().field("summary", operation.summary).field("operationId", operation.id);
  json.key("parameters").begin_array();
  if (operation.path.find("{model_name}") != std::string_view::npos) write_parameter(json, "model_name", "path");
  for (std::string_view rest = operation.query; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find(' '));
    write_parameter(json, name, "query");
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
  }
  json.end_array();
  if (operation.takes_body) {
    json.key("requestBody").raw(R"({"content":{"*/*":{"schema":{"type":"string","format":"binary"}}}})");
  }
  json.key("responses").raw(kSuccess).end_object();
}

std::string open_api(std::string_view title, const std::vector<Operation>& operations) {
  std::map<std::string_view, std::vector<Operation>> by_path;
  for (const Operation& operation : operations) by_path[operation.path].push_back(operation);
  JsonWriter json;
  json.begin_object().field("openapi", "3.0.1");
  json.key("info").begin_object().field("title", title).field("version", "1.0.0").end_object();
  json.key("paths").begin_object();
  for (const auto& [path, methods] : by_path) {
    json.key(path).begin_object();
    for (const Operation& operation : methods) write_operation(json, operation);
    json.end_object();
  }
  return json.end_object().end_object().take();
}

}  // namespace

std::string describe_legacy_api(const Registry& models, std::string_view host) {
  JsonWriter json;
  json.begin_object().field("swagger", "2.0").key("info").raw(R"({"title":"Model Serving Apis","version":"1.0.0"})");
  json.field("host", host).key("schemes").raw(R"(["http"])").key("paths").begin_object();
  const auto write_route = [&](const std::string& path, const char* method, const std::string& id) {
    json.key(path).begin_object().key(method).begin_object().field("operationId", id);
    json.key("produces").raw(R"(["application/json"])").key("responses").raw(kSuccess);
  };
  for (const std::string name : {"", "ping", "api-description"}) {
    write_route("/" + name, "get", name.empty() ? "root" : name);
    json.end_object().end_object();
  }
  for (const ModelPointer& model : models.all()) {
    write_route(fmt::format("/{}/predict", model->options.name), "post", model->options.name + "_predict");
    json.key("consumes").raw(R"(["multipart/form-data"])").key("parameters").begin_array();
    for (const serving::ServiceInput& input : model->service.inputs()) {
      json.begin_object().field("in", "formData").field("name", input.name).field("required", true);
      json.field("type", input.kind == serving::ServiceInput::Kind::picture ? "file" : "string").end_object();
    }
    json.end_array().end_object().end_object();
  }
  return json.end_object().end_object().take();
}

std::string describe_current_api(Apis apis) {
  std::vector<Operation> operations(kShared.begin(), kShared.end());
  if (apis.inference) operations.insert(operations.end(), kInference.begin(), kInference.end());
  if (apis.management) operations.insert(operations.end(), kManagement.begin(), kManagement.end());
  return open_api("Model Server APIs", operations);
}

std::string describe_model_api(std::string_view name) {
  const std::string path = fmt::format("/predictions/{}", name);
  return open_api(fmt::format("RESTful API for: {}", name), {{path, "post", name, "Runs the model", "", true}});
}

}  // namespace inferry::protocols::mms
