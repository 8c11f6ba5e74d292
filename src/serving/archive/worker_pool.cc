#include "serving/archive/worker_pool.h"

#include <atomic>

#include "base/errors.h"
#include "serving/log.h"
#include "serving/model_queue.h"

namespace inferry::serving {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstPause = 1s;
constexpr auto kLongestPause = 30s;

// MXNet Model Server named its workers after ports, from this one.
std::atomic<int> next_worker_id = 9000;

Reply timed_out(std::string reason) { return {Reply::Outcome::timed_out, 504, std::move(reason)}; }

std::optional<Error> failure_in(const Reply& reply) {
  if (reply.outcome == Reply::Outcome::answered && reply.status < 400) return std::nullopt;
  if (reply.outcome == Reply::Outcome::timed_out) return Error(Status::deadline_exceeded, reply.body);
  if (reply.outcome == Reply::Outcome::unavailable) return Error(Status::unavailable, reply.body);
  return Error(
      reply.outcome != Reply::Outcome::failed && reply.status < 500 ? Status::invalid_argument : Status::internal,
      reply.body);
}

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): a move would save one count of a reference, once.
WorkerPool::WorkerPool(std::string name, const PoolOptions& options, MakeWorker make_worker)
    : name_(std::move(name)), options_(options), make_worker_(std::move(make_worker)) {}

WorkerPool::~WorkerPool() {
  resize(0);
  settle();
}

void WorkerPool::submit(Task task) {
  if (options_.metrics && task.prepare) options_.metrics->count_in_flight(1);
  std::unique_lock lock(mutex_);
  if (queue_.size() >= options_.queue_length || !can_serve()) {
    lock.unlock();
    finish({std::move(task), Clock::now()}, unavailable(), {});
    return;
  }
  queue_.push_back({std::move(task), Clock::now()});
  changed_.notify_all();
}

void WorkerPool::resize(int count) {
  count = std::clamp(count, 0, kMostWorkers);
  std::unique_lock lock(mutex_);
  retired_.remove_if([](const Slot& slot) { return slot.finished; });
  while (std::ssize(slots_) > count) {
    slots_.back().thread.request_stop();
    retired_.splice(retired_.end(), slots_, std::prev(slots_.end()));
  }
  while (std::ssize(slots_) < count) {
    std::list<Slot> added(1);
    Slot& slot = added.front();
    slot.id = next_worker_id++;
    slot.started = std::chrono::system_clock::now();
    slot.thread = std::jthread([this, &slot](const std::stop_token& retired) { supervise(slot, retired); });
    slots_.splice(slots_.end(), added);
  }
  refuse_queue_if_hopeless(std::move(lock));
}

std::optional<Error> WorkerPool::settle(Deadline give_up) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, give_up, [&] {
    return std::ranges::all_of(retired_, &Slot::finished) &&
           std::ranges::all_of(slots_, [](const Slot& slot) { return slot.worker != nullptr || slot.failure; });
  });
  retired_.remove_if([](const Slot& slot) { return slot.finished; });
  const auto failed = std::ranges::find_if(slots_, [](const Slot& slot) { return slot.failure.has_value(); });
  return failed == slots_.end() ? std::nullopt : failed->failure;
}

std::vector<WorkerStatus> WorkerPool::workers() const {
  const std::lock_guard lock(mutex_);
  std::vector<WorkerStatus> statuses;
  for (const Slot& slot : slots_) {
    const bool ready = slot.worker != nullptr;
    statuses.push_back({slot.id, slot.started, ready, ready ? slot.worker->memory_bytes() : 0});
  }
  return statuses;
}

bool WorkerPool::has_ping() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.worker && slot.worker->has_ping(); });
}

void WorkerPool::supervise(Slot& slot, const std::stop_token& retired) {
  const auto wake = [this] {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  };
  const auto report = [&](const Worker* worker, std::optional<Error> failure) {
    std::unique_lock lock(mutex_);
    slot.worker = worker;
    slot.failure = std::move(failure);
    slot.started = std::chrono::system_clock::now();
    changed_.notify_all();
    refuse_queue_if_hopeless(std::move(lock));
  };
  for (auto pause = kFirstPause; !retired.stop_requested();) {
    const auto started = Clock::now();
    std::unique_ptr<Worker> worker;
    try {
      worker = make_worker_(retired, wake);
    } catch (const std::exception&) {
      const Error error = current_error();
      if (!retired.stop_requested()) log(LogLevel::error, error.what(), {{"model", name_}});
      report(nullptr, error);
    }
    if (worker) {
      report(worker.get(), std::nullopt);
      const bool ended_over_a_batch = serve(*worker, retired);
      report(nullptr, std::nullopt);
      worker.reset();
      if (!retired.stop_requested()) log(LogLevel::warning, "Replacing a worker", {{"model", name_}});
      pause = kFirstPause;
      // Only a worker that dies by itself, and soon, could be restarted without end.
      if (ended_over_a_batch || Clock::now() - started > pause) continue;
    }
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, retired, pause, [] { return false; });
    pause = std::min(2 * pause, kLongestPause);
  }
  const std::lock_guard lock(mutex_);
  slot.finished = true;
  changed_.notify_all();
}

