#include "protocols/rest.h"

#include "base/json_writer.h"
#include "transport/compression.h"

namespace inferry::protocols {

void RestCall::begin(const Front& front, const RestDialect& dialect, HttpRequest request, transport::Respond respond) {
  dialect_ = &dialect;
  max_body_bytes_ = front.max_body_bytes;
  request_ = std::move(request);
  respond_ = std::move(respond);
  info.id = std::move(request_.id);
  info.entrypoint = "REST";
  info.bytes = request_.body.size();
  info.plain = !request_.header("Content-Encoding");
  info.cancel = std::move(request_.cancel);
  if (const auto& timeout = options_.rest_timeout) {
    info.deadline = transport::Clock::now() + std::chrono::duration_cast<transport::Clock::duration>(*timeout);
  }
}

serving::Inference RestCall::decode(const serving::ServedModel& model) {
  HttpRequest request = std::move(request_);  // The body is freed before the model runs.
  transport::inflate_body(request, max_body_bytes_);
  return read(model, request);
}

void RestCall::finish(const Error* failure) {
  respond_(failure == nullptr ? std::move(response_) : dialect_->refuse(*failure));
}

int http_status(Status status) {
  switch (status) {
    case Status::invalid_argument:
    case Status::failed_precondition: return 400;
    case Status::unauthenticated: return 401;
    case Status::permission_denied: return 403;
    case Status::not_found: return 404;
    case Status::already_exists: return 409;
    case Status::resource_exhausted: return 429;
    case Status::cancelled: return 499;
    case Status::unimplemented: return 501;
    case Status::unavailable: return 503;
    case Status::deadline_exceeded: return 504;
    default: return 500;
  }
}

HttpResponse list_models(const serving::Repository& models) {
  JsonWriter json;
  json.begin_object().key("models").begin_array();
  for (const serving::ModelStatus& model : models.list()) {
    if (models.find(model.name)) json.value(model.name);
  }
  return {.body = json.end_array().end_object().take()};
}

}  // namespace inferry::protocols
