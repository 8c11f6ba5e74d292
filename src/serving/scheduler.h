#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "inferry/options.h"

namespace inferry::serving {

struct SchedulerOptions {
  // The tasks that may wait for a worker.
  size_t queue_length = 256;
  // From when a task is queued until it must have finished.
  std::chrono::duration<double> timeout{60};
};

// A bounded queue that feeds one worker thread for each core.
class Scheduler {
 public:
  // A task must not throw. Its options carry its deadline, which may have passed.
  using Task = std::function<void(const RunOptions&)>;

  explicit Scheduler(const SchedulerOptions& options);

  // Throws unavailable at once if the queue is full.
  void submit(Task task);

 private:
  struct Waiting {
    Task task;
    std::chrono::steady_clock::time_point deadline;
  };

  void work(const std::stop_token& stop);

  SchedulerOptions options_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Waiting> queue_;
  size_t unfinished_ = 0;  // Waiting or running.
  // Last, so that the workers empty the queue and end before the rest is destroyed.
  std::vector<std::jthread> workers_;
};

}  // namespace inferry::serving
