#pragma once

#include <list>

#include "backends/gpu/script.h"
#include "inferry/error.h"
#include "runtime/arena.h"
#include "runtime/run.h"

namespace inferry::gpu {

// What one run of a block borrows: an arena on the device, staging memory on the host that mirrors the start of it,
// and recordings of the Scripts that have run in that arena.
class Workbench {
 public:
  Workbench(Driver& driver, MemoryAccount& memory);

  // The rest is about this Script.
  void prepare(std::shared_ptr<const Script> script);
  // Where a place in the transfer space is on the host.
  std::byte* staged(const Script::Place& place) const;
  Address locate(const Script::Place& place) const { return script_->locate(place, arena()); }

  // Queues the staged inputs' copy, the Script and the outputs' copy. Throws if the run is cancelled meanwhile.
  void run(Queue& queue, const Run& run, std::vector<StepTime>* profile);
  // What a kernel has found, once the queue has finished.
  std::optional<Error> fault() const;

  size_t bytes() const { return arena_.capacity() + staging_.capacity(); }

 private:
  struct Replay {
    std::shared_ptr<const Script> script;
    bool was_tried = false;
    std::vector<std::unique_ptr<Recording>> recordings;  // All of its batches, or none.
  };

  const Memory& arena() const { return *static_cast<const Memory*>(arena_.block().get()); }
  std::byte* fault_words() const { return staged({.offset = static_cast<int64_t>(script_->fault_offset)}); }
  void for_each_batch(FunctionRef<void(std::span<const Command>)> visit) const;
  const Replay& replay_for(Queue& queue);
  void run_timed(Queue& queue, const Run& run, std::vector<StepTime>& profile) const;

  Arena arena_;
  Arena staging_;
  std::weak_ptr<void> bound_arena_;  // What `replays_` and `uploaded_` are about.
  std::shared_ptr<const Script> script_;
  std::shared_ptr<const Script> uploaded_;  // Whose constants are in the arena.
  std::list<Replay> replays_;               // The most recent first.
};

}  // namespace inferry::gpu
