// gRPC's headers are slow to compile, so no other file includes them.

#include "transport/grpc_module/engine.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <charconv>
#include <future>
#include <list>
#include <thread>

#include "base/errors.h"
#include "transport/compression.h"

namespace inferry::transport {
namespace {

using namespace std::chrono_literals;
using Kind = GrpcMethod::Kind;

constexpr const char* kIdKey = "x-request-id";
// A call that arrives waits inside gRPC unless one of these is ready for it.
constexpr int kReadyCalls = 32;
constexpr int kMostCallsOnAConnection = 1024;
// Old clients refuse trailers of more than 8 KiB.
constexpr size_t kLongestFailure = 1024;
constexpr auto kLongestDeadline = 24h * 365;
constexpr size_t kLeastQuota = size_t{64} << 20;

// A thread that waits on an ordinary queue takes turns at polling the sockets, which would slow every call.
class PlainQueue : public grpc::CompletionQueue {
 public:
  PlainQueue() : CompletionQueue({GRPC_CQ_CURRENT_VERSION, GRPC_CQ_NEXT, GRPC_CQ_NON_POLLING, nullptr}) {}
};

// What all the calls of a server share.
struct Shared {
  Shared(GrpcOptions server_options, GrpcMethods server_methods)
      : options(std::move(server_options)), methods(std::move(server_methods)), budget(options.max_message_bytes) {}

  const GrpcOptions options;
  const GrpcMethods methods;
  RequestBudget budget;
  grpc::AsyncGenericService service;
  // The calls whose messages are to be inflated.
  PlainQueue compressed;
  std::atomic<int> open_calls = 0;
  std::atomic<bool> stopping = false;
};

// No protobuf message of ours can start as gzip or zlib data does.
bool is_compressed(std::string_view message) { return message.starts_with('\x1f') || message.starts_with('\x78'); }

std::string shortened(std::string text) {
  if (text.size() <= kLongestFailure) return text;
  size_t end = kLongestFailure;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Between characters.
  return text.substr(0, end) + "...TRUNCATED";
}

class Call;

// One network thread and its calls.
class Loop {
 public:
  Loop(Shared& server, std::unique_ptr<grpc::ServerCompletionQueue> events)
      : shared(server), queue(std::move(events)) {}

  void start();
  // After the server has shut down, and before it is destroyed.
  void stop();
  void await_call();

  Shared& shared;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::list<Call> calls;

 private:
  void run();

  std::thread thread_;
};

// A call is always in one of three states: an operation is pending, its handler has it, or it is watching. Only in the
// second does another thread touch it, and that ends when the thread starts the next operation.
class Call {
 public:
  using Step = void (Call::*)(bool ok);

  struct Event {
    Call* call;
    Step step;
  };

  explicit Call(Loop& loop) : loop_(loop), shared_(loop.shared), held_(loop.shared.budget) {}

  void await_client(std::list<Call>::iterator place) {
    place_ = place;
    context_.AsyncNotifyWhenDone(&closed_);
    shared_.service.RequestCall(&context_, &stream_, loop_.queue.get(), loop_.queue.get(), then(&Call::on_begun));
  }

  void check(Clock::time_point now) {
    if (std::exchange(watching_, false)) return dispatch();
    const bool is_idle_stream = reading_ && method_->kind == Kind::dialogue;
    if (now >= due_.load(std::memory_order_relaxed) || (is_idle_stream && shared_.stopping)) context_.TryCancel();
  }

  // gRPC itself would inflate a message without limit, and on the network thread.
  void inflate_and_dispatch() {
    try {
      message_ = inflate(message_, shared_.options.max_message_bytes);
    } catch (const Error& error) {
      return respond({error.what(), error.status()});
    } catch (const std::bad_alloc&) {
      return respond({RequestBudget::kRefusal, Status::unavailable});
    }
    if (!held_.resize(message_.size())) return respond({RequestBudget::kRefusal, Status::unavailable});
    dispatch();
  }

 private:
  void* then(Step step) {
    next_.step = step;
    return &next_;
  }

