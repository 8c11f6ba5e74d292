#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "transport/http.h"
#include "transport/listening.h"

namespace inferry::transport {

struct HttpOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 8501;  // 0 picks a free one.
  // A path to listen on in place of the host and port.
  std::string unix_socket;
  std::optional<TlsOptions> tls;
  size_t max_body_bytes = size_t{64} << 20;
  size_t max_connections = 1000;
  // How long a client may stay silent, or take over a request's header.
  Seconds client_timeout{60};
};

// An HTTP/1.1 server, on threads of its own.
class HttpServer {
 public:
  // Starts serving. Throws if the address cannot be had.
  HttpServer(const HttpOptions& options, HttpHandler handler);
  ~HttpServer();

  // As "http://127.0.0.1:8501" or "unix:/run/inferry.sock".
  std::string url() const;

  // Closes the port and the idle connections. The requests that have begun go on.
  void close();
  // Closes, and returns once those requests have their answers, so whatever the handler relies on must still work.
  void stop();

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace inferry::transport
