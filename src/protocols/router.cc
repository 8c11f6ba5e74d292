#include "protocols/router.h"

#include "base/errors.h"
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

class Call final : public serving::Request {
 public:
  Call(const Protocol& protocol, Job job, HttpRequest request, transport::Respond respond)
      : protocol_(protocol), job_(std::move(job)), request_(std::move(request)), respond_(std::move(respond)) {}

  serving::Inference parse(const serving::ServedModel& /*model*/) override { return {}; }
  void encode(const serving::ServedModel& /*model*/, const TensorMap& /*outputs*/) override {}
  void run(const serving::ServedModel& /*model*/, const RunOptions& options) override {
    if (const auto coding = request_.header("Content-Encoding");
        coding && !transport::same_token(*coding, "identity")) {
      throw unsupported("the content encoding '{}' is not supported", *coding)
          .with_remedy("Send the body uncompressed.");
    }
    response_ = job_.work(request_, options);
  }
  void finish(const Error* failure) override {
    respond_(failure != nullptr ? protocol_.refuse(*failure) : std::move(response_));
  }

 private:
  const Protocol& protocol_;
  Job job_;
  HttpRequest request_;
  transport::Respond respond_;
  HttpResponse response_;
};

}  // namespace

transport::HttpHandler make_router(serving::Server& server) {
  return [&](HttpRequest request, const transport::Respond& respond) {
    const std::vector<std::string> path = request.path();
    const Protocol* const protocol = protocol_for(path);
    if (protocol == nullptr) {
      respond(transport::error_response(
          404, "There is no such route. Use /v1/models/NAME, /v2/models/NAME or /predictions/NAME."));
      return;
    }
    try {
      Action action = protocol->route(server.models(), request, path);
      if (auto* ready = std::get_if<HttpResponse>(&action)) {
        respond(std::move(*ready));
        return;
      }
      const Job& job = std::get<Job>(action);
      server.submit(job.model, std::make_unique<Call>(*protocol, job, std::move(request), respond));
    } catch (const std::exception&) {
      respond(protocol->refuse(serving::current_error()));
    }
  };
}

}  // namespace inferry::protocols
