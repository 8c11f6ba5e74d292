#include "backends/gpu/block.h"

#include <algorithm>
#include <cstring>

#include "backends/gpu/lowering.h"
#include "backends/gpu/workbench.h"
#include "base/errors.h"
#include "base/memory.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "runtime/executor.h"

namespace inferry::gpu {

// A block's Script for one set of input shapes, and where that has the inputs and leaves the outputs.
struct BlockPlan {
  struct Port {
    std::optional<Tensor> known;  // If not, it is at `place`: in the staging memory too, unless it is resident.
    Script::Place place;
    ElementType type = ElementType::f32;
    Shape shape;

    bool is_staged() const { return !known && place.space == Space::transfer; }
    bool is_resident() const { return !known && place.space == Space::work; }
  };

  Script script;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

namespace {

bool is_resident(const Tensor& tensor) { return tensor.size() > 0 && tensor.raw() == nullptr; }

Array upload_weights(Tenant& tenant, const Tensor& weights, const Layout& layout) {
  std::string form = layout.is_half ? "half" : "";
  for (const int axis : layout.order) form += fmt::format(" {}", axis);
  const std::shared_ptr<const Array> array = tenant.weights.get<Array>(weights, form, [&] {
    Tensor stored = layout.order.empty() ? weights : evaluate(Transpose{layout.order}, {weights}).front();
    if (layout.is_half) stored = evaluate(Cast{ElementType::f16}, {stored}).front();
    Array dense = Array::dense(nullptr, stored.type(), stored.shape());
    dense.storage = std::make_shared<Storage>(Storage{Space::weights, 0, tenant.memory.allocate(stored.byte_size())});
    tenant.accelerator.with_queue(
        [&](Queue& queue) { queue.upload(stored.raw(), {dense.storage->memory.get()}, stored.byte_size()); });
    std::vector<int> back(layout.order.size());
    for (int position = 0; const int axis : layout.order) back[axis] = position++;
    return std::make_shared<Array>(dense.permute(back));
  });
  // The store knows the weights for as long as `array` itself lives.
  Array shared = *array;
  shared.storage = {array, array->storage.get()};
  return shared;
}

// Large copies are quicker on several cores.
void copy_bytes(Eval& io, void* to, const void* from, size_t bytes) {
  constexpr size_t kPiece = size_t{1} << 20;
  io.parallel_for(static_cast<int64_t>(ceil_div(bytes, kPiece)), [&](int64_t piece, int /*worker*/) {
    const size_t offset = static_cast<size_t>(piece) * kPiece;
    std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                std::min(kPiece, bytes - offset));
  });
}

}  // namespace

class Block::Runner {
 public:
  Runner(Piece piece, Tenant& tenant)
      : tenant_(tenant),
        graph_(piece.graph, tenant.allows_half,
               [&](const Tensor& weights, const Layout& layout) { return upload_weights(tenant, weights, layout); }),
        deciding_(std::move(piece.deciding)),
        resident_(std::move(piece.resident)) {
    static std::atomic<uint64_t> count{0};
    id_ = fmt::format("{}{}:", tenant.memory.id(), ++count);
  }

