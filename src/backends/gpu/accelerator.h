#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>

#include "backends/gpu/driver.h"
#include "base/function_ref.h"
#include "base/lru_cache.h"

namespace inferry::gpu {

// Throws in a child of `fork`, where no driver works that the process `owner` had started.
void require_process(pid_t owner);

// An open device, with what all the models on it share. Thread-safe.
class Accelerator {
 public:
  Accelerator(std::unique_ptr<Driver> driver, uint64_t memory_bytes);

  Driver& driver() const { return *driver_; }
  size_t memory_bytes() const { return memory_bytes_; }

  // These are made on first use. `source` is a kernel without the definitions that all share.
  std::shared_ptr<const Routine> kernel(const std::string& source);
  std::shared_ptr<const Routine> routine(const Task& task);

  // Lends a queue that nobody else is using, and waits for it, even if `work` throws.
  void with_queue(FunctionRef<void(Queue&)> work);

  // Device memory that no run is using, of any model. It is given up when the device has no more.
  LruCache<void>& idle() { return idle_; }

 private:
  using Slot = std::shared_ptr<const Routine>;
  Slot cached(const std::string& key, FunctionRef<std::unique_ptr<Routine>()> make);

  std::unique_ptr<Driver> driver_;
  size_t memory_bytes_;
  pid_t process_;
  std::mutex making_;
  LruCache<const Slot> routines_;
  LruCache<Queue> queues_;
  LruCache<void> idle_;
};

// One model's share of a device's memory.
class MemoryAccount {
 public:
  MemoryAccount(Accelerator& accelerator, size_t budget);
  ~MemoryAccount();
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;

  // Starts the keys of what this model keeps in Accelerator::idle().
  const std::string& id() const { return id_; }
  size_t budget() const { return budget_; }

  // Throws resource_exhausted if the budget or the device has no room, even without idle memory.
  std::shared_ptr<Memory> allocate(size_t bytes);
  // The same for the length of a run, after which the memory is kept for the next.
  std::shared_ptr<Memory> borrow(size_t bytes);

 private:
  bool reserve(size_t bytes);
  void free_idle();

  Accelerator& accelerator_;
  std::string id_;
  size_t budget_;
  std::shared_ptr<std::atomic<size_t>> used_ = std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace inferry::gpu
