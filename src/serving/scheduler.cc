#include "serving/scheduler.h"

#include <algorithm>

#include "base/machine.h"
#include "inferry/error.h"

namespace inferry::serving {

using Clock = std::chrono::steady_clock;

Scheduler::Scheduler(const SchedulerOptions& options) : options_(options) {
  // Even on one core, a second worker lets short requests pass a long one.
  for (int i = 0; i < std::max(usable_cores(), 2); ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Scheduler::submit(Task task) {
  {
    const std::lock_guard lock(mutex_);
    if (unfinished_ >= workers_.size() + options_.queue_length) {
      throw Error(Status::unavailable, "the server's queue is full").with_remedy("Try again shortly.");
    }
    queue_.push_back({std::move(task), Clock::now() + std::chrono::duration_cast<Clock::duration>(options_.timeout)});
    ++unfinished_;
  }
  queued_.notify_one();
}

void Scheduler::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    {
      const Waiting next = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      next.task({.deadline = next.deadline});
    }
    lock.lock();
    --unfinished_;
  }
}

}  // namespace inferry::serving
