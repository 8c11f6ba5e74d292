#pragma once

#include "backends/gpu/block.h"
#include "passes/cells.h"
#include "passes/passes.h"
#include "passes/recurrent_layers.h"
#include "passes/unread_parts.h"
#include "runtime/backend.h"

namespace inferry::gpu {

// The host runs the graph, in which the nodes that the device takes have become Blocks.
class GpuBackend final : public Backend {
 public:
  GpuBackend(std::string name, Accelerator& device, const CompileOptions& options, size_t cache_budget)
      : Backend(cache_budget - plan_budget(cache_budget)),
        name_(std::move(name)),
        tenant_(device, options.device_memory_budget.value_or(SIZE_MAX), plan_budget(cache_budget), options.precision) {
  }

  Graph simplify(Graph graph) override { return inferry::simplify(std::move(graph)); }
  Graph optimize(Graph graph) override {
    graph = rewrite_fully(std::move(graph), std::array<Rule, 2>{recurrent_rule(Purpose::running), take_last_state});
    graph = skip_unread_parts(std::move(graph));
    return place_nodes(graph, [this](Piece piece) { return Op(Block::make(std::move(piece), tenant_)); });
  }
  std::string_view device_of(const Op& op) const override {
    return op.as<Block>() != nullptr ? std::string_view(name_) : std::string_view();
  }

 private:
  std::string name_;
  Tenant tenant_;
};

}  // namespace inferry::gpu
