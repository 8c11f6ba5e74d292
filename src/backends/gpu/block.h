#pragma once

#include "backends/gpu/accelerator.h"
#include "backends/gpu/placement.h"
#include "runtime/weight_store.h"

namespace inferry::gpu {

struct BlockPlan;

// What the blocks of one model share. It must outlive them.
struct Tenant {
  Tenant(Accelerator& device, size_t memory_budget, size_t plan_budget, Precision precision)
      : accelerator(device),
        memory(device, memory_budget),
        plans(plan_budget),
        allows_half(precision == Precision::fast && device.driver().has_half_precision()) {}

  Accelerator& accelerator;
  MemoryAccount memory;
  WeightStore weights{0};
  LruCache<const BlockPlan> plans;
  bool allows_half;
};

// A Piece as one op of the host's graph: a run copies its inputs up at once, runs a Script, and copies its outputs
// down at once. A resident output is a Tensor with no elements on the host, whose owner is device memory.
struct Block {
  static constexpr std::string_view name = "Block";
  static constexpr OpTraits traits{.makes_outputs = true};
  class Runner;

  // Uploads the weights.
  static Block make(Piece piece, Tenant& tenant);

  std::shared_ptr<const Runner> runner;
  Bodies bodies;  // The piece without its weights.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Block&) const = default;
};

}  // namespace inferry::gpu