  // Plans and recordings point at this block's weights.
  ~Runner() {
    const auto is_mine = [this](std::string_view key) { return key.starts_with(id_); };
    tenant_.accelerator.idle().erase_if(is_mine);
    tenant_.plans.erase_if(is_mine);
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const DeviceGraph& graph() const { return graph_; }

  void run(RunEval& io) const {
    const std::shared_ptr<const BlockPlan> plan = plan_for(io);
    Accelerator& accelerator = tenant_.accelerator;
    auto bench = std::static_pointer_cast<Workbench>(accelerator.idle().take(id_));
    if (!bench) bench = std::make_shared<Workbench>(accelerator.driver(), tenant_.memory);
    bench->prepare({plan, &plan->script});

    for (int i = 0; const BlockPlan::Port& port : plan->inputs) {
      const Tensor& input = io.input(i++);
      if (port.is_staged()) copy_bytes(io, bench->staged(port.place), input.raw(), input.byte_size());
    }
    for (int i = 0; const BlockPlan::Port& port : plan->outputs) io.output(i++) = make_output(port);
    accelerator.with_queue([&](Queue& queue) { submit(*plan, *bench, queue, io); });
    const std::optional<Error> fault = bench->fault();
    for (int i = 0; const BlockPlan::Port& port : plan->outputs) {
      Tensor& output = io.output(i++);
      if (port.is_staged()) copy_bytes(io, output.raw(), bench->staged(port.place), output.byte_size());
    }
    const size_t bytes = bench->bytes();
    accelerator.idle().insert(id_, std::move(bench), bytes);
    if (fault) throw Error(*fault);
  }

 private:
  Tensor make_output(const BlockPlan::Port& port) const {
    if (port.known) return *port.known;
    if (port.is_staged()) return {port.type, port.shape};
    const size_t bytes = static_cast<size_t>(port.shape.count()) * size_of(port.type);
    return Tensor::borrow(port.type, port.shape, nullptr, tenant_.memory.borrow(bytes));
  }

  // A Script has fixed addresses, so resident values are copied within the device.
  static void submit(const BlockPlan& plan, Workbench& bench, Queue& queue, RunEval& io) {
    const auto home = [](const Tensor& tensor) { return Address{static_cast<const Memory*>(tensor.owner().get())}; };
    for (int i = 0; const BlockPlan::Port& port : plan.inputs) {
      const Tensor& input = io.input(i++);
      if (port.is_resident()) queue.copy(home(input), bench.locate(port.place), input.byte_size());
    }
    bench.run(queue, io.run(), io.profile());
    for (int i = 0; const BlockPlan::Port& port : plan.outputs) {
      const Tensor& output = io.output(i++);
      if (port.is_resident()) queue.copy(bench.locate(port.place), home(output), output.byte_size());
    }
  }

  std::shared_ptr<const BlockPlan> plan_for(const Eval& io) const {
    std::string key = id_;
    for (int i = 0; i < io.input_count(); ++i) {
      const Tensor& input = io.input(i);
      key += static_cast<char>(is_resident(input));
      key.append(reinterpret_cast<const char*>(input.shape().begin()), input.rank() * sizeof(int64_t));
      if (deciding_[i] && input.size() > 0) key.append(static_cast<const char*>(input.raw()), input.byte_size());
    }
    std::shared_ptr<const BlockPlan> plan = tenant_.plans.find(key);
    if (!plan) {
      plan = make_plan(io);
      tenant_.plans.insert(key, plan, plan->script.bytes() + 2 * key.size());
    }
    return plan;
  }

  std::shared_ptr<const BlockPlan> make_plan(const Eval& io) const {
    const auto plan = std::make_shared<BlockPlan>();
    ScriptWriter writer(plan->script, tenant_.accelerator, tenant_.memory.budget());
    const auto add_port = [&](BlockPlan::Port& port, ElementType type, const Shape& shape, bool resident) {
      Array array = resident ? writer.allocate(type, shape) : writer.transfer(type, shape);
      port = {std::nullopt, Script::Place::of(array), type, shape};
      return array;
    };

    Operands inputs;
    for (int i = 0; i < io.input_count(); ++i) {
      const Tensor& input = io.input(i);
      BlockPlan::Port& port = plan->inputs.emplace_back();
      if (deciding_[i]) port.known = input.clone();
      inputs.push_back(port.known ? Operand(*port.known)
                                  : add_port(port, input.type(), input.shape(), is_resident(input)));
    }
    writer.start_outputs();
    plan->outputs.resize(resident_.size());
    std::vector<Array> kept;
    graph_.lower(writer, std::move(inputs), [&](int output, const Operand& value) -> std::optional<Array> {
      BlockPlan::Port& port = plan->outputs[output];
      if (value.known() == nullptr)
        return kept.emplace_back(add_port(port, value.element(), value.shape(), resident_[output]));
      port.known = *value.known();
      return std::nullopt;
    });
    return plan;
  }

  Tenant& tenant_;
  DeviceGraph graph_;
  std::vector<bool> deciding_;
  std::vector<bool> resident_;
  std::string id_;
};

Block Block::make(Piece piece, Tenant& tenant) {
  const auto runner = std::make_shared<const Runner>(std::move(piece), tenant);
  return {runner, {runner->graph().outline()}};
}

void Block::infer(Infer& in) const {
  std::vector<Type> inputs;
  inputs.reserve(in.input_count());
  for (int i = 0; i < in.input_count(); ++i) inputs.push_back(in.input(i));
  for (Type& type : bodies.front()->infer(inputs)) in.output(std::move(type));
}

// An op with bodies is never folded, so only an Executor evaluates it.
void Block::evaluate(Eval& io) const { runner->run(dynamic_cast<RunEval&>(io)); }

}  // namespace inferry::gpu
