#include "protocols/router.h"

#include <spdlog/spdlog.h>

#include "base/errors.h"
#include "base/json_writer.h"
#include "protocols/protocol.h"

namespace inferry::protocols {
namespace {

const Protocol* protocol_for(Path path) {
  if (path.empty()) return nullptr;
  if (path[0] == "v1") return &kTfServing;
  if (path[0] == "v2") return &kKServe;
  if (path[0] == "predictions" || path[0] == "ping") return &kMms;
  return nullptr;
}

// The reply to the exception that is being handled.
HttpResponse refuse_current(const Protocol& protocol) {
  const Error error = []() -> Error {
    try {
      throw;
    } catch (const Error& known) {
      return known;
    } catch (const std::bad_alloc&) {
      return over_limit("the server is out of memory").with_remedy("Send a smaller request, or try again shortly.");
    } catch (const std::exception& other) {
      return internal_error("{}", other.what());
    }
  }();
  // Quoted, since a message may hold a client's text.
  if (error.status() == Status::internal)
    spdlog::error("A request failed: {}", JsonWriter().value(error.what()).take());
  return protocol.refuse(error);
}

HttpResponse perform(const Protocol& protocol, const Job& job, HttpRequest request, const RunOptions& options) {
  try {
    if (options.deadline && *options.deadline < std::chrono::steady_clock::now()) {
      throw Error(Status::deadline_exceeded, "the request timed out in the queue").with_remedy("Try again shortly.");
    }
    if (const auto coding = request.header("Content-Encoding"); coding && !transport::same_token(*coding, "identity")) {
      throw unsupported("the content encoding '{}' is not supported", *coding)
          .with_remedy("Send the body uncompressed.");
    }
    return job(request, options);
  } catch (const std::exception&) {
    return refuse_current(protocol);
  }
}

}  // namespace

transport::HttpHandler make_router(const serving::Repository& models, serving::Scheduler& scheduler) {
  return [&](HttpRequest request, const transport::Respond& respond) {
    const std::vector<std::string> path = request.path();
    const Protocol* const protocol = protocol_for(path);
    if (protocol == nullptr) {
      respond(transport::error_response(
          404, "There is no such route. Use /v1/models/NAME, /v2/models/NAME or /predictions/NAME."));
      return;
    }
    try {
      Action action = protocol->route(models, request, path);
      if (auto* ready = std::get_if<HttpResponse>(&action)) {
        respond(std::move(*ready));
        return;
      }
      scheduler.submit([protocol, job = std::get<Job>(std::move(action)), request = std::move(request),
                        respond](const RunOptions& options) mutable {
        respond(perform(*protocol, job, std::move(request), options));
      });
    } catch (const std::exception&) {
      respond(refuse_current(*protocol));
    }
  };
}

}  // namespace inferry::protocols
