#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "inferry/error.h"
#include "transport/http.h"
#include "transport/listening.h"

// gRPC calls as bytes, with none of gRPC's headers.
namespace inferry::transport {

struct GrpcOptions {
  std::string host = "127.0.0.1";
  std::optional<uint16_t> port = 8500;  // 0 picks a free one.
  // A path to listen on as well.
  std::string unix_socket;
  std::optional<TlsOptions> tls;
  size_t max_message_bytes = size_t{64} << 20;
  size_t max_connections = 1000;
  // How long a client may take over sending a message, or stay silent while others wait for its place.
  Seconds client_timeout{60};
  // gRPC's own settings, such as grpc.max_connection_age_ms.
  NamedTexts channel_arguments;
};

struct GrpcRequest {
  std::string message;
  // From x-request-id, or made up.
  std::string id;
  std::string authorization;
  std::optional<Clock::time_point> deadline;
  std::stop_token cancel;
  // May be asked until the request is answered.
  std::function<bool()> from_loopback;
};

struct GrpcResponse {
  // The reply, or the text of the failure.
  std::string message;
  std::optional<Status> failure;
};

// To be called exactly once, from any thread.
using GrpcRespond = std::function<void(GrpcResponse)>;

struct GrpcMethod {
  enum class Kind {
    unary,
    // A stream each way, with one reply to each request.
    dialogue,
    // One request, which is put again and again. Each new reply is sent. The handler must respond before it returns.
    watch,
  };

  // Runs on any of the network threads, so it must hand long work to another. It must not throw.
  std::function<void(GrpcRequest, GrpcRespond)> handler;
  Kind kind = Kind::unary;
};

// By path, as "/package.Service/Method".
using GrpcMethods = std::map<std::string, GrpcMethod, std::less<>>;

}  // namespace inferry::transport
