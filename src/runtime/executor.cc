#include "runtime/executor.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry {
namespace {

std::string new_id() {
  static std::atomic<uint64_t> count{0};
  return std::to_string(++count) + ':';
}

// A list is planned by its static type, so that a growing one does not need a new plan at each turn of a loop.
void append_shapes(std::span<const Tensor> inputs, std::string& key) {
  for (const Tensor& input : inputs) {
    if (input.type() == ElementType::list) continue;
    key += static_cast<char>(input.rank());
    key.append(reinterpret_cast<const char*>(input.shape().begin()), input.rank() * sizeof(int64_t));
  }
}

std::vector<Type> infer_from_values(const Node& node, const Eval& io) {
  std::vector<Type> types(node.inputs.size());
  std::vector<const Type*> operands(types.size());
  for (int i = 0; i < io.input_count(); ++i) {
    const Type& declared = node.inputs[i].type();
    operands[i] = declared.is_tensor() ? &(types[i] = Type::of_constant(io.input(i))) : &declared;
  }
  return node.op.infer(operands);
}

// A long graph of tiny steps outgrows the caches. Each hop from a step to its data is fetched a step before the next.
// GCC would drop a call to it, as having no effect.
[[gnu::always_inline]] inline void fetch_ahead(const Plan::Step* step, const SlotMap& map,
                                               const std::vector<Tensor>& slots) {
  __builtin_prefetch(step[3].node);
  __builtin_prefetch(&step[3].node->position);
  __builtin_prefetch(&step[2].node->op.traits());
  __builtin_prefetch(&step[2].node->op.traits() + kAlignment / sizeof(OpTraits));
  for (const int slot : map.inputs(*step[1].node)) __builtin_prefetch(slots[slot].raw());
}

}  // namespace

class Executor::StepEval final : public RunEval {
 public:
  StepEval(const Executor& executor, const Plan::Step& step, Frame& frame, const Run& run,
           std::vector<StepTime>* profile)
      : RunEval(frame.slots.data(), executor.slots_.inputs(*step.node), executor.slots_.outputs(*step.node)),
        executor_(executor),
        step_(step),
        frame_(frame),
        run_(run),
        profile_(profile) {}

  const Run& run() const override { return run_; }
  std::vector<StepTime>* profile() const override { return profile_; }

  Tensor take_input(int index) override {
    const std::span<const int> inputs = executor_.slots_.inputs(*step_.node);
    const int slot = inputs[index];
    const bool is_last_read = std::ranges::count(step_.released, slot) > 0 && std::ranges::count(inputs, slot) == 1;
    return is_last_read ? std::exchange(frame_.slots[slot], Tensor()) : frame_.slots[slot];
  }

  int threads() const override { return run_.threads(); }
  void parallel_for(int64_t count, FunctionRef<void(int64_t, int)> task) override {
    run_.check();
    run_.parallel_for(count, task);
  }

  void call(int body, std::span<Tensor> inputs, std::span<Tensor> outputs) override {
    const size_t index = executor_.first_body_[step_.node->position] + body;
    executor_.bodies_[index]->run(inputs, outputs, frame_.bodies[index], run_);
  }

 private:
  void* scratch_bytes(int64_t count, size_t element_size, int worker) override {
    return frame_.scratch[worker].take(checked_bytes(count, element_size));
  }

  const Executor& executor_;
  const Plan::Step& step_;
  Frame& frame_;
  const Run& run_;
  std::vector<StepTime>* profile_;
};

size_t Frame::bytes() const {
  size_t total = sizeof(Frame) + slots.capacity() * sizeof(Tensor) + arena.capacity();
  for (const Scratch& part : scratch) total += part.capacity();
  for (const Frame& body : bodies) total += body.bytes();
  return total;
}

Executor::Executor(std::shared_ptr<const Graph> graph, PlanCache& plans)
    : id_(new_id()), graph_(std::move(graph)), slots_(*graph_), plans_(plans) {
  for (const auto& node : graph_->nodes()) {
    first_body_.push_back(bodies_.size());
    for (const auto& body : node->op.bodies()) bodies_.push_back(std::make_unique<Executor>(body, plans));
  }
}

// The plans refer to the graph's constants, and would keep them alive.
Executor::~Executor() {
  plans_.erase_if([this](std::string_view key) { return key.starts_with(id_); });
}