  std::string_view metadata(const char* key) const {
    const auto found = context_.client_metadata().find(key);
    if (found == context_.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }

  void expect_transfer(size_t bytes) {
    due_.store(transfer_due(Clock::now(), shared_.options.client_timeout, bytes), std::memory_order_relaxed);
  }

  void on_begun(bool ok) {
    if (!ok) {  // The server has stopped, and no other event will come.
      loop_.calls.erase(place_);
      return;
    }
    loop_.await_call();
    ++shared_.open_calls;
    id_ = request_id(metadata(kIdKey));
    const auto method = shared_.methods.find(context_.method());
    if (method == shared_.methods.end()) {
      return respond({fmt::format("There is no method {}.", context_.method()), Status::unimplemented});
    }
    method_ = &method->second;
    read();
  }

  void read() {
    reading_ = true;
    expect_transfer(0);
    stream_.Read(&buffer_, then(&Call::on_read));
  }

  void on_read(bool ok) {
    reading_ = false;
    due_.store(Clock::time_point::max(), std::memory_order_relaxed);
    if (!ok && method_->kind == Kind::dialogue) return finish(grpc::Status::OK);
    if (!ok) return respond({"The call has no request.", Status::invalid_argument});
    if (!take_message()) return respond({RequestBudget::kRefusal, Status::unavailable});
    if (!is_compressed(message_)) return dispatch();
    alarm_.emplace().Set(&shared_.compressed, gpr_time_0(GPR_CLOCK_MONOTONIC), this);
  }

  bool take_message() try {
    std::vector<grpc::Slice> slices;
    if (!held_.resize(buffer_.Length()) || !buffer_.Dump(&slices).ok()) return false;
    message_.clear();
    message_.reserve(buffer_.Length());
    for (const grpc::Slice& slice : slices) message_.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    buffer_.Clear();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  bool from_loopback() const {
    const std::string peer = context_.peer();
    return peer.starts_with("ipv4:127.") || peer.starts_with("ipv6:[::1]") || peer.starts_with("ipv6:%5B::1%5D") ||
           peer.starts_with("unix:");
  }

  std::optional<Clock::time_point> deadline() const {
    const auto given = context_.deadline();
    if (given == std::chrono::system_clock::time_point::max()) return std::nullopt;
    return Clock::now() + std::min<Clock::duration>(given - std::chrono::system_clock::now(), kLongestDeadline);
  }

  void dispatch() {
    method_->handler({.message = method_->kind == Kind::watch ? message_ : std::move(message_),
                      .id = id_,
                      .authorization = std::string(metadata("authorization")),
                      .deadline = deadline(),
                      .cancel = cancel_.get_token(),
                      .from_loopback = [this] { return from_loopback(); }},
                     [this](GrpcResponse response) { respond(std::move(response)); });
  }

  void respond(GrpcResponse response) {
    if (response.failure || method_->kind != Kind::watch) held_.resize(0);
    if (response.failure) {
      return finish({static_cast<grpc::StatusCode>(*response.failure), shortened(std::move(response.message))});
    }
    if (method_->kind == Kind::watch && std::exchange(last_reply_, response.message) == response.message) {
      if (shared_.stopping || cancel_.stop_requested()) return finish({grpc::UNAVAILABLE, "The server is stopping."});
      watching_ = true;
      return;
    }
    expect_transfer(response.message.size());
    const grpc::Slice bytes(response.message);
    const grpc::ByteBuffer reply(&bytes, 1);
    if (method_->kind != Kind::unary) return stream_.Write(reply, then(&Call::on_written));
    // A new value in every reply would churn the header table, so a success carries only an id that was given.
    if (!metadata(kIdKey).empty()) context_.AddTrailingMetadata(kIdKey, id_);
    stream_.WriteAndFinish(reply, {}, grpc::Status::OK, then(&Call::on_ended));
  }

  void on_written(bool ok) {
    due_.store(Clock::time_point::max(), std::memory_order_relaxed);
    if (!ok) return finish(grpc::Status::CANCELLED);
    if (method_->kind == Kind::dialogue) return read();
    watching_ = true;
  }

  void finish(const grpc::Status& status) {
    expect_transfer(0);
    context_.AddTrailingMetadata(kIdKey, id_);
    stream_.Finish(status, then(&Call::on_ended));
  }

  void on_closed(bool ok) {
    if (context_.IsCancelled()) cancel_.request_stop();
    on_ended(ok);
  }

  // Both the last operation and the notice that the stream has closed lead here.
  void on_ended(bool /*ok*/) {
    if (!std::exchange(half_ended_, true)) return;
    --shared_.open_calls;
    loop_.calls.erase(place_);
  }

  Loop& loop_;
  Shared& shared_;
  std::list<Call>::iterator place_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  Event next_{this, nullptr};
  Event closed_{this, &Call::on_closed};
  const GrpcMethod* method_ = nullptr;
  grpc::ByteBuffer buffer_;
  std::optional<grpc::Alarm> alarm_;
  RequestBudget::Share held_;
  std::stop_source cancel_;
  std::atomic<Clock::time_point> due_ = Clock::time_point::max();
  std::string id_;
  std::string message_;
  std::optional<std::string> last_reply_;
  bool reading_ = false;
  bool watching_ = false;
  bool half_ended_ = false;
};

void Loop::stop() {
  queue->Shutdown();
  thread_.join();
}

void Loop::start() {
  for (int i = 0; i < kReadyCalls; ++i) await_call();
  thread_ = std::thread([this] { run(); });
}

void Loop::await_call() {
  calls.emplace_front(*this);
  calls.front().await_client(calls.begin());
}

void Loop::run() {
  const auto period = gpr_time_from_millis(kSweepPeriod.count(), GPR_TIMESPAN);
  for (gpr_timespec sweep = gpr_now(GPR_CLOCK_MONOTONIC);;) {
    void* tag = nullptr;
    bool ok = false;
    const auto outcome = queue->AsyncNext(&tag, &ok, sweep);
    if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
    if (outcome == grpc::CompletionQueue::GOT_EVENT) {
      const auto [call, step] = *static_cast<Call::Event*>(tag);
      (call->*step)(ok);
    }
    if (const gpr_timespec now = gpr_now(GPR_CLOCK_MONOTONIC); gpr_time_cmp(now, sweep) >= 0) {
      sweep = gpr_time_add(now, period);
      for (const Clock::time_point time = Clock::now(); Call & call : calls) call.check(time);
    }
  }
}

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
    int number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (problem == std::errc() && end == text.data() + text.size()) {
      builder.AddChannelArgument(name, number);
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
    builder.RegisterAsyncGenericService(&shared_.service);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials(options.tls));
    for (int i = 0; i < network_threads(); ++i) loops_.emplace_back(shared_, builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (!server_) throw invalid("gRPC cannot start").with_remedy("Set GRPC_VERBOSITY=info to see why.");
    for (Loop& loop : loops_) loop.start();
    inflater_ = std::thread([this] {
      void* tag = nullptr;
      for (bool ok = false; shared_.compressed.Next(&tag, &ok);) static_cast<Call*>(tag)->inflate_and_dispatch();
    });
  }

  ~Engine() override {
    shared_.stopping = true;
    // gRPC waits for each client to acknowledge the end, which an idle one may not do for many seconds.
    const std::future<void> shutdown = std::async(std::launch::async, [this] { server_->Shutdown(); });
    for (int quiet = 0; shutdown.wait_for(kSweepPeriod) != std::future_status::ready;) {
      quiet = shared_.open_calls == 0 ? quiet + 1 : 0;
      if (quiet >= 2) grpc_server_cancel_all_calls(server_->c_server());
    }
    shared_.compressed.Shutdown();
    inflater_.join();
    for (Loop& loop : loops_) loop.stop();
  }

  void adopt(int socket) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    acceptor_->HandleNewConnection(&connection);
  }

 private:
  Shared shared_;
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
