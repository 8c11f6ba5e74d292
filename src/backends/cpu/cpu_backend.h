#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/lowering.h"
#include "passes/passes.h"
#include "runtime/host_backend.h"

namespace inferry::cpu {

// The host backend, given a graph that has been simplified and lowered to the CPU's kernels.
class CpuBackend final : public HostBackend {
 public:
  CpuBackend(size_t cache_budget, size_t growth_budget, Precision precision = Precision::exact)
      : HostBackend(cache_budget), store_(growth_budget, precision) {
    isa();
  }

  Graph simplify(Graph graph) override { return inferry::simplify(std::move(graph)); }
  Graph optimize(Graph graph) override { return lower(std::move(graph), store_); }

 private:
  WeightStore store_;
};

}  // namespace inferry::cpu
