#include "transport/grpc_module/loop.h"

#include <grpc/grpc.h>
#include <grpc/support/alloc.h>
#include <grpcpp/alarm.h>

#include <array>
#include <span>

#include "base/errors.h"
#include "transport/compression.h"

namespace inferry::transport::grpc_module {
namespace {

using namespace std::chrono_literals;
using Kind = GrpcMethod::Kind;

constexpr std::string_view kIdKey = "x-request-id";
// A call that arrives waits inside gRPC unless one of these is ready for it.
constexpr int kReadyCalls = 32;
constexpr int kMostLooksInBurst = 4 * kReadyCalls;
// Old clients refuse trailers of more than 8 KiB.
constexpr size_t kLongestFailure = 1024;
constexpr std::chrono::seconds kLongestDeadline = 24h * 365;

thread_local const Loop* this_threads_loop = nullptr;

// No protobuf message of ours can start as gzip or zlib data does.
bool is_compressed(std::string_view message) { return message.starts_with('\x1f') || message.starts_with('\x78'); }

std::string shortened(std::string text) {
  if (text.size() <= kLongestFailure) return text;
  size_t end = kLongestFailure;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Between characters.
  return text.substr(0, end) + "...TRUNCATED";
}

std::string_view text_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

grpc_slice borrowed(std::string_view text) { return grpc_slice_from_static_buffer(text.data(), text.size()); }

}  // namespace

// A call is always in one of four states: an operation is pending, it is in a list of its loop, its handler has it, or
// it is watching. Only in the third does another thread touch it, and that ends when it starts the next operation.
// It uses gRPC's C API, in which a call that is answered at once needs no operation to look out for its cancellation.
class Call {
 public:
  using Step = void (Call::*)(bool ok);

  struct Event {
    Call* call;
    Step step;
  };

  explicit Call(Loop& loop) : loop_(loop), shared_(loop.shared), held_(loop.shared.budget) {
    grpc_call_details_init(&details_);
    grpc_metadata_array_init(&metadata_);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    drop_buffer();
    grpc_call_details_destroy(&details_);
    grpc_metadata_array_destroy(&metadata_);
    if (call_ != nullptr) grpc_call_unref(call_);
  }

  void await_client(std::list<Call>::iterator place) {
    place_ = place;
    grpc_completion_queue* const queue = loop_.queue->cq();
    grpc_server_request_call(shared_.server, &call_, &details_, &metadata_, queue, queue, then(&Call::on_begun));
  }

  void check(Clock::time_point now) {
    if (std::exchange(watching_, false)) return dispatch();
    const bool is_idle_stream = reading_ && method_->kind == Kind::dialogue;
    if (now >= due_.load(std::memory_order_relaxed) || (is_idle_stream && shared_.stopping)) {
      grpc_call_cancel(call_, nullptr);
    }
  }

