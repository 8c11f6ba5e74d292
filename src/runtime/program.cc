#include "runtime/program.h"

#include <cstdlib>

namespace inferry {
namespace {

constexpr size_t kBytesPerNode = 1024;

// glibc gives freed memory back at once, and the next run faults it in again, until the process has freed a block that
// is larger than a run's values. Most loads free one. For the rest, this does, and it touches none of its pages.
void let_the_heap_keep_freed_values() {
  void* const volatile block = std::malloc(size_t{8} << 20);
  std::free(block);
}

void list_nodes(const Graph& graph, const Backend& backend, std::string_view device, std::vector<Placement>& list) {
  for (const auto& node : graph.nodes()) {
    const std::string_view elsewhere = backend.device_of(node->op);
    const bool computes =
        !node->inputs.empty() && !std::ranges::all_of(node->outputs, [](const Type& type) { return !!type.symbols; });
    if (elsewhere.empty() && computes) list.push_back({node->origin.node, node->op.describe(), std::string(device)});
    for (const auto& body : node->op.bodies()) list_nodes(*body, backend, elsewhere.empty() ? device : elsewhere, list);
  }
}

}  // namespace

Program::Program(Graph graph, Backend& backend) : backend_(backend) {
  graph = backend.simplify(std::move(graph));
  outline_ = graph.outline();
  graph_ = std::make_shared<const Graph>(backend.optimize(std::move(graph)));
  executor_ = std::make_unique<const Executor>(graph_, backend.plans_);
}

// An idle frame refers to the graph's constants, and would keep them alive.
Program::~Program() {
  backend_.idle_frames_.erase_if([this](std::string_view key) { return key == executor_->id(); });
}

size_t Program::bytes() const { return (graph_->nodes().size() + outline_.nodes().size()) * kBytesPerNode; }

std::vector<Placement> Program::placement() const {
  std::vector<Placement> list;
  list_nodes(*graph_, backend_, "cpu", list);
  return list;
}

std::vector<Tensor> Program::run(std::vector<Tensor> inputs, const Run& run) const {
  std::shared_ptr<Frame> frame = backend_.idle_frames_.take(executor_->id());
  if (!frame) {
    let_the_heap_keep_freed_values();
    frame = std::make_shared<Frame>();
  }
  std::vector<Tensor> results(graph_->outputs().size());
  // A run that fails takes its frame with it, and with that whatever it had half computed.
  executor_->run(inputs, results, *frame, run, run.profile());
  const size_t bytes = frame->bytes();
  backend_.idle_frames_.insert(executor_->id(), std::move(frame), bytes);

  for (Tensor& result : results) {
    if (!result.is_sole_owner() || result.type() == ElementType::list) result = result.clone();
  }
  return results;
}

}  // namespace inferry
