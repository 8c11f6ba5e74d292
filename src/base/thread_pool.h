#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/function_ref.h"

namespace inferry {

// The process's one pool. A caller works on its own tasks and recruits whichever workers are idle, so a lone run
// uses every core, runs under load go side by side, and nothing ever waits for a worker to become free.
class ThreadPool {
 public:
  // Made on first use, and made again in a forked child, which inherits no threads.
  static ThreadPool& instance();

  // Marks the calling thread as occupying a core, so that other callers leave that core alone.
  class Occupant {
   public:
    explicit Occupant(ThreadPool& pool) : pool_(pool) { ++pool_.occupants_; }
    ~Occupant() { --pool_.occupants_; }
    Occupant(const Occupant&) = delete;
    Occupant& operator=(const Occupant&) = delete;

   private:
    ThreadPool& pool_;
  };

  // Calls task(index, worker) for each index below `count`, on at most `threads` threads; the caller is worker 0.
  // Each worker starts on its own stretch of the indices, so equal loops find their data in the same core's cache.
  // Rethrows the first exception. Tasks must not call this again.
  void run(int64_t count, int threads, FunctionRef<void(int64_t, int)> task);

 private:
  struct Job;
  struct Worker;

  ThreadPool();
  ~ThreadPool();

  std::vector<std::unique_ptr<Worker>> workers_;
  std::atomic<int> occupants_{0};
};

}  // namespace inferry
