#pragma once

#include <atomic>

#include "backends/gpu/driver.h"

namespace inferry::gpu {

// A driver with all that CUDA's has and OpenCL's lacks: convolutions, fused terms, half precision, workspaces and
// recordings. Kernels and memory are OpenCL's, and tasks are computed on the host as driver.h defines them.
class StandInDriver final : public Driver {
 public:
  StandInDriver();

  std::unique_ptr<Memory> allocate(size_t bytes) override;
  std::shared_ptr<void> allocate_staging(size_t bytes) override { return real_.allocate_staging(bytes); }
  std::unique_ptr<Queue> make_queue() override;
  int group_size() const override { return real_.group_size(); }
  std::unique_ptr<Routine> compile(const std::string& source) override { return real_.compile(source); }
  std::unique_ptr<Routine> prepare(const Task& task) override;
  bool has_half_precision() const override { return true; }

  size_t capacity = SIZE_MAX;
  bool has_convolutions = true;
  bool has_relu = true;

  std::atomic<size_t> held_bytes = 0;
  std::atomic<size_t> uploaded_bytes = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> uploads = 0;
  std::atomic<int> downloads = 0;
  std::atomic<int> replays = 0;

 private:
  Driver& real_;
};

}  // namespace inferry::gpu
