#pragma once

#include <memory>
#include <string>
#include <vector>

#include "transport/grpc.h"

namespace inferry::transport {

// A gRPC server, on threads of its own.
class GrpcServer {
 public:
  // Starts serving. Throws if an address cannot be had.
  GrpcServer(const GrpcOptions& options, const GrpcMethods& methods);
  ~GrpcServer();

  // As "grpc://127.0.0.1:8500", "grpcs://127.0.0.1:8500" and "unix:/run/inferry.sock".
  const std::vector<std::string>& urls() const { return urls_; }

  // Closes the port, and returns once the calls that have begun have their answers.
  void stop();

 private:
  class State;

  std::vector<std::string> urls_;
  std::unique_ptr<State> state_;
};

}  // namespace inferry::transport
