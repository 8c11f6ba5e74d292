// Multi Model Server's inference API: /ping and /predictions/NAME.

#include <algorithm>

#include "base/errors.h"
#include "protocols/mms/replies.h"
#include "protocols/rest.h"
#include "transport/form.h"

namespace inferry::protocols {
namespace {

using transport::FormField;

// A lone input may also come under the names that MMS's own services look for, or as the only field.
std::string& field_for(std::vector<FormField>& fields, const std::string& input, bool is_lone) {
  const auto named = [&](std::string_view name) { return std::ranges::find(fields, name, &FormField::name); };
  auto field = named(input);
  if (is_lone) {
    if (field == fields.end()) field = named("body");
    if (field == fields.end()) field = named("data");
    if (fields.size() == 1) field = fields.begin();
  }
  if (field == fields.end() || std::ranges::count(fields, field->name, &FormField::name) > 1) {
    throw invalid("the form needs exactly one field named '{}'", input)
        .with_remedy(fmt::format("Send it as `curl -F {}=@FILE` does.", input));
  }
  return field->content;
}

class PredictionCall final : public RestCall {
 public:
  explicit PredictionCall(const WireOptions& options) : RestCall(options, "predictions") {}

 private:
  serving::Inference read(const serving::ServedModel& model, HttpRequest& request) override {
    const Signature* const signature = item_signature(model, model.required_pipeline().signature(), {});
    const bool is_lone = signature->inputs.size() == 1;
    auto fields = transport::parse_multipart(request);
    if (!fields && !is_lone) {
      throw invalid("the pipeline takes {}",
                    quoted_names(signature->inputs, [](const Port& port) { return port.name; }))
          .with_remedy("Send a form with a field for each.");
    }
    serving::Inference inference{signature};
    for (const Port& input : signature->inputs) {
      Tensor item(ElementType::string, {});
      *item.data<std::string>() = std::move(fields ? field_for(*fields, input.name, is_lone) : request.body);
      inference.inputs.emplace(input.name, std::move(item));
    }
    return inference;
  }

  void write_answers(const serving::ServedModel& /*model*/, std::span<const Answers> answers) override {
    response_.body = to_json(answers.front());
  }
};

HttpResponse exception(int status, const char* type, const std::string& message) {
  return mms::error_response({status, type, message});
}

serving::ModelHandle find(const serving::Repository& models, const ModelChoice& choice) {
  if (auto model = models.find(choice.name)) return model;
  throw not_found("Model not found: {}", choice.name);
}

Action route(const Front& front, const HttpRequest& request, Path path) {
  if (path.size() == 1 && path[0] == "ping") {
    return front.server.ready() ? HttpResponse{.body = R"({"status":"Healthy"})"}
                                : HttpResponse{503, R"({"status":"Unhealthy"})"};
  }
  if (path.size() != 2 || path[0] != "predictions") {
    return exception(404, "ResourceNotFoundException", "There is no such route. Use /predictions/NAME.");
  }
  if (request.method != "POST" && request.method != "PUT") {
    HttpResponse response = exception(405, "MethodNotAllowedException", "Send the item with POST or PUT.");
    response.headers.emplace_back("Allow", "POST, PUT");
    return response;
  }
  return Submission{{path[1]}, std::make_unique<PredictionCall>(front.options)};
}

HttpResponse refuse(const Error& error) {
  const int status = http_status(error.status());
  if (status == 404) return exception(status, "ModelNotFoundException", wire_message(error));
  if (status == 503) return exception(status, "ServiceUnavailableException", error.what());
  if (status >= 500) return exception(status, "InternalServerException", error.what());
  return exception(status == 401 ? 401 : 400, "BadRequestException", error.what());
}

}  // namespace

const RestDialect kMms{route, find, refuse};

}  // namespace inferry::protocols
