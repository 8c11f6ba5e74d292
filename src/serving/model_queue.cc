#include "serving/model_queue.h"

#include <algorithm>
#include <list>
#include <utility>

#include "base/errors.h"
#include "serving/log.h"
#include "serving/merge.h"

namespace inferry::serving {
namespace {

using namespace std::chrono_literals;

// Unless it is told a size, a merged run grows until it would take this long. More would add latency and no speed.
constexpr float kMergedRunSeconds = 0.02F;
constexpr float kFirstSecondsPerRow = kMergedRunSeconds / 8;
constexpr float kMostMergedRows = 256;
// These bound what one worker parses before it runs anything.
constexpr Clock::duration kGatherTime = 5ms;
constexpr size_t kGatherBytes = size_t{16} << 20;
constexpr size_t kMostSpare = 16;

// A request this quick costs about as much as handing it to another thread and back.
constexpr Clock::duration kQuickTime = 60us;
constexpr int64_t kInlineQuickness = 8;
constexpr size_t kMostInlineBytes = 4096;
// A run's time may hang on its inputs' values. One that has lasted this long inline starts again on a worker.
constexpr Clock::duration kInlineTime = 1ms;

int concurrency_of(const ServedModel& model, const Scheduler& scheduler) {
  if (model.compiled.has_state()) return 1;
  return model.settings.concurrency > 0 ? model.settings.concurrency : scheduler.width();
}

Error abandonment(const Ticket& ticket) {
  if (ticket.request->info.cancel.stop_requested()) return {Status::cancelled, "the request was cancelled"};
  return Error(Status::deadline_exceeded, "the request timed out").with_remedy("Try again shortly.");
}

size_t input_bytes(const Ticket& ticket) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : ticket.inference.inputs) bytes += tensor.byte_size();
  return bytes;
}

bool keeps_rows_apart(const Ticket& ticket) {
  try {
    return ticket.model->bind(ticket.inference).keeps_rows_apart();
  } catch (const std::exception&) {
    return false;  // Running it will say what is wrong.
  }
}

// Stops a merged run once every request in it has been cancelled.
class JointCancel {
 public:
  explicit JointCancel(std::span<const Ticket> batch) : left_(batch.size()) {
    for (const Ticket& ticket : batch) {
      if (!ticket.request->info.cancel.stop_possible()) return;
      callbacks_.emplace_back(ticket.request->info.cancel, OnCancel{this});
    }
  }

  std::stop_token token() const { return source_.get_token(); }

 private:
  struct OnCancel {
    JointCancel* joint;
    void operator()() const {
      if (--joint->left_ == 0) joint->source_.request_stop();
    }
  };

  std::atomic<size_t> left_;
  std::stop_source source_;
  std::list<std::stop_callback<OnCancel>> callbacks_;
};

}  // namespace

ModelQueue::ModelQueue(const ServedModel& model, Scheduler& scheduler, std::shared_ptr<ModelMetrics> metrics,
                       bool log_requests)
    : Lane(model.settings.length > 0 ? model.settings.length : kDefaultQueueLength, concurrency_of(model, scheduler),
           model.settings.batch_delay > 0us),
      scheduler_(scheduler),
      metrics_(std::move(metrics)),
      settings_(model.settings),
      may_inline_(!model.pipeline && !model.compiled.has_state() && settings_.batch_delay == 0us),
      log_requests_(log_requests),
      seconds_per_row_(kFirstSecondsPerRow) {}

void ModelQueue::submit(Ticket ticket) {
  metrics_->count_in_flight(1);
  if (!try_inline(ticket)) enqueue(ticket);
}

bool ModelQueue::try_inline(Ticket& ticket) {
  const Request& request = *ticket.request;
  if (!may_inline_ || quickness_.load(std::memory_order_relaxed) < kInlineQuickness || waiting() > 0 ||
      !request.info.plain || request.info.bytes > kMostInlineBytes) {
    return false;
  }
  if (!parse(ticket, ticket.submitted)) return true;
  return ticket.inference.signature != nullptr && run_alone(ticket, ticket.submitted + kInlineTime);
}

