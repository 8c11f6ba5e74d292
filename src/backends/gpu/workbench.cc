#include "backends/gpu/workbench.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace inferry::gpu {
namespace {

// The host waits for the device after so many commands, and looks at the deadline.
constexpr size_t kCommandsPerBatch = 2048;
constexpr int64_t kMostRecordedCommands = 16384;
constexpr size_t kMostReplays = 64;

using FaultWords = std::array<int64_t, 3>;

int64_t command_count(const Script& script) {
  int64_t count = 0;
  for (const Script::Stretch& stretch : script.stretches) count += stretch.turns * std::ssize(stretch.steps);
  return count;
}

}  // namespace

Workbench::Workbench(Driver& driver, MemoryAccount& memory)
    : arena_([&memory](size_t bytes) { return memory.allocate(bytes); }),
      staging_([&driver](size_t bytes) { return driver.allocate_staging(bytes); }) {}

void Workbench::prepare(std::shared_ptr<const Script> script) {
  script_ = std::move(script);
  arena_.reserve(script_->arena_bytes());
  staging_.reserve(script_->staging_bytes());
  if (!bound_arena_.expired()) return;
  bound_arena_ = arena_.block();
  uploaded_.reset();
  replays_.clear();
}

std::byte* Workbench::staged(const Script::Place& place) const {
  return staging_.data() + script_->constants.size() + place.offset;
}

void Workbench::for_each_batch(FunctionRef<void(std::span<const Command>)> visit) const {
  std::vector<Command> batch;
  for (const Script::Stretch& stretch : script_->stretches) {
    for (int64_t turn = 0; turn < stretch.turns && !stretch.steps.empty(); ++turn) {
      for (const Script::Step& step : stretch.steps) {
        if (batch.size() == kCommandsPerBatch) visit(std::exchange(batch, {}));
        batch.push_back(script_->command(step, arena(), turn));
      }
    }
  }
  if (!batch.empty()) visit(batch);
}

// A Script is recorded when it runs a second time: by then the libraries have loaded all that it needs, and a shape
// that comes only once has cost nothing.
const Workbench::Replay& Workbench::replay_for(Queue& queue) {
  const auto found = std::ranges::find(replays_, script_, &Replay::script);
  if (found == replays_.end()) {
    if (replays_.size() == kMostReplays) replays_.pop_back();
    return replays_.emplace_front(Replay{script_, command_count(*script_) > kMostRecordedCommands});
  }
  replays_.splice(replays_.begin(), replays_, found);
  if (!std::exchange(found->was_tried, true)) {
    std::vector<std::unique_ptr<Recording>> recordings;
    for_each_batch([&](std::span<const Command> batch) { recordings.push_back(queue.record(batch)); });
    if (std::ranges::all_of(recordings, [](const auto& recording) { return recording != nullptr; }))
      found->recordings = std::move(recordings);
  }
  return *found;
}

void Workbench::run_timed(Queue& queue, const Run& run, std::vector<StepTime>& profile) const {
  queue.finish();
  for (const Script::Stretch& stretch : script_->stretches) {
    const size_t first = profile.size();
    for (const Script::Step& step : stretch.steps) profile.push_back({step.node->origin.node, step.name, step.shape});
    for (int64_t turn = 0; turn < stretch.turns; ++turn) {
      for (size_t index = first; const Script::Step& step : stretch.steps) {
        run.check();
        const auto start = std::chrono::steady_clock::now();
        queue.run(std::array{script_->command(step, arena(), turn)});
        queue.finish();
        profile[index++].time += std::chrono::steady_clock::now() - start;
      }
    }
  }
}

void Workbench::run(Queue& queue, const Run& run, std::vector<StepTime>* profile) {
  const std::vector<std::byte>& constants = script_->constants;
  const bool has_constants = std::exchange(uploaded_, script_) == script_;
  if (!has_constants) std::ranges::copy(constants, staging_.data());
  std::memset(fault_words(), 0, sizeof(FaultWords));
  const size_t start = has_constants ? constants.size() : 0;
  const size_t fault_start = constants.size() + script_->fault_offset;
  queue.upload(staging_.data() + start, {&arena(), start}, fault_start + sizeof(FaultWords) - start);

  bool is_first = true;
  const auto pause = [&] {
    if (std::exchange(is_first, false)) return;
    queue.finish();
    run.check();
  };
  if (profile != nullptr) {
    run_timed(queue, run, *profile);
  } else if (const Replay& replay = replay_for(queue); !replay.recordings.empty()) {
    for (const auto& recording : replay.recordings) {
      pause();
      queue.replay(*recording);
    }
  } else {
    for_each_batch([&](std::span<const Command> batch) {
      pause();
      queue.run(batch);
    });
  }
  queue.download({&arena(), fault_start}, fault_words(), script_->staging_bytes() - fault_start);
}

std::optional<Error> Workbench::fault() const try {
  FaultWords words{};
  std::memcpy(words.data(), fault_words(), sizeof(words));
  if (words[0] != 0) script_->complaints.at(static_cast<size_t>(words[0] - 1))(words[1], words[2]);
  return std::nullopt;
} catch (const Error& error) {
  return error;
}

}  // namespace inferry::gpu
