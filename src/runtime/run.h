#pragma once

#include <thread>

#include "base/denormals.h"
#include "base/thread_pool.h"
#include "inferry/options.h"

namespace inferry {

// One call of a Program, from the calling thread's side.
class Run {
 public:
  Run(const RunOptions& options, int default_threads);

  int threads() const { return threads_; }
  void parallel_for(int64_t count, FunctionRef<void(int64_t, int)> task) const { pool_.run(count, threads_, task); }
  // Throws if the run has been cancelled or is past its deadline, or if its poll does.
  void check() const;
  std::vector<StepTime>* profile() const { return options_.profile; }

 private:
  const RunOptions& options_;
  int threads_;
  std::thread::id caller_ = std::this_thread::get_id();
  mutable std::chrono::nanoseconds next_poll_{};
  ThreadPool& pool_ = ThreadPool::instance();
  ThreadPool::Occupant occupant_{pool_};
  FlushDenormals flush_;
};

}  // namespace inferry
