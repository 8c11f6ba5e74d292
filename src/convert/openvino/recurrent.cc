#include "convert/recurrent.h"

#include <algorithm>

#include "convert/openvino/rules.h"
#include "ops/arrange.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// With the gates along axis 1 in OpenVINO's order, which for an LSTM is f, i, g, o.
Value in_gate_order(Builder& b, const Recurrent& op, Value x) {
  if (op.cell != Cell::lstm) return x;
  return merge_axes(b, gather(b, split_axis(b, x, 1, 4), integers(b, {2, 0, 3, 1}), 1), 1, 3);
}

// The two biases are added, but for the one that the reset gate scales.
Value joined_bias(const Site& s, const Recurrent& op, int64_t units) {
  Builder& b = s.builder();
  const Value from_x = s.input(Recurrent::kInputBias);
  const Value from_h = s.input(Recurrent::kRecurrentBias);
  const Value sum = add(b, from_x, from_h);
  if (op.cell != Cell::gru_reset_after) return in_gate_order(b, op, sum);
  const auto candidate = [&](Value bias) { return slice(b, bias, 1, 2 * units, 3 * units); };
  return concat(b, {slice(b, sum, 1, 0, 2 * units), candidate(from_x), candidate(from_h)}, 1);
}

Values spell(const Site& s, const Recurrent& op) {
  Builder& b = s.builder();
  const std::map<UnaryKind, std::string> known{
      {UnaryKind::sigmoid, "sigmoid"}, {UnaryKind::tanh, "tanh"}, {UnaryKind::relu, "relu"}};
  std::vector<std::string> activations;
  for (const Unary& function : activations_of(op)) {
    if (!known.contains(function.kind)) return as_loop(s, op);
    activations.push_back(known.at(function.kind));
  }
  const std::optional<int64_t> units = s.input(Recurrent::kR).dim(2).fixed();
  if (!units || op.clip || op.coupled_gates || s.inputs().size() > Recurrent::kPeepholes) return as_loop(s, op);
  // OpenVINO's CPU device takes no notice of the rows' lengths when the number of steps is open.
  if (uniform_value(s.input(Recurrent::kMask)) != 1) return without_mask(s, op);
  Attributes attributes{{"hidden_size", *units},      {"direction", name_of(op.direction)},
                        {"activations", activations}, {"activations_alpha", ""},
                        {"activations_beta", ""},     {"clip", 0.0F}};
  if (op.gates() == 3) attributes.push_back({"linear_before_reset", op.cell == Cell::gru_reset_after});

  const Value x = move_axis(b, s.input(Recurrent::kX), 0, 1);
  Values inputs{x};
  for (const Value first : std::span(s.inputs()).subspan(Recurrent::kFirstH))
    inputs.push_back(move_axis(b, first, 0, 1));
  // It has its fast kernel only for lengths that it can trace to this very tensor.
  const Value sizes = x.dim(1).is_fixed()
                          ? shape_of(b, x)
                          : s.typed({{ElementType::i64, {3}}}, {x}, {"ShapeOf", 3}, {{"output_type", "i64"}})[0];
  inputs.insert(inputs.end(), {expand(b, gather(b, sizes, integers(b, {1}), 0), sizes_of(b, x, 0, 1)),
                               in_gate_order(b, op, s.input(Recurrent::kW)),
                               in_gate_order(b, op, s.input(Recurrent::kR)), joined_bias(s, op, *units)});
  std::vector<Type> types = s.outputs();
  for (Type& type : types) std::rotate(type.dims.begin(), type.dims.begin() + 1, type.dims.end() - 1);
  Values outputs = s.typed(
      types, inputs, {word_for(op.cell, {"RNNSequence", "LSTMSequence", "GRUSequence", "GRUSequence"}), 5}, attributes);
  for (Value& output : outputs) output = move_axis(b, output, -2, 0);
  return outputs;
}

}  // namespace

Rule openvino_recurrent_rule() { return rule_for<Recurrent>(spell); }

}  // namespace inferry::conversion
