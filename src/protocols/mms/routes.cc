// Multi Model Server's inference API: /ping and /predictions/NAME.

#include <algorithm>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/protocol.h"
#include "transport/form.h"

namespace inferry::protocols {
namespace {

using transport::FormField;

// A lone input may also come under the names that MMS's own services look for, or as the only field.
Items items_from_form(const std::vector<FormField>& fields, const std::vector<std::string>& inputs) {
  Items items;
  for (const std::string& input : inputs) {
    const auto named = [&](std::string_view name) { return std::ranges::find(fields, name, &FormField::name); };
    auto field = named(input);
    if (inputs.size() == 1) {
      if (field == fields.end()) field = named("body");
      if (field == fields.end()) field = named("data");
      if (fields.size() == 1) field = fields.begin();
    }
    if (field == fields.end() || std::ranges::count(fields, field->name, &FormField::name) > 1) {
      throw invalid("the form needs exactly one field named '{}'", input)
          .with_remedy(fmt::format("Send it as `curl -F {}=@FILE` does.", input));
    }
    items.emplace(input, field->content);
  }
  return items;
}

HttpResponse predict(const serving::ServedModel& model, const HttpRequest& request, const RunOptions& options) {
  const Pipeline& pipeline = model.required_pipeline();
  const auto fields = transport::parse_multipart(request);
  return {.body = to_json(fields ? pipeline.run(items_from_form(*fields, pipeline.input_names()), options)
                                 : pipeline(request.body, options))};
}

HttpResponse exception(int status, std::string_view type, std::string_view message) {
  JsonWriter json;
  json.begin_object().field("code", status).field("type", type).field("message", message);
  return {status, json.end_object().take()};
}

Action route(const serving::Repository& models, const HttpRequest& request, Path path) {
  if (path.size() == 1 && path[0] == "ping") return HttpResponse{.body = R"({"status":"Healthy"})"};
  if (path.size() != 2 || path[0] != "predictions") {
    return exception(404, "ResourceNotFoundException", "There is no such route. Use /predictions/NAME.");
  }
  const serving::ModelHandle model = models.find(path[1]);
  if (!model) return exception(404, "ModelNotFoundException", "Model not found: " + path[1]);
  if (request.method != "POST" && request.method != "PUT") {
    HttpResponse response = exception(405, "MethodNotAllowedException", "Send the item with POST or PUT.");
    response.headers.emplace_back("Allow", "POST, PUT");
    return response;
  }
  return Job{model,
             [model](const HttpRequest& call, const RunOptions& options) { return predict(*model, call, options); }};
}

HttpResponse refuse(const Error& error) {
  const int status = http_status(error.status());
  if (status == 503) return exception(status, "ServiceUnavailableException", error.what());
  if (status >= 500) return exception(status, "InternalServerException", error.what());
  return exception(400, "BadRequestException", error.what());
}

}  // namespace

const Protocol kMms{route, refuse};

}  // namespace inferry::protocols
