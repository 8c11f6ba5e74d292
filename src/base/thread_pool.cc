#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <thread>

#include "base/denormals.h"
#include "base/machine.h"
#include "base/memory.h"

namespace inferry {
namespace {

constexpr std::chrono::microseconds kSpinTime{100};

// Returns whether `done` came true within the spin time.
template <class Done>
bool spin_until(Done done) {
  const auto limit = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 128; ++i) {
      if (done()) return true;
#if defined(__SSE__)
      _mm_pause();
#endif
    }
    // The thread that is waited for may be queued on this very core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < limit);
  return false;
}

struct alignas(kAlignment) Stretch {
  std::atomic<int64_t> next;
  int64_t end;
};

std::atomic<ThreadPool*> current_pool{nullptr};

}  // namespace

struct ThreadPool::Job {
  FunctionRef<void(int64_t, int)> task;
  std::span<Stretch> stretches;
  std::atomic<int> outstanding{0};  // Offers made, and neither withdrawn nor worked to the end.
  std::atomic<bool> failed{false};
  std::exception_ptr failure;

  void work(int worker) noexcept {
    try {
      for (size_t turn = 0; turn < stretches.size(); ++turn) {
        Stretch& stretch = stretches[(worker + turn) % stretches.size()];
        for (int64_t index = 0; (index = stretch.next.fetch_add(1, std::memory_order_relaxed)) < stretch.end;) {
          task(index, worker);
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
};

struct alignas(kAlignment) ThreadPool::Worker {
  // Null while idle, the Job while one is on offer, and the Worker itself while it is being recruited or is at work.
  std::atomic<void*> state{nullptr};
  int member = 0;  // Its number in the job.
  std::atomic<bool> asleep{false};
  std::mutex mutex;
  std::condition_variable wake;

  bool offer(Job& job, int number) {
    void* idle = nullptr;
    if (!state.compare_exchange_strong(idle, this)) return false;
    member = number;
    state = &job;
    if (asleep) {
      const std::scoped_lock lock(mutex);
      wake.notify_one();
    }
    return true;
  }

  bool withdraw(Job& job) {
    void* offered = &job;
    return state.load() == offered && state.compare_exchange_strong(offered, nullptr);
  }

  [[noreturn]] void serve() {
    const FlushDenormals flush;
    const auto has_offer = [this] { return state.load() != nullptr; };
    while (true) {
      if (!spin_until(has_offer)) {
        std::unique_lock lock(mutex);
        asleep = true;
        // One wake-up is enough even if that offer is withdrawn meanwhile: the next is likely to follow at once.
        if (!has_offer()) wake.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
        asleep = false;
      }
      void* offered = state.load();
      if (offered == nullptr || offered == this || !state.compare_exchange_strong(offered, this)) continue;
      Job& job = *static_cast<Job*>(offered);
      job.work(member);
      state = nullptr;
      --job.outstanding;
    }
  }
};

ThreadPool::ThreadPool() : workers_(usable_cores() - 1) { std::ranges::generate(workers_, std::make_unique<Worker>); }

ThreadPool::~ThreadPool() = default;

// The pool is never destroyed, so that exit does not have to wait for it.
ThreadPool& ThreadPool::instance() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
  ThreadPool* pool = current_pool;
  if (pool != nullptr) return *pool;
  auto* fresh = new ThreadPool;
  if (!current_pool.compare_exchange_strong(pool, fresh)) {
    delete fresh;
    return *pool;
  }
  for (const auto& worker : fresh->workers_) std::thread(&Worker::serve, worker.get()).detach();
  return *fresh;
}

void ThreadPool::run(int64_t count, int threads, FunctionRef<void(int64_t, int)> task) {
  const int free_cores = static_cast<int>(workers_.size()) + 1 - std::max(occupants_.load() - 1, 0);
  const auto team = static_cast<int>(std::min<int64_t>({count, threads, free_cores}));
  if (team <= 1) {
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }

  thread_local std::vector<Stretch> stretches(usable_cores());
  for (int member = 0; member < team; ++member) {
    stretches[member].next.store(count * member / team, std::memory_order_relaxed);
    stretches[member].end = count * (member + 1) / team;
  }
  Job job{task, std::span(stretches).first(team)};
  int recruits = 0;
  size_t asked = 0;
  while (asked < workers_.size() && recruits < team - 1)
    recruits += workers_[asked++]->offer(job, recruits + 1) ? 1 : 0;
  job.outstanding += recruits;
  job.work(0);

  for (size_t i = 0; i < asked; ++i) job.outstanding -= workers_[i]->withdraw(job) ? 1 : 0;
  while (job.outstanding != 0) spin_until([&] { return job.outstanding == 0; });
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace inferry