  void serve() {
    if (method_->kind != Kind::unary) await_close();
    if (is_compressed(message_)) {
      await_close();
      alarm_.emplace().Set(&shared_.compressed, gpr_time_0(GPR_CLOCK_MONOTONIC), this);
      return;
    }
    dispatch();
    if (loop_.answered.empty() || loop_.answered.back() != this) await_close();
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

  void send_response() {
    if (response_.failure || method_->kind != Kind::watch) held_.resize(0);
    if (response_.failure) {
      return finish(static_cast<grpc_status_code>(*response_.failure), shortened(std::move(response_.message)));
    }
    if (method_->kind == Kind::watch && std::exchange(last_reply_, response_.message) == response_.message) {
      if (shared_.stopping || cancel_.stop_requested()) {
        return finish(GRPC_STATUS_UNAVAILABLE, "The server is stopping.");
      }
      watching_ = true;
      return;
    }
    grpc_slice bytes = grpc_slice_from_copied_buffer(response_.message.data(), response_.message.size());
    std::string().swap(response_.message);
    buffer_ = grpc_raw_byte_buffer_create(&bytes, 1);
    grpc_slice_unref(bytes);
    if (method_->kind == Kind::unary) return finish(GRPC_STATUS_OK);
    Batch batch = begin_sending();
    start(batch, then(&Call::on_written));
  }

 private:
  // The operations that start together, and end in one event.
  struct Batch {
    auto& add(grpc_op_type type) { return (operations.at(count++) = {.op = type}).data; }

    std::array<grpc_op, 4> operations;
    size_t count = 0;
  };

  bool on_loop_thread() const { return this_threads_loop == &loop_; }

  Event* then(Step step) {
    next_.step = step;
    return &next_;
  }

  void start(const Batch& batch, Event* event) {
    // It refuses only a batch that no call may ever start.
    if (grpc_call_start_batch(call_, batch.operations.data(), batch.count, event, nullptr) != GRPC_CALL_OK) abort();
  }

  void drop_buffer() { grpc_byte_buffer_destroy(std::exchange(buffer_, nullptr)); }

  std::string_view metadata(std::string_view key) const {
    for (const grpc_metadata& entry : std::span(metadata_.metadata, metadata_.count)) {
      if (text_of(entry.key) == key) return text_of(entry.value);
    }
    return {};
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
    const auto method = shared_.methods.find(text_of(details_.method));
    if (method == shared_.methods.end()) {
      return respond({fmt::format("There is no method {}.", text_of(details_.method)), Status::unimplemented});
    }
    method_ = &method->second;
    read();
  }

  void read() {
    reading_ = true;
    expect_transfer(0);
    Batch batch;
    batch.add(GRPC_OP_RECV_MESSAGE).recv_message.recv_message = &buffer_;
    start(batch, then(&Call::on_read));
  }

  void on_read(bool ok) {
    reading_ = false;
    due_.store(Clock::time_point::max(), std::memory_order_relaxed);
    const bool arrived = ok && buffer_ != nullptr;
    const bool taken = arrived && take_message();
    drop_buffer();
    if (!arrived && method_->kind == Kind::dialogue) return finish(GRPC_STATUS_OK);
    if (!arrived) return respond({"The call has no request.", Status::invalid_argument});
    if (!taken) return respond({RequestBudget::kRefusal, Status::unavailable});
    loop_.received.push_back(this);
  }

  bool take_message() try {
    const grpc_slice_buffer& parts = buffer_->data.raw.slice_buffer;
    if (!held_.resize(parts.length)) return false;
    message_.clear();
    message_.reserve(parts.length);
    for (const grpc_slice& slice : std::span(parts.slices, parts.count)) message_ += text_of(slice);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  bool from_loopback() const {
    const std::unique_ptr<char, decltype(&gpr_free)> address(grpc_call_get_peer(call_), gpr_free);
    const std::string_view peer = address.get();
    return peer.starts_with("ipv4:127.") || peer.starts_with("ipv6:[::1]") || peer.starts_with("ipv6:%5B::1%5D") ||
           peer.starts_with("unix:");
  }

  std::optional<Clock::time_point> deadline() const {
    if (details_.deadline.tv_sec == INT64_MAX) return std::nullopt;
    const gpr_timespec left = gpr_time_sub(details_.deadline, gpr_now(details_.deadline.clock_type));
    return Clock::now() + std::min(std::chrono::seconds(left.tv_sec), kLongestDeadline) +
           std::chrono::nanoseconds(left.tv_nsec);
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
    response_ = std::move(response);
    if (!on_loop_thread()) return send_response();
    loop_.answered.push_back(this);
  }

  // With the header if that is still to be sent, and the reply if there is one.
  Batch begin_sending() {
    Batch batch;
    if (!std::exchange(sent_header_, true)) batch.add(GRPC_OP_SEND_INITIAL_METADATA);
    if (buffer_ != nullptr) batch.add(GRPC_OP_SEND_MESSAGE).send_message.send_message = buffer_;
    expect_transfer(buffer_ != nullptr ? grpc_byte_buffer_length(buffer_) : 0);
    return batch;
  }

  void on_written(bool ok) {
    due_.store(Clock::time_point::max(), std::memory_order_relaxed);
    drop_buffer();
    if (!ok) return finish(GRPC_STATUS_CANCELLED);
    if (method_->kind == Kind::dialogue) return read();
    watching_ = true;
  }

  void finish(grpc_status_code code, std::string text = {}) {
    response_.message = std::move(text);
    status_text_ = borrowed(response_.message);
    id_trailer_ = {.key = borrowed(kIdKey), .value = borrowed(id_)};
    // A new value in every reply would churn the header table, so a success carries only an id that was given.
    const bool has_id = buffer_ == nullptr || !metadata(kIdKey).empty();
    Batch batch = begin_sending();
    batch.add(GRPC_OP_SEND_STATUS_FROM_SERVER).send_status_from_server = {
        has_id ? 1U : 0U, &id_trailer_, code, response_.message.empty() ? nullptr : &status_text_};
    if (on_loop_thread() && !std::exchange(awaits_close_, true)) add_close(batch);
    start(batch, then(&Call::on_ended));
  }

  void add_close(Batch& batch) { batch.add(GRPC_OP_RECV_CLOSE_ON_SERVER).recv_close_on_server.cancelled = &cancelled_; }

  // Another thread may be sending meanwhile, which gRPC allows.
  void await_close() {
    if (std::exchange(awaits_close_, true)) return;
    ++last_events_;
    Batch batch;
    add_close(batch);
    start(batch, &closed_);
  }

  void on_closed(bool ok) {
    if (cancelled_ != 0) cancel_.request_stop();
    on_ended(ok);
  }

  void on_ended(bool /*ok*/) {
    if (--last_events_ > 0) return;
    --shared_.open_calls;
    loop_.calls.erase(place_);
  }

  Loop& loop_;
  Shared& shared_;
  std::list<Call>::iterator place_;
  grpc_call* call_ = nullptr;
  grpc_call_details details_;
  grpc_metadata_array metadata_;
  Event next_{this, nullptr};
  Event closed_{this, &Call::on_closed};
  const GrpcMethod* method_ = nullptr;
  // The message that is being received or sent.
  grpc_byte_buffer* buffer_ = nullptr;
  std::optional<grpc::Alarm> alarm_;
  RequestBudget::Share held_;
  std::stop_source cancel_;
  std::atomic<Clock::time_point> due_ = Clock::time_point::max();
  std::string id_;
  std::string message_;
  GrpcResponse response_;
  grpc_slice status_text_{};
  grpc_metadata id_trailer_{};
  std::optional<std::string> last_reply_;
  int cancelled_ = 0;
  // Those of the last batch and, if it was asked for apart, of the notice that the stream has closed.
  int last_events_ = 1;
  bool awaits_close_ = false;
  bool sent_header_ = false;
  bool reading_ = false;
  bool watching_ = false;
};

Loop::Loop(Shared& server, std::unique_ptr<grpc::ServerCompletionQueue> events)
    : shared(server), queue(std::move(events)) {}

Loop::~Loop() = default;

void Loop::stop() {
  drained_.wait(false);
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

grpc_completion_type Loop::take_event(gpr_timespec limit) {
  const grpc_event event = grpc_completion_queue_next(queue->cq(), limit, nullptr);
  if (event.type == GRPC_OP_COMPLETE) {
    const auto [call, step] = *static_cast<Call::Event*>(event.tag);
    (call->*step)(event.success != 0);
  }
  return event.type;
}

void Loop::gather_burst() {
  // The first look after an event only clears the queue's wake-up, and reads no socket.
  for (int looks = 0, misses = 0; looks < kMostLooksInBurst && misses < 2; ++looks) {
    misses = take_event(gpr_inf_past(GPR_CLOCK_MONOTONIC)) == GRPC_OP_COMPLETE ? 0 : misses + 1;
  }
  bursts_.found(received.size());
}

void Loop::run() {
  this_threads_loop = this;
  const auto period = gpr_time_from_millis(kSweepPeriod.count(), GPR_TIMESPAN);
  for (gpr_timespec sweep = gpr_now(GPR_CLOCK_MONOTONIC); take_event(sweep) != GRPC_QUEUE_SHUTDOWN;) {
    if (!received.empty() && bursts_.is_worth_looking()) gather_burst();
    for (Call* call : received) call->serve();
    received.clear();
    if (const gpr_timespec now = gpr_now(GPR_CLOCK_MONOTONIC); gpr_time_cmp(now, sweep) >= 0) {
      sweep = gpr_time_add(now, period);
      for (const Clock::time_point time = Clock::now(); Call & call : calls) call.check(time);
    }
    for (Call* call : answered) call->send_response();
    answered.clear();
    // Until the server shuts down, there are calls that await a client.
    if (calls.empty() && !drained_.exchange(true)) drained_.notify_one();
  }
}

void inflate_calls(Shared& shared) {
  void* tag = nullptr;
  for (bool ok = false; shared.compressed.Next(&tag, &ok);) static_cast<Call*>(tag)->inflate_and_dispatch();
}

}  // namespace inferry::transport::grpc_module
