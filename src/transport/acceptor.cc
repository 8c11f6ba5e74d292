#include "transport/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/errors.h"

namespace inferry::transport {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kPauseMilliseconds = 50;

Error cannot_listen(std::string_view where, std::string_view reason) {
  return Error(Status::unavailable, fmt::format("cannot listen on {} ({})", where, reason))
      .with_remedy("Choose another address or port; port 0 picks a free one.");
}

Descriptor open_socket(int family) { return Descriptor(socket(family, SOCK_STREAM | kSocketFlags, 0)); }

void set_option(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof(value));
}

bool listen_at(const Descriptor& socket, const sockaddr* address, socklen_t size) {
  return socket.get() >= 0 && bind(socket.get(), address, size) == 0 && listen(socket.get(), SOMAXCONN) == 0;
}

Descriptor listen_on_port(std::string host, uint16_t port) {
  if (host == "::" && open_socket(AF_INET6).get() < 0) host = "0.0.0.0";
  const std::string where = fmt::format("{}, port {}", host, port);
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int problem = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw cannot_listen(where, gai_strerror(problem));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor socket = open_socket(found->ai_family);
  if (socket.get() < 0) throw cannot_listen(where, std::strerror(errno));
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (found->ai_family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (!listen_at(socket, found->ai_addr, found->ai_addrlen)) throw cannot_listen(where, std::strerror(errno));
  return socket;
}

Descriptor listen_on_path(const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(name.sun_path)) throw cannot_listen(path, "the path is too long for a socket");
  path.copy(name.sun_path, path.size());
  const auto* const address = reinterpret_cast<const sockaddr*>(&name);
  // A server that was killed leaves its socket behind. Any other file stays.
  if (struct stat file{}; lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode)) {
    const Descriptor probe = open_socket(AF_UNIX);
    if (connect(probe.get(), address, sizeof(name)) != 0 && errno == ECONNREFUSED) unlink(path.c_str());
  }
  Descriptor socket = open_socket(AF_UNIX);
  if (!listen_at(socket, address, sizeof(name))) throw cannot_listen(path, std::strerror(errno));
  return socket;
}

std::string local_address(const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket.get(), address, &size);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

bool is_loopback(const sockaddr_storage& peer) {
  if (peer.ss_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(peer).sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  if (peer.ss_family != AF_INET6) return peer.ss_family == AF_UNIX;
  const in6_addr& address = reinterpret_cast<const sockaddr_in6&>(peer).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

}  // namespace

Acceptor::Acceptor(const std::string& host, uint16_t port)
    : socket_(listen_on_port(host, port)), address_(local_address(socket_)) {}

Acceptor::Acceptor(std::string unix_socket)
    : unix_socket_(std::move(unix_socket)), socket_(listen_on_path(unix_socket_)), address_("unix:" + unix_socket_) {}

// False if some client has to wait, most likely until a connection ends and frees a descriptor.
bool Acceptor::accept_waiting(const OnClient& on_client) try {
  for (int count = 0; count < SOMAXCONN; ++count) {
    sockaddr_storage peer{};
    socklen_t size = sizeof(peer);
    const int client = accept4(socket_.get(), reinterpret_cast<sockaddr*>(&peer), &size, kSocketFlags);
    if (client >= 0) {
      on_client(Descriptor(client), is_loopback(peer));
    } else if (errno != ECONNABORTED && errno != EINTR) {
      return errno == EAGAIN;
    }
  }
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void Acceptor::start(OnClient on_client) {
  stop_event_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (stop_event_.get() < 0) throw cannot_listen(address_, std::strerror(errno));
  thread_ = std::thread([this, on_client = std::move(on_client)] {
    std::array<pollfd, 2> events{{{stop_event_.get(), POLLIN}, {socket_.get(), POLLIN}}};
    for (bool stopping = false; !stopping;) {
      stopping = poll(events.data(), events.size(), -1) > 0 && events[0].revents != 0;
      if (!accept_waiting(on_client)) poll(events.data(), 1, kPauseMilliseconds);
    }
  });
}

void Acceptor::stop() {
  if (thread_.joinable()) {
    eventfd_write(stop_event_.get(), 1);
    thread_.join();
  }
  if (socket_.get() >= 0 && !unix_socket_.empty()) unlink(unix_socket_.c_str());
  socket_ = Descriptor();
}

}  // namespace inferry::transport
