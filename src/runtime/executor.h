#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "runtime/arena.h"
#include "runtime/plan.h"
#include "runtime/run.h"

namespace inferry {

using PlanCache = LruCache<const Plan>;

// The memory that one run of one graph borrows. It stays set up for its last plan, so a repeated run starts at once.
struct Frame {
  std::string plan_key;
  std::string next_key;
  std::shared_ptr<const Plan> plan;
  std::vector<Tensor> slots;
  Arena arena;
  std::byte* bound_arena = nullptr;  // Where the slots point.
  std::vector<Scratch> scratch;      // By worker.
  std::vector<Frame> bodies;

  size_t bytes() const;
};

// What the ops of an Executor see.
class RunEval : public Eval {
 public:
  using Eval::Eval;
  virtual const Run& run() const = 0;
  // Null unless the step is being timed. An op that adds entries of its own gets no other.
  virtual std::vector<StepTime>* profile() const = 0;
};

// Runs a graph step by step in host memory. Thread-safe, given a frame for each thread.
class Executor {
 public:
  Executor(std::shared_ptr<const Graph> graph, PlanCache& plans);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Unique in the process.
  const std::string& id() const { return id_; }

  // Consumes `inputs`. The outputs own their memory, but may share it with an input or a constant.
  void run(std::span<Tensor> inputs, std::span<Tensor> outputs, Frame& frame, const Run& run,
           std::vector<StepTime>* profile = nullptr) const;

 private:
  class StepEval;

  void bind(std::span<const Tensor> inputs, Frame& frame) const;
  void run_step(const Plan::Step& step, Frame& frame, const Run& run, std::vector<StepTime>* profile) const;

  std::string id_;
  std::shared_ptr<const Graph> graph_;
  SlotMap slots_;
  PlanCache& plans_;
  std::vector<std::unique_ptr<Executor>> bodies_;
  std::vector<size_t> first_body_;  // In `bodies_`, by node.
};

}  // namespace inferry
