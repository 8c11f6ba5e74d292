#pragma once

#include "base/lru_cache.h"
#include "runtime/backend.h"
#include "runtime/executor.h"

namespace inferry {

// A backend that calls each op's evaluate() in the caller's own memory. As it stands it is the `reference` device.
class HostBackend : public Backend {
 public:
  // Plans and idle working memory stay within `cache_budget` bytes together.
  explicit HostBackend(size_t cache_budget);

  bool accepts(const Node& /*node*/) const override { return true; }
  std::unique_ptr<const Partition> compile(Graph graph) override;

  Buffer upload(Tensor tensor, const Run& /*run*/) const override { return {std::move(tensor)}; }
  void wait(const Run& /*run*/) const override {}
  Tensor download(Buffer buffer, const Run& /*run*/) const override { return std::move(buffer.tensor); }

  size_t cached_bytes() const { return plans_.bytes() + idle_frames_.bytes(); }

 private:
  class HostPartition;

  PlanCache plans_;
  LruCache<Frame> idle_frames_;
};

}  // namespace inferry
