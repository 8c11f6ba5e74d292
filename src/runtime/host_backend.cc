#include "runtime/host_backend.h"

#include <algorithm>

namespace inferry {
namespace {

// Planning is quick, so there is little to gain from remembering more than some hundreds of shapes.
size_t plan_budget(size_t cache_budget) { return std::min(cache_budget / 4, size_t{32} << 20); }

}  // namespace

class HostBackend::HostPartition final : public Partition {
 public:
  HostPartition(Graph graph, HostBackend& backend)
      : executor_(std::make_shared<const Graph>(std::move(graph)), backend.plans_), idle_(backend.idle_frames_) {}

  // An idle frame refers to the graph's constants, and would keep them alive.
  ~HostPartition() override {
    idle_.erase_if([this](std::string_view key) { return key == executor_.id(); });
  }

  void submit(std::span<Buffer> inputs, std::span<Buffer> outputs, const Run& run) const override {
    std::shared_ptr<Frame> frame = idle_.take(executor_.id());
    if (!frame) frame = std::make_shared<Frame>();
    std::vector<Tensor> tensors(inputs.size() + outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) tensors[i] = std::move(inputs[i].tensor);
    const std::span<Tensor> results = std::span(tensors).subspan(inputs.size());

    // A run that fails takes its frame with it, and with that whatever it had half computed.
    executor_.run(std::span(tensors).first(inputs.size()), results, *frame, run, run.profile());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = {std::move(results[i])};
    const size_t bytes = frame->bytes();
    idle_.insert(executor_.id(), std::move(frame), bytes);
  }

 private:
  Executor executor_;
  LruCache<Frame>& idle_;
};

HostBackend::HostBackend(size_t cache_budget)
    : plans_(plan_budget(cache_budget)), idle_frames_(cache_budget - plan_budget(cache_budget)) {}

std::unique_ptr<const Partition> HostBackend::compile(Graph graph) {
  return std::make_unique<HostPartition>(std::move(graph), *this);
}

}  // namespace inferry
