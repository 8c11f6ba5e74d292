#pragma once

#include <functional>
#include <map>

#include "backends/gpu/accelerator.h"
#include "backends/gpu/kernel.h"
#include "graph/graph.h"

namespace inferry::gpu {

// What the device does for one set of input shapes. It holds none of the device's memory, and is immutable once
// written.
struct Script {
  // Where a buffer lies at the first turn. All in bytes.
  struct Place {
    Space space = Space::weights;
    const Memory* memory = nullptr;
    int64_t offset = 0;
    int64_t turn_stride = 0;

    static Place of(const Array& array);
  };
  struct Step {
    std::shared_ptr<const Routine> routine;
    std::vector<Place> buffers;
    std::vector<int32_t> words;
    int64_t groups = 0;
    bool counts_turns = false;
    // For profiles.
    const Node* node = nullptr;
    std::string name;
    std::string shape;
  };
  struct Stretch {
    std::vector<Step> steps;
    int64_t turns = 1;
  };
  // Throws the error for what a kernel found at some position of its input.
  using Complaint = std::function<void(int64_t position, int64_t value)>;

  std::vector<Stretch> stretches;
  std::vector<std::byte> constants;
  size_t transfer_bytes = 0;
  size_t work_bytes = 0;
  // Three int64s, zero at the start. The first kernel that finds a fault leaves its complaint's number, from 1, and
  // the complaint's arguments.
  size_t fault_offset = 0;
  std::vector<Complaint> complaints;

  size_t staging_bytes() const { return constants.size() + transfer_bytes; }
  size_t arena_bytes() const { return staging_bytes() + work_bytes; }
  // Roughly what the Script itself takes.
  size_t bytes() const;

  Address locate(const Place& place, const Memory& arena, int64_t turn = 0) const;
  Command command(const Step& step, const Memory& arena, int64_t turn) const;
};

// Adds steps to a Script, and plans its memory as it goes.
class ScriptWriter {
 public:
  ScriptWriter(Script& script, Accelerator& accelerator, size_t memory_budget)
      : script_(script), accelerator_(accelerator), memory_budget_(memory_budget) {}

  int group_size() const { return accelerator_.driver().group_size(); }
  // The node that the next steps are for.
  const Node* node() const { return node_; }
  void set_node(const Node* node) { node_ = node; }

  Array allocate(ElementType type, const Shape& shape);
  Array constant(const Tensor& tensor);
  // First the inputs, then one call of start_outputs(), then the outputs.
  Array transfer(ElementType type, const Shape& shape);
  void start_outputs();

  // Gives the kernel the buffer `fault` and the word `complaint`.
  void allow_fault(Kernel& kernel, Script::Complaint complaint);
  // The kernel's first buffer is its output.
  void launch_groups(const Kernel& kernel, int64_t groups);
  // One thread for each `i` below `count`.
  void launch_each(Kernel kernel, int64_t count);

  // Null if the driver's libraries cannot do it.
  std::shared_ptr<const Routine> find_routine(Task task);
  // `buffers` go by Task::Buffer, up to the workspace.
  void call(std::shared_ptr<const Routine> routine, std::vector<std::optional<Array>> buffers, std::string name);

  // The steps that `body` writes are done `turns` times. The caller keeps all that they read of earlier steps.
  void repeat(int64_t turns, FunctionRef<void()> body);

 private:
  struct Taken {
    size_t offset;
    size_t end;
    std::weak_ptr<const Storage> user;
  };

  void add(Script::Step step);

  Script& script_;
  Accelerator& accelerator_;
  size_t memory_budget_;
  const Node* node_ = nullptr;
  std::vector<Taken> taken_;  // By offset.
  std::multimap<const void*, std::pair<Tensor, Array>> constants_;
  Array fault_;
};

}  // namespace inferry::gpu
