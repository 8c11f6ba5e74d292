#include "runtime/program.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "graph/builder.h"

namespace inferry {
namespace {

constexpr size_t kBytesPerNode = 1024;

std::vector<size_t> numbers_from(size_t first, size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

// A value between partitions, on the backend that made it or, if there is none, in the caller's memory.
struct Crossing {
  Buffer buffer;
  const Backend* backend = nullptr;

  Tensor on_host(const Run& run) const {
    if (backend == nullptr) return buffer.tensor;
    backend->wait(run);
    return backend->download(buffer, run);
  }
  Buffer on(const Backend& target, const Run& run) const {
    return backend == &target ? buffer : target.upload(on_host(run), run);
  }
};

}  // namespace

Program::Program(Graph graph, Backend& device, Backend& host) {
  graph = device.simplify(std::move(graph));
  outline_ = graph.outline();
  graph = device.optimize(std::move(graph));
  bytes_ = (graph.nodes().size() + outline_.nodes().size()) * kBytesPerNode;
  if (&device != &host) {
    cut(graph, device, host);
    return;
  }
  outputs_ = numbers_from(graph.inputs().size(), graph.outputs().size());
  std::vector<size_t> inputs = numbers_from(0, graph.inputs().size());
  stages_.push_back({&device, device.compile(std::move(graph)), std::move(inputs), outputs_.size()});
}

// Each stretch of nodes that run on the same side becomes a stage. Constants are copied into the stages that use them.
void Program::cut(const Graph& graph, Backend& device, Backend& host) {
  const auto& nodes = graph.nodes();
  std::map<Value, int> last_read;
  for (const auto& node : nodes) {
    for (const Value input : node->inputs) last_read[input] = node->position;
  }
  for (const Value output : graph.outputs()) last_read[output] = INT32_MAX;
  std::map<Value, size_t> crossings;
  for (const Value input : graph.inputs()) crossings.emplace(input, crossings.size());

  const auto is_leaf = [](const auto& node) { return node->op.template as<Leaf>() != nullptr; };
  for (auto first = nodes.begin(); first != nodes.end();) {
    const auto leader = std::find_if_not(first, nodes.end(), is_leaf);
    const bool on_device = leader != nodes.end() && device.accepts(**leader);
    const auto last = std::find_if(
        leader, nodes.end(), [&](const auto& node) { return !is_leaf(node) && device.accepts(*node) != on_device; });
    Stage stage{on_device ? &device : &host};
    Builder builder;
    std::map<Value, Value> copies;
    const auto copy_of = [&](Value value) {
      Value& copy = copies[value];
      if (copy) return copy;
      if (const Tensor* constant = value.constant()) return copy = builder.constant(*constant);
      stage.inputs.push_back(crossings.at(value));
      return copy = builder.input(value.type().without_content());
    };
    Values outputs;
    for (; first != last; ++first) {
      const Node& node = **first;
      if (!is_leaf(*first)) {
        Values inputs(node.inputs.size());
        std::ranges::transform(node.inputs, inputs.begin(), copy_of);
        builder.set_origin(node.origin);
        for (int index = 0; const Value copy : builder.emit_all(node.op, inputs)) copies[{&node, index++}] = copy;
      }
      for (Value value{&node}; value.index < std::ssize(node.outputs); ++value.index) {
        const int needed_until = value.constant() != nullptr ? INT32_MAX : static_cast<int>(last - nodes.begin());
        if (last_read[value] >= needed_until && crossings.emplace(value, crossings.size()).second) {
          outputs.push_back(copy_of(value));
        }
      }
    }
    stage.output_count = outputs.size();
    stage.partition = stage.backend->compile(builder.finish(std::move(outputs)));
    stages_.push_back(std::move(stage));
  }
  for (const Value output : graph.outputs()) outputs_.push_back(crossings.at(output));
}

std::vector<Tensor> Program::run(std::vector<Tensor> inputs, const Run& run) const {
  std::vector<Crossing> crossings;
  crossings.reserve(inputs.size() + outputs_.size());
  for (Tensor& input : inputs) crossings.push_back({{std::move(input)}});
  for (const Stage& stage : stages_) {
    std::vector<Buffer> buffers(stage.inputs.size() + stage.output_count);
    for (size_t i = 0; i < stage.inputs.size(); ++i) buffers[i] = crossings[stage.inputs[i]].on(*stage.backend, run);
    const std::span<Buffer> outputs = std::span(buffers).last(stage.output_count);
    stage.partition->submit(std::span(buffers).first(stage.inputs.size()), outputs, run);
    for (Buffer& output : outputs) crossings.push_back({std::move(output), stage.backend});
  }

  std::vector<Tensor> results;
  results.reserve(outputs_.size());
  for (const size_t output : outputs_) results.push_back(crossings[output].on_host(run));
  crossings.clear();
  for (Tensor& result : results) {
    if (!result.is_sole_owner() || result.type() == ElementType::list) result = result.clone();
  }
  return results;
}

}  // namespace inferry
