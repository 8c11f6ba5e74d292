#include "protocols/mms/replies.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/json_indent.h"
#include "base/json_writer.h"
#include "serving/request.h"

namespace inferry::protocols::mms {

Refusal bad_request(const std::string& message) { return {400, "BadRequestException", message}; }

Refusal model_not_found(std::string_view name) {
  return {404, "ModelNotFoundException", fmt::format("Model not found: {}", name)};
}

Refusal route_not_found() {
  return {404, "ResourceNotFoundException", "Requested resource is not found, please refer to API document."};
}

Refusal method_not_allowed() {
  return {405, "MethodNotAllowedException", "Requested method is not allowed, please refer to API document."};
}

HttpResponse json_response(std::string_view compact, int status) { return {status, indent_json(compact) + "\n"}; }

HttpResponse status_response(std::string_view text, int status) {
  return json_response(JsonWriter().begin_object().field("status", text).end_object().take(), status);
}

HttpResponse error_response(const Refusal& refusal) {
  JsonWriter json;
  json.begin_object().field("code", refusal.status).field("type", refusal.type).field("message", refusal.what());
  return json_response(json.end_object().take(), refusal.status);
}

HttpResponse current_error_response() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return error_response(refusal);
  } catch (const std::exception&) {
    const Error error = serving::current_error();
    if (error.status() == Status::internal) return error_response({500, "InternalServerException", error.what()});
    if (error.status() == Status::unavailable)
      return error_response({503, "ServiceUnavailableException", error.what()});
    return error_response(bad_request(error.what()));
  }
}

HttpResponse to_response(serving::Reply reply, bool wrapped) {
  using enum serving::Reply::Outcome;
  if (reply.outcome == refused) return error_response(bad_request(reply.body));
  if (reply.outcome == unavailable) return error_response({503, "ServiceUnavailableException", reply.body});
  if (reply.outcome != answered) return error_response({reply.status, "InternalServerException", reply.body});
  if (wrapped) return {reply.status, fmt::format("{{\"prediction\":{}}}\n", reply.body)};

  // How the body is framed is not for a handler to say.
  constexpr std::array kFraming{"Content-Length", "Transfer-Encoding", "Connection"};
  HttpResponse response{reply.status, std::move(reply.body), ""};
  for (auto& header : reply.headers) {
    const auto is_named = [&](const char* name) { return transport::same_token(header.first, name); };
    if (is_named("Content-Type")) {
      response.content_type = std::move(header.second);
    } else if (std::ranges::none_of(kFraming, is_named)) {
      response.headers.push_back(std::move(header));
    }
  }
  return response;
}

}  // namespace inferry::protocols::mms
