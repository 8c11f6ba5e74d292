#include "backends/gpu/accelerator.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/gpu/kernel.h"
#include "base/errors.h"

namespace inferry::gpu {
namespace {

// The caches below count entries, not bytes.
constexpr size_t kMostRoutines = 4096;
constexpr size_t kMostIdleQueues = 64;

template <class T>
void append_bytes(std::string& key, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

void save_if_asked(const std::string& source) {
  const char* const folder = std::getenv("INFERRY_GPU_SOURCES");
  if (folder == nullptr) return;
  std::ofstream(std::filesystem::path(folder) / fmt::format("{:016x}.cl", std::hash<std::string>()(source))) << source;
}

double mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

void require_process(pid_t owner) {
  if (getpid() == owner) return;
  throw Error(Status::failed_precondition, "a GPU cannot be used after a fork of the process that first looked for it")
      .with_remedy("Start workers afresh, as multiprocessing's 'spawn' does, or look for devices only in the workers.");
}

Accelerator::Accelerator(std::unique_ptr<Driver> driver, uint64_t memory_bytes)
    : driver_(std::move(driver)),
      memory_bytes_(static_cast<size_t>(std::min<uint64_t>(memory_bytes, SIZE_MAX))),
      process_(getpid()),
      routines_(kMostRoutines),
      queues_(kMostIdleQueues),
      idle_(memory_bytes_ / 2) {}

// One at a time, so that requests which come together compile once, and no two timings disturb each other.
Accelerator::Slot Accelerator::cached(const std::string& key, FunctionRef<std::unique_ptr<Routine>()> make) {
  if (const auto known = routines_.find(key)) return *known;
  require_process(process_);
  const std::scoped_lock lock(making_);
  if (const auto known = routines_.find(key)) return *known;
  Slot made = make();
  routines_.insert(key, std::make_shared<const Slot>(made), 1);
  return made;
}

std::shared_ptr<const Routine> Accelerator::kernel(const std::string& source) {
  return cached(source, [&] {
    const std::string whole = std::string(shared_definitions()) + source;
    save_if_asked(whole);
    return driver_->compile(whole);
  });
}

std::shared_ptr<const Routine> Accelerator::routine(const Task& task) {
  std::string key(1, static_cast<char>(task.work.index()));
  std::visit([&](const auto& work) { append_bytes(key, work); }, task.work);
  append_bytes(key, task.terms);
  return cached(key, [&] { return driver_->prepare(task); });
}

void Accelerator::with_queue(FunctionRef<void(Queue&)> work) {
  require_process(process_);
  std::shared_ptr<Queue> queue = queues_.take("");
  if (!queue) queue = driver_->make_queue();
  try {
    work(*queue);
  } catch (...) {
    queue->finish();
    throw;
  }
  queue->finish();
  queues_.insert("", std::move(queue), 1);
}

MemoryAccount::MemoryAccount(Accelerator& accelerator, size_t budget) : accelerator_(accelerator), budget_(budget) {
  static std::atomic<uint64_t> count{0};
  id_ = fmt::format("{}/", ++count);
}

MemoryAccount::~MemoryAccount() { free_idle(); }

void MemoryAccount::free_idle() {
  accelerator_.idle().erase_if([this](std::string_view key) { return key.starts_with(id_); });
}

bool MemoryAccount::reserve(size_t bytes) {
  size_t used = *used_;
  do {
    if (bytes > budget_ - used) return false;
  } while (!used_->compare_exchange_weak(used, used + bytes));
  return true;
}

std::shared_ptr<Memory> MemoryAccount::allocate(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  if (!reserve(bytes)) {
    free_idle();
    if (!reserve(bytes)) {
      throw over_limit("{:.1f} MiB of GPU memory are needed, but the model holds {:.1f} of the {:.1f} that it may",
                       mebibytes(bytes), mebibytes(*used_), mebibytes(budget_))
          .with_remedy("Use a smaller input or batch, or raise the model's device memory budget.");
    }
  }
  struct Grant {
    std::shared_ptr<std::atomic<size_t>> used;
    size_t bytes = 0;
    std::unique_ptr<Memory> memory;
    ~Grant() { *used -= bytes; }
  };
  const auto grant = std::make_shared<Grant>();
  grant->used = used_;
  grant->bytes = bytes;
  for (bool has_freed = false; !grant->memory; has_freed = true) {
    try {
      grant->memory = accelerator_.driver().allocate(bytes);
    } catch (const Error& error) {
      if (error.status() != Status::resource_exhausted) throw;
      if (has_freed) {
        throw over_limit("the GPU cannot give another {:.1f} MiB ({})", mebibytes(bytes), error.cause())
            .with_remedy("Use a smaller input or batch, or put fewer models on the device.");
      }
      accelerator_.idle().erase_if([](std::string_view /*key*/) { return true; });
    }
  }
  return {grant, grant->memory.get()};
}

std::shared_ptr<Memory> MemoryAccount::borrow(size_t bytes) {
  // Few sizes, so that inputs of many shapes find memory to reuse.
  bytes = bytes > SIZE_MAX / 2 ? bytes : std::bit_ceil(bytes);
  std::string key = fmt::format("{}{} bytes", id_, bytes);
  std::shared_ptr<Memory> memory = std::static_pointer_cast<Memory>(accelerator_.idle().take(key));
  if (!memory) memory = allocate(bytes);
  return {memory.get(), [&idle = accelerator_.idle(), key = std::move(key), memory, bytes](Memory* /*borrowed*/) {
            idle.insert(key, memory, bytes);
          }};
}

}  // namespace inferry::gpu
