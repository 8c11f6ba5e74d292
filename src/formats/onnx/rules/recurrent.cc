#include "ops/recurrent.h"

#include "base/ascii.h"
#include "formats/onnx/rules.h"
#include "formats/onnx/rules/codes.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

// Each activation takes the alphas and betas that it needs from the front of those lists.
std::vector<Unary> read_activations(OnnxNode& n) {
  struct Parameters {
    std::vector<float> values;
    size_t used = 0;
    float next(float fallback) { return used < values.size() ? values[used++] : fallback; }
  };
  Parameters alphas{n.reals("activation_alpha")};
  Parameters betas{n.reals("activation_beta")};
  const auto activation_named = [&](const std::string& name) -> Unary {
    const std::string key = lower_case(name);
    if (key == "sigmoid") return {UnaryKind::sigmoid};
    if (key == "tanh") return {UnaryKind::tanh};
    if (key == "relu") return {UnaryKind::relu};
    if (key == "softplus") return {UnaryKind::softplus};
    if (key == "leakyrelu") return {UnaryKind::leaky_relu, alphas.next(0.01F)};
    if (key == "elu") return {UnaryKind::elu, alphas.next(1), 1};
    if (key == "hardsigmoid") return {UnaryKind::hard_sigmoid, alphas.next(0.2F), betas.next(0.5F)};
    throw unsupported("activation '{}' is not supported", name);
  };
  std::vector<Unary> activations;
  for (const std::string& name : n.texts("activations")) activations.push_back(activation_named(name));
  return activations;
}

void set_activations(OnnxNode& n, Recurrent& op) {
  const std::vector<Unary> given = read_activations(n);
  if (given.empty()) return;
  std::vector<Unary*> slots{&op.candidate};
  if (op.cell != Cell::simple) slots.insert(slots.begin(), &op.gate);
  if (op.cell == Cell::lstm) slots.push_back(&op.output);
  const size_t needed = slots.size() * op.directions();
  if (given.size() < needed) throw invalid("it needs {} activations, but has {}", needed, given.size());
  for (size_t index = 0; index < needed; ++index) {
    if (index < slots.size()) *slots[index] = given[index];
    if (given[index] != *slots[index % slots.size()]) throw unsupported("its directions have different activations");
  }
}

Values layer(Builder& b, OnnxNode& n, Recurrent op, Value x, Value w, Value r) {
  op.direction = n.choice<Direction>(
      "direction",
      {{"forward", Direction::forward}, {"reverse", Direction::reverse}, {"bidirectional", Direction::both}});
  if (n.has("clip")) op.clip = n.real("clip");
  set_activations(n, op);
  const bool batch_first = n.flag("layout");
  const auto in_layout = [&](Value value) { return batch_first ? move_axis(b, value, 0, 1) : value; };

  x = in_layout(x);
  if (n.has("hidden_size")) r = require_size(b, r, 2, integer(b, n.count("hidden_size")));
  Values biases(2, filled(b, x.element(), 0, sizes_of(b, r, 0, 2)));
  if (n.has_input(3)) biases = split(b, n.input_of_rank(3, 2, 2), 1, Values(2, size_of(b, r, 1)));
  const Value lengths = n.has_input(4) ? n.input_of_rank(4, 1, 1) : Value{};
  const Value mask =
      lengths ? step_mask(b, size_of(b, x, 0), lengths) : filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, 2));
  const auto first_state = [&](int index) {
    if (n.has_input(index)) return in_layout(n.input_of_rank(index, 3, 3));
    return filled(b, x.element(), 0, join_sizes(b, {size_of(b, r, 0), size_of(b, x, 1), size_of(b, r, 2)}));
  };

  Values inputs{x, w, r, biases[0], biases[1], mask, first_state(5)};
  if (op.cell == Cell::lstm) {
    inputs.push_back(first_state(6));
    if (n.has_input(7)) inputs.push_back(n.input(7));
  }
  Values outputs = b.emit_all(op, inputs);
  outputs[0] = batch_first ? in_layout(outputs[0]) : move_axis(b, outputs[0], 2, 1);
  for (Value& state : std::span(outputs).subspan(1)) {
    // ONNX Runtime gives a row of no steps a state of zeros, whatever it began with.
    if (lengths)
      state = select(b, unsqueeze(b, cast(b, lengths, ElementType::boolean), {1}), state, zero(b, x.element()));
    state = in_layout(state);
  }
  return outputs;
}

Values recurrent(Builder& b, OnnxNode& n, const Recurrent& op) {
  return layer(b, n, op, n.input_of_rank(0, 3, 3), n.input(1), n.input_of_rank(2, 3, 3));
}

// ONNX Runtime also rounds h to 8 bits at each step, over whichever rows a thread has. Here h stays as it is.
Values quantized_lstm(Builder& b, OnnxNode& n) {
  const auto weights = [&](int index, int scale) {
    const auto per_gate = [&](int at) { return with_trailing_rank(b, n.input_of_rank(at, 1, 2), 3); };
    return mul(b, centred(b, move_axis(b, n.input_of_rank(index, 3, 3), 2, 1), per_gate(scale + 1)), per_gate(scale));
  };
  const Values x = dynamic_codes(b, n.input_of_rank(0, 3, 3));
  return layer(b, n, {.coupled_gates = n.flag("input_forget")}, mul(b, centred(b, x[0], x[2]), x[1]), weights(1, 8),
               weights(2, 10));
}

constexpr auto kRules = std::to_array<Rule>({
    {"GRU",
     [](Builder& b, OnnxNode& n) {
       return recurrent(b, n, {.cell = n.integer("linear_before_reset", 0) != 0 ? Cell::gru_reset_after : Cell::gru});
     }},
    {"LSTM",
     [](Builder& b, OnnxNode& n) {
       return recurrent(b, n, {.cell = Cell::lstm, .coupled_gates = n.flag("input_forget")});
     }},
    {"RNN", [](Builder& b, OnnxNode& n) { return recurrent(b, n, {.cell = Cell::simple}); }},
    {"com.microsoft.DynamicQuantizeLSTM", quantized_lstm},
});

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace inferry::onnx