void Executor::bind(std::span<const Tensor> inputs, Frame& frame) const {
  std::string& key = frame.next_key = id_;
  append_shapes(inputs, key);
  if (key != frame.plan_key) {
    std::shared_ptr<const Plan> plan = plans_.find(key);
    if (!plan) {
      std::vector<Type> types;
      for (size_t i = 0; const Value input : graph_->inputs()) {
        const Tensor& tensor = inputs[i++];
        types.push_back(input.type().is_tensor() ? Type::of_shape(tensor) : input.type());
      }
      plan = std::make_shared<const Plan>(*graph_, slots_, types);
      plans_.insert(key, plan, plan->bytes() + key.size());
    }
    frame.plan = std::move(plan);
    frame.plan_key = key;
    frame.bound_arena = nullptr;
  }

  const Plan& plan = *frame.plan;
  std::byte* const arena = frame.arena.reserve(plan.arena_bytes);
  if (std::exchange(frame.bound_arena, arena) == arena) return;
  frame.slots.assign(slots_.count(), Tensor());
  frame.bodies.resize(bodies_.size());
  for (const auto& [slot, tensor] : plan.constants) frame.slots[slot] = tensor;
  for (const Plan::ArenaValue& value : plan.arena_values) {
    frame.slots[value.slot] = Tensor::borrow(value.element, value.shape, arena + value.offset);
  }
}

void Executor::run_step(const Plan::Step& step, Frame& frame, const Run& run, std::vector<StepTime>* profile) const {
  const Op& op = step.node->op;
  const OpTraits& traits = op.traits();
  StepEval io(*this, step, frame, run, profile);
  const std::vector<Type> inferred = step.infers_at_run ? infer_from_values(*step.node, io) : std::vector<Type>();

  bool has_elements = traits.makes_outputs || traits.is_stateful;
  if (!traits.makes_outputs) {
    for (size_t i = 0; const Plan::HeapValue& value : step.heap_outputs) {
      const Shape shape = step.infers_at_run ? output_shape(inferred[i++]) : value.shape.value_or(Shape());
      frame.slots[value.slot] = traits.is_view ? io.input(0).reshaped(shape) : Tensor(value.element, shape);
    }
    for (int i = 0; i < io.output_count(); ++i) has_elements |= io.output(i).size() > 0;
  }
  if (has_elements) op.evaluate(io);
  for (Scratch& scratch : frame.scratch) scratch.end_step();

  // Later steps were planned on these shapes, and will not look again.
  for (const Plan::HeapValue& value : step.heap_outputs) {
    if (const Shape& shape = frame.slots[value.slot].shape(); value.shape && *value.shape != shape) {
      throw invalid("its output has shape {}, where the graph needs {}", to_string(shape), to_string(*value.shape));
    }
  }
}

void Executor::run(std::span<Tensor> inputs, std::span<Tensor> outputs, Frame& frame, const Run& run,
                   std::vector<StepTime>* profile) const {
  run.check();
  bind(inputs, frame);
  if (std::ssize(frame.scratch) < run.threads()) frame.scratch.resize(run.threads());
  for (Scratch& scratch : frame.scratch) scratch.start_run();
  for (size_t i = 0; const Value input : graph_->inputs()) {
    frame.slots[slots_.of(input)] = std::exchange(inputs[i++], Tensor());
  }

  const std::vector<Plan::Step>& steps = frame.plan->steps;
  for (const Plan::Step& step : steps) {
    if (&steps.back() - &step >= 3) fetch_ahead(&step, slots_, frame.slots);
    const Node& node = *step.node;
    const auto start = profile != nullptr ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
    const size_t entries = profile != nullptr ? profile->size() : 0;
    try {
      run.check();
      run_step(step, frame, run, profile);
    } catch (const Error& error) {
      throw error.about(to_string(node.origin));
    } catch (const std::bad_alloc&) {
      throw over_limit("the process ran out of memory")
          .about(to_string(node.origin))
          .with_remedy("Use a smaller input or batch, or raise the memory limit.");
    }
    if (profile != nullptr && profile->size() == entries) {
      const auto time = std::chrono::steady_clock::now() - start;
      profile->push_back(
          {node.origin.node, node.op.describe(), to_string(frame.slots[slots_.of({&node})].shape()), time});
    }
    for (const int slot : step.released) frame.slots[slot] = Tensor();
  }

  for (size_t i = 0; const Value output : graph_->outputs()) outputs[i++] = frame.slots[slots_.of(output)].owned();
  for (const int slot : frame.plan->transient_slots) frame.slots[slot] = Tensor();
}

}  // namespace inferry
