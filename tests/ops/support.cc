#include "ops/support.h"

#include <numeric>

namespace inferry {

std::vector<Tensor> Interpreter::run(const Graph& graph, std::span<Tensor> inputs) {
  std::map<Value, Tensor> values;
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs().at(i)] = std::move(inputs[i]);
  const auto read = [&](const Values& wanted) {
    std::vector<Tensor> tensors;
    for (const Value value : wanted) tensors.push_back(value.constant() ? *value.constant() : values.at(value));
    return tensors;
  };
  for (const auto& node : graph.nodes()) {
    if (node->op.as<Leaf>() != nullptr) continue;
    for (int index = 0; const Tensor& output : run(node->op, read(node->inputs)))
      values[{node.get(), index++}] = output;
  }
  return read(graph.outputs());
}

std::vector<Tensor> Interpreter::run(const Op& op, std::vector<Tensor> inputs) {
  if (!op.traits().makes_outputs) return evaluate(op, std::move(inputs));
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) pointers[i] = &(types[i] = Type::of_shape(inputs[i]));

  std::vector<Tensor> slots = std::move(inputs);
  slots.resize(types.size() + op.infer(pointers).size());
  std::vector<int> positions(slots.size());
  std::iota(positions.begin(), positions.end(), 0);
  Interpreter io(op, slots.data(), std::span(positions).first(types.size()),
                 std::span(positions).subspan(types.size()));
  op.evaluate(io);
  return {slots.begin() + std::ssize(types), slots.end()};
}

void Interpreter::call(int body, std::span<Tensor> inputs, std::span<Tensor> outputs) {
  std::ranges::move(run(*op_.bodies()[body], inputs), outputs.begin());
}

void* Interpreter::scratch_bytes(int64_t count, size_t element_size, int /*worker*/) {
  return blocks_.emplace_back(ElementType::u8, Shape{count, static_cast<int64_t>(element_size)}).raw();
}

}  // namespace inferry
