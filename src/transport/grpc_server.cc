// The sockets are accepted here and not by gRPC, whose listener has no limit on connections, and shuts for good once
// the process has run out of descriptors.

#include "transport/grpc_server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <list>
#include <mutex>

#include "base/modules.h"
#include "transport/acceptor.h"
#include "transport/grpc_module/engine.h"
#include "transport/tls.h"

namespace inferry::transport {
namespace {

// 0 if the descriptor is closed.
ino_t inode_of(int descriptor) {
  struct stat file{};
  return fstat(descriptor, &file) == 0 ? file.st_ino : 0;
}

// Whether the connection has been silent for too long, and is now closed.
bool drop_if_silent(int descriptor, ino_t inode, Seconds timeout) {
  const Descriptor socket(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));  // It cannot turn into another file meanwhile.
  if (inode_of(socket.get()) != inode) return false;
  tcp_info state{};
  socklen_t size = sizeof(state);
  getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &state, &size);
  if (std::chrono::milliseconds(std::min(state.tcpi_last_data_recv, state.tcpi_last_data_sent)) < timeout) return false;
  shutdown(socket.get(), SHUT_RDWR);
  return true;
}

}  // namespace

class GrpcServer::State {
 public:
  State(const GrpcOptions& options, const GrpcMethods& methods)
      : max_connections_(options.max_connections), timeout_(options.client_timeout) {
    if (options.tls) make_tls_context(*options.tls);  // gRPC would not say what is wrong with them.
    if (options.port) acceptors.emplace_back(options.host, *options.port);
    if (!options.unix_socket.empty()) acceptors.emplace_back(options.unix_socket);
    const auto start = reinterpret_cast<decltype(&inferry_start_grpc)>(
        module_entry("libinferry_grpc.so", "inferry_start_grpc", "gRPC"));
    engine_.reset(start(options, methods));
    for (Acceptor& acceptor : acceptors) {
      acceptor.start([this](Descriptor socket, bool /*from_loopback*/) { admit(std::move(socket)); });
    }
  }

 private:
  bool is_full() const { return admitted_.size() >= max_connections_; }

  void admit(Descriptor socket) {
    const std::lock_guard lock(mutex_);
    // gRPC does not say when it closes a socket, but the descriptor then no longer leads to the same one.
    if (is_full()) std::erase_if(admitted_, [](const auto& entry) { return inode_of(entry.first) != entry.second; });
    if (is_full()) {
      std::erase_if(admitted_, [&](const auto& entry) { return drop_if_silent(entry.first, entry.second, timeout_); });
    }
    if (is_full()) return;
    admitted_[socket.get()] = inode_of(socket.get());
    engine_->adopt(socket.release());
  }

  const size_t max_connections_;
  const Seconds timeout_;
  std::mutex mutex_;
  std::map<int, ino_t> admitted_;
  std::unique_ptr<GrpcEngine> engine_;

 public:
  // Last, so that they close first.
  std::list<Acceptor> acceptors;
};

GrpcServer::GrpcServer(const GrpcOptions& options, const GrpcMethods& methods)
    : state_(std::make_unique<State>(options, methods)) {
  if (options.port) urls_.push_back((options.tls ? "grpcs://" : "grpc://") + state_->acceptors.front().address());
  if (!options.unix_socket.empty()) urls_.push_back(state_->acceptors.back().address());
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::stop() { state_.reset(); }

}  // namespace inferry::transport