bool WorkerPool::serve(Worker& worker, const std::stop_token& retired) {
  while (worker.is_alive() && !retired.stop_requested()) {
    if (!answer(worker, take_batch(worker, retired))) return true;
  }
  return false;
}

std::vector<WorkerPool::Waiting> WorkerPool::take_batch(const Worker& worker, const std::stop_token& retired) {
  std::unique_lock lock(mutex_);
  const auto can_take = [&] { return !queue_.empty() && worker.is_alive() && !retired.stop_requested(); };
  changed_.wait(lock, retired, [&] { return !queue_.empty() || !worker.is_alive(); });
  // The calls stay in the queue while a batch fills, so that idle workers do not share them out.
  while (can_take() && queue_.size() < std::min(options_.batch_size, options_.queue_length)) {
    const Deadline due = queue_.front().arrived + options_.batch_delay;
    if (Clock::now() >= due) break;
    const size_t waiting = queue_.size();
    changed_.wait_until(lock, retired, due, [&] { return queue_.size() != waiting || !worker.is_alive(); });
  }
  std::vector<Waiting> batch;
  for (; can_take() && batch.size() < options_.batch_size; queue_.pop_front()) {
    batch.push_back(std::move(queue_.front()));
  }
  return batch;
}

bool WorkerPool::answer(Worker& worker, std::vector<Waiting> batch) {
  const auto timeout = std::chrono::duration_cast<Clock::duration>(options_.timeout);
  std::vector<std::optional<Reply>> replies(batch.size());
  std::vector<Call> calls;
  const Clock::time_point taken = Clock::now();
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto& [task, arrived] = batch[i];
    try {
      if (task.cancel.stop_requested() || Clock::now() - arrived > options_.queue_timeout) {
        replies[i] = timed_out("The request timed out in the queue.");
      } else if (task.prepare) {
        calls.push_back(task.prepare());
      }
    } catch (const std::exception&) {
      replies[i] = {Reply::Outcome::refused, 400, current_error().what()};
    }
  }

  std::optional<Reply> failure;
  const Clock::time_point prepared = Clock::now();
  try {
    const Deadline deadline = prepared + timeout;
    std::vector<Reply> answers = calls.empty() ? std::vector<Reply>() : worker.answer(calls, deadline);
    for (size_t i = 0, next = 0; i < batch.size(); ++i) {
      if (!replies[i]) replies[i] = batch[i].task.prepare ? std::move(answers.at(next++)) : worker.ping(deadline);
    }
  } catch (const std::exception&) {
    const Error error = current_error();
    log(LogLevel::error, error.what(), {{"model", name_}});
    failure = error.status() == Status::deadline_exceeded ? timed_out("The worker did not answer in time.")
                                                          : Reply{Reply::Outcome::failed, 500, "Worker died."};
  }
  StageTimes times{.parse = prepared - taken, .compute = Clock::now() - prepared};
  if (options_.metrics && !calls.empty()) options_.metrics->count_run(calls.size(), std::ssize(calls));
  for (size_t i = 0; i < batch.size(); ++i) {
    times.queue = taken - batch[i].arrived;
    finish(batch[i], replies[i] ? std::move(*replies[i]) : Reply(*failure), times);
  }
  return !failure;
}

void WorkerPool::finish(const Waiting& waiting, Reply reply, const StageTimes& times) const {
  if (options_.metrics && waiting.task.prepare) {
    const RequestInfo info{.id = waiting.task.id, .api = "predictions", .entrypoint = "REST"};
    const std::optional<Error> failure = failure_in(reply);
    options_.metrics->count_in_flight(-1);
    failure ? options_.metrics->count_failure(failure->status()) : options_.metrics->count_success(info, times, 1);
    if (options_.log_requests) {
      log_request(info, name_, std::nullopt, Clock::now() - waiting.arrived, failure ? &*failure : nullptr);
    }
  }
  waiting.task.done(std::move(reply));
}

bool WorkerPool::can_serve() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return !slot.failure; });
}

void WorkerPool::refuse_queue_if_hopeless(std::unique_lock<std::mutex> lock) {
  if (can_serve()) return;
  const std::deque<Waiting> refused = std::exchange(queue_, {});
  lock.unlock();
  for (const Waiting& waiting : refused) finish(waiting, unavailable(), {});
}

Reply WorkerPool::unavailable() const {
  return {
      Reply::Outcome::unavailable, 503,
      fmt::format("No worker is available to serve request for model: {}. Consider increasing job queue size.", name_)};
}

}  // namespace inferry::serving
