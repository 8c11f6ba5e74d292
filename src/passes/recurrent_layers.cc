#include "passes/recurrent_layers.h"

#include "ops/arrange.h"
#include "ops/gather.h"
#include "ops/recurrent.h"
#include "ops/shape.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

// What the value would be without the reversal of `axis` that went into it, or null.
Value unreversed(Builder& b, Value value, int axis) {
  if (uniform_value(value)) return value;
  const Op& op = value.node->op;
  if (op == Op(Slice{{axis}, {-1}})) return value.dims() == value.operand(0).dims() ? value.operand(0) : Value();
  const auto* moved = op.as<Transpose>();
  const auto is_further_in = [axis](const auto* view) {
    return view != nullptr && !view->axes.empty() && view->axes.front() > axis;
  };
  const bool keeps_axis = is_further_in(op.as<Squeeze>()) || is_further_in(op.as<Unsqueeze>()) ||
                          (op.as<Expand>() != nullptr && value.operand(0).rank() == value.rank());
  if (moved == nullptr && !keeps_axis) return {};
  Values inputs = value.node->inputs;
  inputs[0] = unreversed(b, inputs[0], moved != nullptr ? moved->order[axis] : axis);
  return inputs[0] ? b.emit(op, inputs) : Value();
}

}  // namespace

Values take_last_state(const Patch& p) {
  const auto* op = p.is<Gather>();
  if (op == nullptr || op->axis != 0 || p.input(1).rank() != 0 || p.input(0).node->op != Op(Squeeze{{2}})) return {};
  const Value every_h = p.input(0).operand(0);
  const auto* layer = every_h.made_by<Recurrent>();
  if (layer == nullptr || every_h.index != 0 || layer->direction != Direction::forward) return {};
  const int64_t steps = every_h.dim(0).fixed().value_or(0);
  const std::optional<Dims> index = p.input(1).type().integers();
  const bool is_last = steps > 0 && (index == Dims{steps - 1} || (index == Dims{-1} && op->negative_from_end));
  const bool is_held = layer->masked_steps_output_h || uniform_value(every_h.operand(Recurrent::kMask)) == 1;
  return is_last && is_held ? Values{squeeze(p.builder(), {every_h.node, 1}, {0})} : Values{};
}

Values read_backwards(const Patch& p) {
  const auto* layer = p.is<Recurrent>();
  if (layer == nullptr || layer->direction != Direction::forward || uniform_value(p.input(Recurrent::kX))) return {};
  Values inputs = p.inputs();
  for (const int input : {Recurrent::kX, Recurrent::kMask}) {
    inputs[input] = unreversed(p.builder(), inputs[input], 0);
    if (!inputs[input]) return {};
  }
  Recurrent backwards = *layer;
  backwards.direction = Direction::reverse;
  Values outputs = p.builder().emit_all(backwards, inputs);
  outputs[0] = reverse(p.builder(), outputs[0], 0);
  return outputs;
}

}  // namespace inferry
