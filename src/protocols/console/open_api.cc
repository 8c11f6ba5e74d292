#include "protocols/console/open_api.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/json_writer.h"
#include "inferry/core.h"
#include "protocols/console/files.h"

namespace inferry::protocols::console {
namespace {

// What a request or a reply holds: the name of a schema in schemas.json, one of these, or nothing.
constexpr std::string_view kItem = "an item";
constexpr std::string_view kAnything = "anything";
constexpr std::string_view kText = "text";

enum class Access { token, open };

struct Operation {
  std::string_view method;
  std::string_view path;
  std::string_view id;
  std::string_view summary;
  std::string_view reply;
  std::string_view request;
  Access access = Access::token;
};

// One way to name a model, which an operation's path follows.
struct Choice {
  std::string_view path;
  std::string_view id_ending;
};

struct Group {
  std::string_view tag;
  std::string_view error;
  std::span<const Choice> choices;
  std::span<const Operation> operations;
};

constexpr auto kWholePath = std::to_array<Choice>({{"", ""}});

constexpr auto kTfChoices = std::to_array<Choice>({
    {"/v1/models/{model}", ""},
    {"/v1/models/{model}/versions/{version}", "ByVersion"},
    {"/v1/models/{model}/labels/{label}", "ByLabel"},
});
constexpr auto kTfModel = std::to_array<Operation>({
    {"post", ":predict", "predict", "Runs a signature on tensors, pictures or texts", "PredictReply", "PredictRequest"},
    {"post", ":classify", "classify", "Runs a classifying signature on examples", "ClassifyReply", "ExamplesRequest"},
    {"post", ":regress", "regress", "Runs a regressing signature on examples", "RegressReply", "ExamplesRequest"},
    {"get", "", "getStatus", "Gives each version's state", "ModelStatus"},
    {"get", "/metadata", "getSignatures", "Gives the signatures", "ModelSignatures"},
});
constexpr auto kTfServer = std::to_array<Operation>({
    {"get", "/v1/models", "listModelsV1", "Names the models that are being served", "ModelNames"},
});

constexpr auto kKServeChoices = std::to_array<Choice>({
    {"/v2/models/{model}", ""},
    {"/v2/models/{model}/versions/{version}", "ByVersion"},
});
constexpr auto kKServeModel = std::to_array<Operation>({
    {"post", "/infer", "infer", "Runs the model. The binary extension is taken too", "InferReply", "InferRequest"},
    {"get", "", "getMetadata", "Gives the default signature", "ModelMetadata"},
    {"get", "/config", "getConfig", "Gives the default signature, in Triton's form", "ModelConfig"},
    {"get", "/ready", "isModelReady", "Tells whether the model is being served", "Readiness"},
});
constexpr auto kKServeServer = std::to_array<Operation>({
    {"get", "/v2", "getServerMetadata", "Gives the server's version and extensions", "ServerMetadata"},
    {"get", "/v2/health/live", "isLive", "Tells that the server runs", "Liveness", "", Access::open},
    {"get", "/v2/health/ready", "isReady", "Fails once the server is told to stop", "Readiness", "", Access::open},
    {"get", "/v2/models", "listModelsV2", "Names the models that are being served", "ModelNames"},
    {"get", "/v2/repository/index", "getIndex", "Lists every version, with its state", "Index"},
    {"post", "/v2/repository/index", "queryIndex", "Lists every version, or the ready ones", "Index", "IndexRequest"},
    {"post", "/v2/repository/models/{model}/load", "load", "Loads a model, or takes up changes to its files"},
    {"post", "/v2/repository/models/{model}/unload", "unload", "Unloads a model"},
});

constexpr auto kMms = std::to_array<Operation>({
    {"post", "/predictions/{model}", "answer", "Runs a picture or a text through the pipeline", "Answers", kItem},
    {"put", "/predictions/{model}", "answerPut", "The same as POST", "Answers", kItem},
    {"get", "/ping", "ping", "Fails once the server is told to stop", "Health", "", Access::open},
});
constexpr auto kArchives = std::to_array<Operation>({
    {"post", "/{model}/predict", "handle", "Calls an archive's handler, as /predictions also does", kAnything, kItem},
    {"put", "/{model}/predict", "handlePut", "The same as POST", kAnything, kItem},
});

constexpr auto kOwn = std::to_array<Operation>({
    {"get", "/openapi.json", "getOpenApi", "Gives this document", kAnything},
});
constexpr auto kMetrics = std::to_array<Operation>({
    {"get", "", "getMetrics", "Gives the metrics, in Prometheus's format", kText},
});

void write_schema(JsonWriter& json, const char* media_type, std::string_view schema) {
  json.key(media_type).begin_object().key("schema").begin_object();
  json.field("$ref", fmt::format("#/components/schemas/{}", schema)).end_object().end_object();
}

void write_content(JsonWriter& json, std::string_view content) {
  if (content.empty()) return;
  json.key("content").begin_object();
  if (content == kItem) {
    json.key("application/octet-stream").raw("{}").key("text/plain").raw("{}");
    write_schema(json, "multipart/form-data", "ItemForm");
  } else if (content == kAnything || content == kText) {
    json.key(content == kText ? "text/plain" : "*/*").raw("{}");
  } else {
    write_schema(json, "application/json", content);
  }
  json.end_object();
}

void write_parameters(JsonWriter& json, std::string_view path) {
  json.begin_array();
  for (const std::string_view name : {"model", "version", "label"}) {
    if (path.find(fmt::format("{{{}}}", name)) == std::string_view::npos) continue;
    json.begin_object().field("name", name).field("in", "path").field("required", true).key("schema").begin_object();
    json.field("type", name == "version" ? "integer" : "string").end_object().end_object();
  }
  json.end_array();
}

std::string operation_json(const Group& group, const Choice& choice, const Operation& operation) {
  JsonWriter json;
  json.begin_object().field("operationId", fmt::format("{}{}", operation.id, choice.id_ending));
  json.field("summary", operation.summary).key("tags").begin_array().value(group.tag).end_array();
  if (operation.access == Access::open) json.key("security").raw("[]");
  if (!operation.request.empty()) {
    write_content(json.key("requestBody").begin_object().field("required", true), operation.request);
    json.end_object();
  }
  json.key("responses").begin_object();
  write_content(json.key("200").begin_object().field("description", "Success"), operation.reply);
  write_content(json.end_object().key("default").begin_object().field("description", "Failure"),
                operation.access == Access::open ? operation.reply : group.error);
  return json.end_object().end_object().end_object().take();
}

void write_paths(JsonWriter& json, const std::vector<Group>& groups) {
  std::map<std::string, std::map<std::string_view, std::string>> paths;
  for (const Group& group : groups) {
    for (const Choice& choice : group.choices) {
      for (const Operation& operation : group.operations) {
        paths[fmt::format("{}{}", choice.path, operation.path)][operation.method] =
            operation_json(group, choice, operation);
      }
    }
  }
  json.begin_object();
  for (const auto& [path, methods] : paths) {
    write_parameters(json.key(path).begin_object().key("parameters"), path);
    for (const auto& [method, operation] : methods) json.key(method).raw(operation);
    json.end_object();
  }
  json.end_object();
}

}  // namespace

std::string open_api(const WireOptions& options, bool has_archives) {
  std::vector<Choice> metrics;
  metrics.reserve(options.metrics_paths.size());
  for (const std::string& path : options.metrics_paths) metrics.push_back({path, metrics.empty() ? "" : "Alias"});
  std::vector<Group> groups{
      {"TensorFlow Serving", "Error", kTfChoices, kTfModel},
      {"TensorFlow Serving", "Error", kWholePath, kTfServer},
      {"KServe v2", "Error", kKServeChoices, kKServeModel},
      {"KServe v2", "Error", kWholePath, kKServeServer},
      {"Multi Model Server", "Exception", kWholePath, kMms},
      {"inferry", "Error", kWholePath, kOwn},
      {"inferry", "Error", metrics, kMetrics},
  };
  if (has_archives) groups.push_back({"Multi Model Server", kAnything, kWholePath, kArchives});

  JsonWriter json;
  json.begin_object().field("openapi", "3.1.0");
  json.key("info").begin_object().field("title", "inferry").field("version", version()).end_object();
  json.key("servers").raw(R"([{"url":"."}])");
  if (!options.token.empty()) json.key("security").raw(R"([{"token":[]}])");
  write_paths(json.key("paths"), groups);
  json.key("components").begin_object().key("securitySchemes").raw(R"({"token":{"type":"http","scheme":"bearer"}})");
  return json.key("schemas").raw(schema_files().front().text).end_object().end_object().take();
}

}  // namespace inferry::protocols::console