void ModelQueue::enqueue(Ticket& ticket) {
  const ModelHandle owner_of_this = ticket.model;
  if (scheduler_.try_submit(*this, ticket)) return;
  std::vector<Ticket> abandoned = scheduler_.sweep(*this);
  if (abandoned.empty() || !scheduler_.try_submit(*this, ticket)) {
    fail(ticket, Error(Status::unavailable, fmt::format("the queue of model '{}' is full", owner_of_this->name))
                     .with_remedy("Try again shortly."));
  }
  for (Ticket& other : abandoned) fail(other, abandonment(other));
}

void ModelQueue::serve(Ticket first) {
  std::vector<Ticket> batch;
  if (parse(first, Clock::now())) batch.push_back(std::move(first));
  scheduler_.end_gathering(*this, batch.empty() ? std::vector<Ticket>() : gather(batch));
  if (!batch.empty()) run(batch);
}

void ModelQueue::run(std::span<Ticket> batch) {
  if (batch.size() == 1) {
    run_alone(batch[0]);
  } else if (!run_merged(batch)) {
    // This finds the request at fault, and still merges most of the rest.
    run(batch.first(batch.size() / 2));
    run(batch.subspan(batch.size() / 2));
  }
}

bool ModelQueue::parse(Ticket& ticket, Clock::time_point now) {
  if (ticket.is_abandoned(now)) {
    fail(ticket, abandonment(ticket));
    return false;
  }
  if (std::exchange(ticket.parsed, true)) return true;
  try {
    ticket.inference = ticket.request->parse(*ticket.model);
  } catch (const std::exception&) {
    fail(ticket, current_error());
    return false;
  }
  ticket.times.parse = Clock::now() - now;
  return true;
}

int64_t ModelQueue::most_rows() const {
  if (settings_.max_batch > 0) return settings_.max_batch;
  return static_cast<int64_t>(
      std::min(kMergedRunSeconds / seconds_per_row_.load(std::memory_order_relaxed), kMostMergedRows));
}

std::vector<Ticket> ModelQueue::gather(std::vector<Ticket>& batch) {
  if (waiting() == 0 && settings_.batch_delay == 0us) return {};
  const int64_t limit = most_rows();
  int64_t rows = count_rows(batch[0].inference);
  if (rows == 0 || rows >= limit || !keeps_rows_apart(batch[0])) return {};

  // Waiting must not use up the time that the first request has.
  const Clock::time_point due =
      batch[0].submitted +
      std::min<Clock::duration>(settings_.batch_delay, (batch[0].deadline - batch[0].submitted) / 2);
  const Clock::time_point end = std::max(Clock::now(), due) + kGatherTime;
  size_t bytes = input_bytes(batch[0]);
  std::vector<Ticket> spare;
  for (Clock::time_point now; rows < limit && bytes < kGatherBytes && spare.size() < kMostSpare && now < end;) {
    std::optional<Ticket> next = scheduler_.take(*this, spare.empty() ? due : now);
    if (!next) break;
    now = Clock::now();
    if (!parse(*next, now)) continue;
    now += next->times.parse;
    bytes += input_bytes(*next);
    const int64_t more = count_rows(next->inference);
    const bool fits = more > 0 && rows + more <= limit && can_merge(batch[0].inference, next->inference);
    rows += fits ? more : 0;
    (fits ? batch : spare).push_back(std::move(*next));
  }
  return spare;
}

bool ModelQueue::run_alone(Ticket& ticket, Clock::time_point limit) {
  const RunOptions options{.deadline = std::min(ticket.deadline, limit), .cancel = ticket.request->info.cancel};
  const Clock::time_point start = Clock::now();
  std::optional<InferRequest> bound;
  const TensorMap none;
  const TensorMap* outputs = &none;
  std::optional<Error> failure;
  try {
    if (ticket.inference.signature == nullptr) {
      ticket.request->run(*ticket.model, options);
    } else {
      outputs = &bound.emplace(ticket.model->bind(ticket.inference)).infer(options);
    }
  } catch (const std::exception&) {
    failure = current_error();
  }
  const Clock::time_point end = Clock::now();
  ticket.times.compute = end - start;

  // The longer a request took, the more quick ones it takes to trust the model with a network thread again.
  const int64_t slowness = (ticket.times.parse + ticket.times.compute) / kQuickTime;
  const int64_t quickness = quickness_.load(std::memory_order_relaxed);
  quickness_.store(slowness == 0 ? std::min(quickness + 1, 2 * kInlineQuickness)
                                 : std::min(quickness, std::max<int64_t>(quickness, 0) - slowness),
                   std::memory_order_relaxed);

  if (!failure) {
    const int64_t rows = count_rows(ticket.inference);
    metrics_->count_run(1, rows);
    learn_cost(end - start, rows);
    answer(ticket, *outputs, end);
  } else if (failure->status() == Status::deadline_exceeded && limit < ticket.deadline) {
    return false;
  } else {
    fail(ticket, *failure);
  }
  return true;
}

