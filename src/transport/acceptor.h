#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <thread>

#include "base/descriptor.h"

namespace inferry::transport {

// A listening socket, and the thread that accepts its clients. The constructors throw if the address cannot be had.
class Acceptor {
 public:
  // The socket does not block, and sends without delay. A client of a Unix socket counts as on loopback.
  using OnClient = std::function<void(Descriptor socket, bool from_loopback)>;

  // Port 0 picks a free one. The host "::" is every address: those of IPv4, and those of IPv6 if the machine has it.
  Acceptor(const std::string& host, uint16_t port);
  explicit Acceptor(std::string unix_socket);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() { stop(); }

  // As "127.0.0.1:8501", "[::1]:8501" or "unix:/run/inferry.sock".
  const std::string& address() const { return address_; }

  void start(OnClient on_client);
  // Hands over the clients that have connected already, and closes the socket.
  void stop();

 private:
  bool accept_waiting(const OnClient& on_client);

  std::string unix_socket_;
  Descriptor socket_;
  Descriptor stop_event_;
  std::string address_;
  std::thread thread_;
};

}  // namespace inferry::transport
