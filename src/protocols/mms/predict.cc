#include "protocols/mms/predict.h"

#include "base/base64.h"
#include "base/errors.h"
#include "base/text_lines.h"
#include "transport/form.h"

namespace inferry::protocols::mms {
namespace {

using serving::Call;
using serving::Field;
using serving::ServiceInput;
using Inputs = std::vector<ServiceInput>;

std::string media_type(std::string_view content_type) {
  return std::string(trimmed(content_type.substr(0, content_type.find(';'))));
}

// curl calls any body a URL-encoded form unless it is told otherwise. One that holds a file is not, and nor is one
// without any of the fields that the service takes.
bool is_mislabelled(const transport::HttpRequest& request, const Inputs& inputs) {
  const std::string type = media_type(request.header("Content-Type").value_or(""));
  if (!transport::same_token(type, "application/x-www-form-urlencoded")) return false;
  if (request.body.find('\0') != std::string::npos) return true;
  const auto has_field = [&](const std::string& name) {
    return request.body.starts_with(name + '=') || request.body.find('&' + name + '=') != std::string::npos;
  };
  return inputs.size() == 1 && !has_field(inputs.front().name) && !has_field("body") && !has_field("data");
}

Call read_call(transport::HttpRequest& request, bool query_is_input, const Inputs& inputs) {
  Call call{.id = request.id, .headers = request.headers};
  if (query_is_input) {
    for (auto& [name, value] : request.query()) call.fields.push_back({std::move(name), std::move(value)});
  }
  if (auto form = is_mislabelled(request, inputs) ? std::nullopt : transport::parse_form(request)) {
    for (transport::FormField& field : *form) {
      const bool is_file = field.filename.has_value();
      std::string type = is_file ? media_type(field.content_type) : "";
      if (is_file && type.empty()) type = "application/octet-stream";
      call.fields.push_back({std::move(field.name), std::move(field.content), std::move(type), is_file});
    }
  } else {
    call.fields.push_back(
        {"body", std::move(request.body), media_type(request.header("Content-Type").value_or("")), true});
  }
  return call;
}

// As 0.x reads a request: one field for each input, in order, and a picture that is not a file is in base64.
std::vector<Field> pick_inputs(const Call& call, const Inputs& inputs) {
  std::vector<Field> fields;
  for (const ServiceInput& input : inputs) {
    const Field* const field = call.field_for(input.name, inputs.size() == 1);
    if (field == nullptr || (field->content.empty() && input.kind != ServiceInput::Kind::text)) {
      throw invalid("the request has nothing for the input '{}'", input.name)
          .with_remedy("Send it as a form field of that name.");
    }
    const bool is_picture = input.kind == ServiceInput::Kind::picture;
    if (is_picture && field->content_type.starts_with("text/")) {
      throw invalid("the input '{}' is a picture, but was sent as {}", input.name, field->content_type);
    }
    fields.push_back({input.name, is_picture && !field->is_file ? decode_base64(field->content) : field->content,
                      input.kind == ServiceInput::Kind::list ? "application/json" : ""});
  }
  return fields;
}

}  // namespace

void predict(serving::Service& service, transport::HttpRequest request, bool query_is_input,
             std::function<void(serving::Reply)> done) {
  serving::Task task{.done = std::move(done), .cancel = request.cancel, .id = request.id};
  // A service outlives the tasks in its own pool.
  task.prepare = [&service, request = std::move(request), query_is_input]() mutable {
    Call call = read_call(request, query_is_input, service.inputs());
    if (service.is_wrapped() && !service.inputs().empty()) call.fields = pick_inputs(call, service.inputs());
    return call;
  };
  service.pool().submit(std::move(task));
}

}  // namespace inferry::protocols::mms
