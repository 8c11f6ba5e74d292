#include "backends/gpu/script.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry::gpu {
namespace {

// What NVIDIA's libraries want of a workspace.
constexpr size_t kDeviceAlignment = 256;
constexpr size_t kMostWorkspaceBytes = size_t{256} << 20;

// Where an array ends that starts at `offset`.
size_t end_of(const Array& array, size_t offset) {
  const uint64_t bytes = static_cast<uint64_t>(array.shape.count()) * size_of(array.type);
  const uint64_t end = offset + round_up<uint64_t>(bytes, kDeviceAlignment);
  if (end > SIZE_MAX / 4) throw over_limit("{} MiB of GPU memory are more than can be addressed", end >> 20);
  return static_cast<size_t>(end);
}

}  // namespace

Script::Place Script::Place::of(const Array& array) {
  const auto size = static_cast<int64_t>(size_of(array.type));
  const Storage& storage = *array.storage;
  return {storage.space, storage.memory.get(), static_cast<int64_t>(storage.offset) + array.offset * size,
          array.turn_stride * size};
}

size_t Script::bytes() const {
  constexpr size_t kBytesPerStep = 512;
  size_t total = sizeof(Script) + constants.capacity();
  for (const Stretch& stretch : stretches) total += stretch.steps.size() * kBytesPerStep;
  return total;
}

Address Script::locate(const Place& place, const Memory& arena, int64_t turn) const {
  const auto offset = static_cast<size_t>(place.offset + turn * place.turn_stride);
  switch (place.space) {
    case Space::constants: return {&arena, offset};
    case Space::transfer: return {&arena, constants.size() + offset};
    case Space::work: return {&arena, staging_bytes() + offset};
    case Space::weights: break;
  }
  return {place.memory, offset};
}

Command Script::command(const Step& step, const Memory& arena, int64_t turn) const {
  Command result{step.routine.get(), {}, step.words, step.groups};
  result.buffers.reserve(step.buffers.size());
  for (const Place& place : step.buffers) result.buffers.push_back(locate(place, arena, turn));
  if (step.counts_turns) result.words.push_back(static_cast<int32_t>(turn));
  return result;
}

// The lowest gap that fits. Steps run in the order that they are written, so what no Array refers to is free.
Array ScriptWriter::allocate(ElementType type, const Shape& shape) {
  Array array = Array::dense(nullptr, type, shape);
  std::erase_if(taken_, [](const Taken& block) { return block.user.expired(); });
  size_t offset = 0;
  auto next = taken_.begin();
  for (; next != taken_.end() && next->offset < end_of(array, offset); ++next) offset = next->end;
  array.storage = std::make_shared<const Storage>(Storage{Space::work, offset});
  taken_.insert(next, {offset, end_of(array, offset), array.storage});
  script_.work_bytes = std::max(script_.work_bytes, end_of(array, offset));
  return array;
}

Array ScriptWriter::constant(const Tensor& tensor) {
  for (auto [next, last] = constants_.equal_range(tensor.raw()); next != last; ++next) {
    const auto& [known, array] = next->second;
    if (known.type() == tensor.type() && known.size() == tensor.size()) return array.reshape(tensor.shape());
  }
  const size_t offset = script_.constants.size();
  Array array =
      Array::dense(std::make_shared<const Storage>(Storage{Space::constants, offset}), tensor.type(), tensor.shape());
  script_.constants.resize(end_of(array, offset));
  if (tensor.size() > 0) std::memcpy(&script_.constants[offset], tensor.raw(), tensor.byte_size());
  constants_.emplace(tensor.raw(), std::pair(tensor, array));
  return array;
}

Array ScriptWriter::transfer(ElementType type, const Shape& shape) {
  const size_t offset = script_.transfer_bytes;
  Array array = Array::dense(std::make_shared<const Storage>(Storage{Space::transfer, offset}), type, shape);
  script_.transfer_bytes = end_of(array, offset);
  return array;
}

void ScriptWriter::start_outputs() {
  script_.fault_offset = script_.transfer_bytes;
  fault_ = transfer(ElementType::i64, {3});
}

void ScriptWriter::allow_fault(Kernel& kernel, Script::Complaint complaint) {
  script_.complaints.emplace_back([complaint = std::move(complaint), node = node_](int64_t position, int64_t value) {
    try {
      complaint(position, value);
    } catch (const Error& error) {
      throw error.about(to_string(node->origin));
    }
  });
  kernel.buffers.emplace_back("fault", fault_);
  kernel.words.emplace_back("complaint", std::ssize(script_.complaints));
}

void ScriptWriter::add(Script::Step step) {
  step.node = node_;
  if (script_.stretches.empty()) script_.stretches.emplace_back();
  script_.stretches.back().steps.push_back(std::move(step));
}

void ScriptWriter::launch_groups(const Kernel& kernel, int64_t groups) {
  if (groups == 0) return;
  Script::Step step{.routine = accelerator_.kernel(kernel.source()),
                    .groups = groups,
                    .counts_turns = kernel.counts_turns,
                    .name = kernel.name,
                    .shape = to_string(kernel.buffers.front().second.shape)};
  for (const auto& [name, array] : kernel.buffers) step.buffers.push_back(Script::Place::of(array));
  for (const auto& [name, value] : kernel.words) {
    if (!std::in_range<int32_t>(value))
      throw over_limit("a size of {} is more than a GPU's kernels can count", value)
          .with_remedy("Use a smaller input.");
    step.words.push_back(static_cast<int32_t>(value));
  }
  add(std::move(step));
}

void ScriptWriter::launch_each(Kernel kernel, int64_t count) {
  kernel.body = "\n  const int i = THREAD;\n  if (i >= thread_count) return;" + kernel.body;
  kernel.words.emplace_back("thread_count", count);
  launch_groups(kernel, ceil_div<int64_t>(count, group_size()));
}

std::shared_ptr<const Routine> ScriptWriter::find_routine(Task task) {
  task.terms.workspace_limit = static_cast<int64_t>(std::min(memory_budget_ / 8, kMostWorkspaceBytes));
  return accelerator_.routine(task);
}

void ScriptWriter::call(std::shared_ptr<const Routine> routine, std::vector<std::optional<Array>> buffers,
                        std::string name) {
  buffers.resize(Task::kBufferCount);
  if (const size_t bytes = routine->workspace_bytes(); bytes > 0)
    buffers[Task::kWorkspace] = allocate(ElementType::u8, {static_cast<int64_t>(bytes)});
  Script::Step step{
      .routine = std::move(routine), .name = std::move(name), .shape = to_string(buffers[Task::kOutput]->shape)};
  for (const std::optional<Array>& array : buffers)
    step.buffers.push_back(array ? Script::Place::of(*array) : Script::Place());
  add(std::move(step));
}

void ScriptWriter::repeat(int64_t turns, FunctionRef<void()> body) {
  if (turns == 0) return;
  script_.stretches.push_back({.turns = turns});
  body();
  script_.stretches.emplace_back();
}

}  // namespace inferry::gpu
