#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "transport/http.h"

namespace inferry::transport {

struct HttpOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 8501;  // 0 picks a free one.
  size_t max_body_bytes = size_t{64} << 20;
  size_t max_connections = 1000;
  // How long a client may stay silent, or take over a request's header.
  std::chrono::duration<double> client_timeout{60};
};

// An HTTP/1.1 server whose connections all share one thread.
class HttpServer {
 public:
  // Starts listening. Throws if the address cannot be had.
  HttpServer(const HttpOptions& options, HttpHandler handler);
  ~HttpServer();

  // As "http://127.0.0.1:8501".
  std::string url() const;

  // Serves until SIGINT or SIGTERM, then answers the requests that have begun and returns. A second signal is left to
  // end the process.
  void run();

 private:
  class Listener;
  class Connection;

  std::unique_ptr<Listener> listener_;
};

}  // namespace inferry::transport
