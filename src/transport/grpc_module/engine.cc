// gRPC's headers are slow to compile, so only this folder includes them.

#include "transport/grpc_module/engine.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>
#include <list>
#include <thread>

#include "base/ascii.h"
#include "base/errors.h"
#include "transport/grpc_module/loop.h"

namespace inferry::transport {
namespace {

using grpc_module::Loop;
using grpc_module::Shared;

constexpr int kMostCallsOnAConnection = 1024;
constexpr size_t kLeastQuota = size_t{64} << 20;

std::shared_ptr<grpc::ServerCredentials> credentials(const std::optional<TlsOptions>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(tls->verify_clients
                                                ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                                : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  if (tls->verify_clients) options.pem_root_certs = tls->client_authority;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificate});
  return grpc::SslServerCredentials(options);
}

void configure(grpc::ServerBuilder& builder, const Shared& shared) {
  const GrpcOptions& options = shared.options;
  builder.SetMaxReceiveMessageSize(static_cast<int>(std::min<size_t>(options.max_message_bytes, INT_MAX)));
  // This bounds what gRPC holds of the messages that are still arriving. It slows clients well before it is reached.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(std::max(shared.budget.limit(), kLeastQuota) * 2));

  const auto timeout = static_cast<int>(std::clamp<double>(options.client_timeout.count() * 1000, 1000, INT_MAX));
  const std::pair<std::string, int> defaults[] = {
      {GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0},
      // Each of these costs every call some time. A handler sees to its own deadline.
      {GRPC_ARG_ENABLE_PER_MESSAGE_COMPRESSION, 0},
      {GRPC_ARG_ENABLE_DEADLINE_CHECKS, 0},
      {GRPC_ARG_ENABLE_CHANNELZ, 0},
      {GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostCallsOnAConnection},
      {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, timeout},
  };
  for (const auto& [name, value] : defaults) {
    const auto& given = options.channel_arguments;
    if (std::ranges::count(given, name, &NamedTexts::value_type::first) == 0) builder.AddChannelArgument(name, value);
  }
  for (const auto& [name, text] : options.channel_arguments) {
    if (const std::optional<int> number = to_number<int>(text)) {
      builder.AddChannelArgument(name, *number);
    } else {
      builder.AddChannelArgument(name, text);
    }
  }
}

class Engine final : public GrpcEngine {
 public:
  Engine(const GrpcOptions& options, const GrpcMethods& methods) : shared_(options, methods) {
    grpc::ServerBuilder builder;
    configure(builder, shared_);
    builder.RegisterAsyncGenericService(&any_method_);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials(options.tls));
    for (int i = 0; i < network_threads(); ++i) loops_.emplace_back(shared_, builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (!server_) throw invalid("gRPC cannot start").with_remedy("Set GRPC_VERBOSITY=info to see why.");
    shared_.server = server_->c_server();
    for (Loop& loop : loops_) loop.start();
    inflater_ = std::thread(grpc_module::inflate_calls, std::ref(shared_));
  }

  ~Engine() override {
    shared_.stopping = true;
    // gRPC waits for each client to acknowledge the end, which an idle one may not do for many seconds.
    const std::future<void> shutdown = std::async(std::launch::async, [this] { server_->Shutdown(); });
    for (int quiet = 0; shutdown.wait_for(kSweepPeriod) != std::future_status::ready;) {
      quiet = shared_.open_calls == 0 ? quiet + 1 : 0;
      if (quiet >= 2) grpc_server_cancel_all_calls(shared_.server);
    }
    // gRPC does not wait for a call whose client has gone.
    for (Loop& loop : loops_) loop.stop();
    shared_.compressed.Shutdown();
    inflater_.join();
  }

  void adopt(int socket) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    acceptor_->HandleNewConnection(&connection);
  }

 private:
  Shared shared_;
  // Without it, gRPC would take the calls itself and refuse them.
  grpc::AsyncGenericService any_method_;
  std::list<Loop> loops_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::thread inflater_;
};

}  // namespace

GrpcEngine* inferry_start_grpc(const GrpcOptions& options, const GrpcMethods& methods) {
  // Any client could fill the log with failed handshakes, in gRPC's format.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args* /*line*/) {});
  // Debian's Abseil looks for deadlocks at every lock, which takes a tenth of a small call's time.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return new Engine(options, methods);
}

}  // namespace inferry::transport
