#pragma once

#include "inferry/export.h"
#include "transport/grpc.h"

namespace inferry::transport {

// gRPC's server, on sockets that are accepted elsewhere. Its destructor waits for the calls that have begun.
class GrpcEngine {
 public:
  virtual ~GrpcEngine() = default;
  // The engine closes the socket.
  virtual void adopt(int socket) = 0;
};

// The module's one entry. The caller owns the result.
extern "C" INFERRY_API GrpcEngine* inferry_start_grpc(const GrpcOptions& options, const GrpcMethods& methods);

}  // namespace inferry::transport
