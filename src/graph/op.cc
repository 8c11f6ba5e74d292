#include "graph/op.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/memory.h"

namespace inferry {
namespace {

class HeapEval final : public Eval {
 public:
  using Eval::Eval;

 private:
  void* scratch_bytes(int64_t count, size_t element_size, int /*worker*/) override {
    return blocks_.emplace_back(allocate(checked_bytes(count, element_size))).get();
  }

  std::vector<std::shared_ptr<void>> blocks_;
};

// `slots` holds the inputs, and `types` is what the shape rule made of them.
std::vector<Tensor> evaluate_typed(const Op& op, std::vector<Tensor> slots, std::span<const Type> types) {
  if (op.traits().is_view) return {slots.front().reshaped(output_shape(types.front()))};
  const size_t input_count = slots.size();
  for (const Type& type : types) {
    slots.push_back(op.traits().makes_outputs ? Tensor() : Tensor(type.element, output_shape(type)));
  }
  std::vector<int> positions(slots.size());
  std::iota(positions.begin(), positions.end(), 0);
  HeapEval io(slots.data(), std::span(positions).first(input_count), std::span(positions).subspan(input_count));
  if (has_work(op, types)) op.evaluate(io);
  slots.erase(slots.begin(), slots.begin() + static_cast<ptrdiff_t>(input_count));
  return slots;
}

}  // namespace

const Type& Infer::any_input(int index) const {
  if (index >= input_count()) throw invalid("it needs at least {} inputs, but has {}", index + 1, input_count());
  return *inputs_[index];
}

const Type& Infer::input(int index) const {
  const Type& type = any_input(index);
  if (!type.is_tensor()) throw invalid("input {} is a list, where a tensor is needed", index);
  return type;
}

void Eval::parallel_for(int64_t count, FunctionRef<void(int64_t, int)> task) {
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

void Eval::call(int /*body*/, std::span<Tensor> /*inputs*/, std::span<Tensor> /*outputs*/) {
  throw internal_error("a body was called outside a run");
}

std::vector<Type> Op::infer(std::span<const Type* const> inputs) const {
  Infer in(inputs);
  held_->infer(in);
  std::vector<Type> outputs = in.take_outputs();
  for (const Type& type : outputs) {
    if (type.rank() > Shape::kMaxRank) throw over_limit("a tensor has more than {} dimensions", Shape::kMaxRank);
    if (std::ranges::any_of(type.dims, [](const Dim& dim) { return dim.fixed().value_or(0) < 0; })) {
      throw invalid("its output would have shape {}", to_string(type.dims));
    }
  }
  return outputs;
}

Shape output_shape(const Type& type) {
  const std::optional<Shape> shape = fixed_shape(type.dims);
  if (!shape) throw internal_error("a shape rule left {} open, though it knew every input", to_string(type));
  return *shape;
}

bool has_work(const Op& op, std::span<const Type> outputs) {
  const auto is_empty = [](const Type& type) { return std::ranges::count(type.dims, Dim(0)) > 0; };
  return op.traits().makes_outputs || op.traits().is_stateful || !std::ranges::all_of(outputs, is_empty);
}

std::vector<Tensor> evaluate(const Op& op, std::vector<Tensor> inputs) {
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) pointers[i] = &(types[i] = Type::of_constant(inputs[i]));
  return evaluate_typed(op, std::move(inputs), op.infer(pointers));
}

std::optional<std::vector<Tensor>> fold(const Op& op, std::span<const Type* const> inputs,
                                        std::span<const Type> outputs, size_t max_bytes) {
  if (op.traits().is_stateful || !op.bodies().empty()) return std::nullopt;
  if (outputs.size() == 1) {
    if (std::optional<Tensor> value = outputs.front().known_value()) return std::vector{std::move(*value)};
  }
  if (!std::ranges::all_of(inputs, [](const Type* type) { return type->constant.has_value(); })) return std::nullopt;
  for (const Type& type : outputs) {
    if (!type.is_tensor()) return std::nullopt;
    const std::optional<Shape> shape = fixed_shape(type.dims);
    const bool too_large = shape && static_cast<uint64_t>(shape->count()) > max_bytes / size_of(type.element);
    if (too_large && !op.traits().is_view) return std::nullopt;
  }
  std::vector<Tensor> values;
  values.reserve(inputs.size() + outputs.size());
  for (const Type* type : inputs) values.push_back(type->constant.value_or(Tensor()));
  return evaluate_typed(op, std::move(values), outputs);
}

}  // namespace inferry
