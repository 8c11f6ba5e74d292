#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "inferry/error.h"
#include "serving/archive/call.h"

namespace inferry::serving {

class ModelMetrics;
struct StageTimes;

using Deadline = std::chrono::steady_clock::time_point;

// Answers one batch at a time.
class Worker {
 public:
  virtual ~Worker() = default;

  // One reply for each call. If it throws, the worker is replaced.
  virtual std::vector<Reply> answer(std::span<const Call> calls, Deadline deadline) = 0;
  // Likewise, for the health check of a worker that has one.
  virtual Reply ping(Deadline /*deadline*/) { return {}; }
  virtual bool has_ping() const { return false; }

  // Any thread may call these.
  virtual bool is_alive() const { return true; }
  virtual size_t memory_bytes() const { return 0; }
};

// `retired` fires when the worker is no longer wanted. `on_death` may be called from any thread.
using MakeWorker = std::function<std::unique_ptr<Worker>(std::stop_token retired, std::function<void()> on_death)>;

struct PoolOptions {
  static constexpr std::chrono::duration<double> kLongestTimeout = std::chrono::days(365);

  size_t queue_length = 100;
  size_t batch_size = 1;
  // How long the first call of a batch waits for others.
  std::chrono::milliseconds batch_delay{100};
  // How long a worker may take over a batch.
  std::chrono::duration<double> timeout{120};
  std::chrono::duration<double> queue_timeout = kLongestTimeout;
  // If set, the calls are counted in it.
  std::shared_ptr<ModelMetrics> metrics;
  bool log_requests = false;
};

struct Task {
  // Runs on a worker's thread, and throws to refuse the request. A task without it is a health check.
  std::function<Call()> prepare;
  // Called exactly once, from any thread.
  std::function<void(Reply)> done;
  std::stop_token cancel;
  std::string id;  // For the log.
};

struct WorkerStatus {
  int id = 0;
  std::chrono::system_clock::time_point started;
  bool ready = false;
  size_t memory_bytes = 0;
};

// A bounded queue, and workers that are replaced when they die or take too long. Any thread may call it.
class WorkerPool {
 public:
  static constexpr int kMostWorkers = 256;

  // It starts with no workers. `name` is for the log.
  WorkerPool(std::string name, const PoolOptions& options, MakeWorker make_worker);
  ~WorkerPool();

  void submit(Task task);

  // Returns at once, with no more than kMostWorkers. A worker that is retired first finishes its batch.
  void resize(int count);
  // Waits until the retired workers have gone and the others have started. Returns why one could not, if so.
  std::optional<Error> settle(Deadline give_up = Deadline::max());

  std::vector<WorkerStatus> workers() const;
  bool has_ping() const;

 private:
  struct Waiting {
    Task task;
    Deadline arrived;
  };

  struct Slot {
    int id = 0;
    std::chrono::system_clock::time_point started;
    const Worker* worker = nullptr;  // While it is ready.
    std::optional<Error> failure;    // Of the last attempt to start one.
    bool finished = false;
    std::jthread thread;
  };

  void supervise(Slot& slot, const std::stop_token& retired);
  // Returns whether it ended over a batch.
  bool serve(Worker& worker, const std::stop_token& retired);
  std::vector<Waiting> take_batch(const Worker& worker, const std::stop_token& retired);
  bool answer(Worker& worker, std::vector<Waiting> batch);
  void finish(const Waiting& waiting, Reply reply, const StageTimes& times) const;
  // These two need the lock.
  bool can_serve() const;
  void refuse_queue_if_hopeless(std::unique_lock<std::mutex> lock);
  Reply unavailable() const;

  std::string name_;
  PoolOptions options_;
  MakeWorker make_worker_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Waiting> queue_;
  std::list<Slot> slots_;
  std::list<Slot> retired_;
};

}  // namespace inferry::serving
