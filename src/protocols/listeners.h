#pragma once

#include <optional>

#include "protocols/console/console.h"
#include "protocols/front.h"
#include "transport/grpc_server.h"
#include "transport/http_server.h"

namespace inferry::protocols {

struct ListenOptions {
  std::optional<transport::HttpOptions> http;
  std::optional<transport::GrpcOptions> grpc;
  // If not, REST is served alone where gRPC cannot start, as when another server has the default port.
  bool needs_grpc = true;
  WireOptions wire;
  std::optional<Console> console;
};

// A server's ports, with every protocol on them.
class Listeners {
 public:
  // Starts serving, and logs the addresses. Throws if one cannot be had.
  Listeners(serving::Server& server, const ListenOptions& options);

  // Closes the ports, and returns once every request that has begun is answered.
  void stop();

 private:
  void start_grpc(const transport::GrpcOptions& options);

  Front front_;
  std::optional<transport::GrpcServer> grpc_;
  std::optional<transport::HttpServer> http_;
};

}  // namespace inferry::protocols