bool ModelQueue::run_merged(std::span<Ticket> batch) {
  const Clock::time_point start = Clock::now();
  std::vector<TensorMap> results;
  int64_t rows = 0;
  try {
    std::vector<const Inference*> parts;
    parts.reserve(batch.size());
    for (const Ticket& ticket : batch) parts.push_back(&ticket.inference);
    const Inference merged = merge(parts);
    rows = count_rows(merged);
    const JointCancel cancel(batch);
    const Clock::time_point latest = std::ranges::max_element(batch, {}, &Ticket::deadline)->deadline;
    results = split(batch[0].model->infer(merged, {.deadline = latest, .cancel = cancel.token()}), parts);
  } catch (const std::exception&) {
    return false;
  }
  const Clock::time_point end = Clock::now();
  // Or a busy model that was once preempted would never run inline again.
  if (end - start < kQuickTime) {
    const int64_t quickness = quickness_.load(std::memory_order_relaxed) + std::ssize(batch);
    quickness_.store(std::min(quickness, 2 * kInlineQuickness), std::memory_order_relaxed);
  }
  metrics_->count_run(batch.size(), rows);
  learn_cost(end - start, rows);
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i].times.compute = end - start;
    if (batch[i].is_abandoned(end)) {
      fail(batch[i], abandonment(batch[i]));
    } else {
      answer(batch[i], results[i], Clock::now());
    }
  }
  return true;
}

void ModelQueue::learn_cost(Clock::duration time, int64_t rows) {
  if (rows == 0) return;
  const float latest = std::chrono::duration<float>(time).count() / static_cast<float>(rows);
  const float before = seconds_per_row_.load(std::memory_order_relaxed);
  seconds_per_row_.store(std::max(before + (latest - before) / 4, 1e-9F), std::memory_order_relaxed);
}

void ModelQueue::answer(Ticket& ticket, const TensorMap& outputs, Clock::time_point computed) {
  try {
    if (ticket.inference.signature != nullptr) ticket.request->encode(*ticket.model, outputs);
  } catch (const std::exception&) {
    return fail(ticket, current_error());
  }
  ticket.times.encode = Clock::now() - computed;
  ticket.times.queue = computed - ticket.submitted - ticket.times.parse - ticket.times.compute;
  finish(ticket, nullptr);
}

// The metrics and the log come first, so that a client that has its reply finds it there.
void ModelQueue::finish(Ticket& ticket, const Error* failure) {
  const RequestInfo& info = ticket.request->info;
  metrics_->count_in_flight(-1);
  try {
    if (failure != nullptr) {
      metrics_->count_failure(failure->status());
    } else {
      metrics_->count_success(info, ticket.times, count_rows(ticket.inference));
    }
    if (log_requests_ || (failure != nullptr && failure->status() == Status::internal)) {
      log_request(info, ticket.model->name, ticket.model->version, Clock::now() - ticket.submitted, failure);
    }
    ticket.request->finish(failure);
  } catch (const std::exception& problem) {
    log(LogLevel::error, "A reply could not be sent", {{"id", info.id}, {"error", problem.what()}});
  }
  ticket.request.reset();
}

void log_request(const RequestInfo& info, std::string_view model, std::optional<int64_t> version, Clock::duration time,
                 const Error* failure) {
  const bool our_fault = failure != nullptr && failure->status() == Status::internal;
  log(our_fault ? LogLevel::error : LogLevel::info, failure != nullptr ? "A request failed" : "Answered a request",
      {{"id", info.id},
       {"model", model},
       {"version", version ? std::to_string(*version) : ""},
       {"api", info.api},
       {"entrypoint", info.entrypoint},
       {"status", failure != nullptr ? status_name(failure->status()) : "OK"},
       {"ms", fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(time).count())},
       {"error", failure != nullptr ? failure->what() : ""}});
}

}  // namespace inferry::serving
