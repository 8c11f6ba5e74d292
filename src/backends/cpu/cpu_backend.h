#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/lowering.h"
#include "passes/passes.h"
#include "runtime/backend.h"

namespace inferry::cpu {

// Simplifies a graph, and lowers it to the CPU's kernels.
class CpuBackend final : public Backend {
 public:
  CpuBackend(size_t cache_budget, size_t growth_budget, Precision precision = Precision::exact)
      : Backend(cache_budget), store_(growth_budget, precision) {
    isa();
  }

  Graph simplify(Graph graph) override { return inferry::simplify(std::move(graph)); }
  Graph optimize(Graph graph) override { return lower(std::move(graph), store_); }

 private:
  WeightStore store_;
};

}  // namespace inferry::cpu
