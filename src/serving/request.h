#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "serving/model.h"

namespace inferry::serving {

using Clock = std::chrono::steady_clock;

struct RequestInfo {
  std::string id;  // For the log.
  // The labels of the metrics, such as "Predict" and "GRPC". Both must be literals.
  std::string_view api;
  std::string_view entrypoint;
  // The memory that the request holds while it waits.
  size_t bytes = 0;
  // Promises that parsing takes time and memory in proportion to `bytes`, which is not so of a compressed body or of a
  // tensor that is filled out from a few values. Only such a request may run on the thread that submits it.
  bool plain = false;
  // The server's own timeout applies too.
  std::optional<Clock::time_point> deadline;
  std::stop_token cancel;
};

// One call from a client, which each protocol derives from. Its steps run one at a time, on any thread, and an
// exception from a step fails that request alone.
class Request {
 public:
  virtual ~Request() = default;

  // What to run, perhaps merged with others. The tensors may borrow from the request.
  virtual Inference parse(const ServedModel& model) = 0;
  // Makes the reply that finish() will send.
  virtual void encode(const ServedModel& model, const TensorMap& outputs) = 0;
  // For a request that is not one run of the model. If parse() gives no signature, this stands in for the run and
  // for encode().
  virtual void run(const ServedModel& /*model*/, const RunOptions& /*options*/) {}
  // Sends the reply; `failure` is null on success. It is called exactly once, perhaps before Server::submit returns,
  // and the request is destroyed straight after.
  virtual void finish(const Error* failure) = 0;

  RequestInfo info;
};

// The exception that is being handled, as an Error.
Error current_error();

}  // namespace inferry::serving
