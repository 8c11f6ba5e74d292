#pragma once

#include <algorithm>
#include <string_view>

#include "base/lru_cache.h"
#include "runtime/executor.h"

namespace inferry {

// One device, serving one model: it holds that model's weights and caches. The host's executor runs every graph, so a
// backend's work is to rewrite it into ops of its own. As it stands this is the `reference` device.
class Backend {
 public:
  // Plans and idle working memory stay within `cache_budget` bytes together.
  explicit Backend(size_t cache_budget)
      : plans_(plan_budget(cache_budget)), idle_frames_(cache_budget - plan_budget(cache_budget)) {}
  virtual ~Backend() = default;

  // First in the IR's own ops, then for the device.
  virtual Graph simplify(Graph graph) { return graph; }
  virtual Graph optimize(Graph graph) { return graph; }
  // For an op that runs its body somewhere else than on the host, the name of that device. Otherwise empty.
  virtual std::string_view device_of(const Op& /*op*/) const { return {}; }

  size_t cached_bytes() const { return plans_.bytes() + idle_frames_.bytes(); }

 protected:
  // Planning is quick, so there is little to gain from remembering more than some hundreds of shapes.
  static size_t plan_budget(size_t cache_budget) { return std::min(cache_budget / 4, size_t{32} << 20); }

 private:
  friend class Program;

  PlanCache plans_;
  LruCache<Frame> idle_frames_;
};

}  // namespace inferry
