#include <utility>

#include "formats/mxnet/rules.h"
#include "ops/indexing.h"
#include "ops/recurrent.h"

namespace inferry::mxnet {
namespace {

constexpr int64_t kMaxLayers = 1024;

// Takes weights from the front of the one vector that holds them all.
class PackedWeights {
 public:
  PackedWeights(Builder& b, Value all, const Recurrent& op, int64_t units) : b_(b), all_(all), units_(units) {
    // MXNet's gates are i, f, g, o in an LSTM, and r, z, n in a GRU.
    if (op.cell == Cell::lstm) gate_order_ = {0, 3, 1, 2};
    if (op.cell == Cell::gru_reset_after) gate_order_ = {1, 0, 2};
  }

  // As [1, gates * units, columns].
  Value next(int64_t columns) {
    const int64_t gates = std::ssize(gate_order_);
    const int64_t first = std::exchange(taken_, taken_ + gates * units_ * columns);
    const Value by_gate = reshape(b_, slice(b_, all_, 0, first, taken_), {gates, units_ * columns});
    return reshape(b_, gather(b_, by_gate, integers(b_, gate_order_), 0), {1, gates * units_, columns});
  }

 private:
  Builder& b_;
  Value all_;
  int64_t units_;
  Integers gate_order_{0};
  int64_t taken_ = 0;
};

// For each layer, its input and recurrent weights and then its two biases. All the biases come after all the weights.
std::vector<Values> layer_weights(Builder& b, MxNode& n, const Recurrent& op, int64_t layers, int64_t units) {
  const Dim rows = Dim(units) * op.gates() * op.directions();
  const int64_t inner_width = units * op.directions();
  const Dim without_first = rows * (Dim(layers) * (units + 2) + Dim(layers - 1) * inner_width);
  const int64_t stored = b.require_shape(n.input_of_rank(1, 1, 1), "the number of weights")[0];
  const Dim width_by_weights = max(floor_div(stored - without_first, rows), 1);
  const int64_t width = n.input(0).dim(2).fixed().value_or(width_by_weights.value());
  PackedWeights packed(b, n.weight(1, {without_first + rows * width}), op, units);

  std::vector<Values> all(layers);
  for (const bool biases : {false, true}) {
    for (int64_t layer = 0; layer < layers; ++layer) {
      const int64_t columns = layer == 0 ? width : inner_width;
      Values of_input;
      Values of_state;
      for (int direction = 0; direction < op.directions(); ++direction) {
        of_input.push_back(packed.next(biases ? 1 : columns));
        of_state.push_back(packed.next(biases ? 1 : units));
      }
      for (const Value joined : {concat(b, of_input, 0), concat(b, of_state, 0)}) {
        all[layer].push_back(biases ? squeeze(b, joined, {2}) : joined);
      }
    }
  }
  return all;
}

Values fused_rnn(Builder& b, MxNode& n) {
  n.ignore({"p", "state_outputs", "lstm_state_clip_nan"});
  if (n.flag("use_sequence_length")) n.refuse_value("use_sequence_length");
  auto op = n.choice<Recurrent>("mode", {{"lstm", {Cell::lstm}},
                                         {"gru", {Cell::gru_reset_after}},
                                         {"rnn_tanh", {Cell::simple}},
                                         {"rnn_relu", {.cell = Cell::simple, .candidate = {UnaryKind::relu}}}});
  if (n.flag("bidirectional")) op.direction = Direction::both;
  const int64_t units = n.count("state_size");
  const int64_t layers = n.count("num_layers");
  if (layers > kMaxLayers) throw over_limit("it has {} layers, and the limit is {}", layers, kMaxLayers);
  n.require_all_read();  // A projection would otherwise show as weights of the wrong size.

  Value x = n.input_of_rank(0, 3, 3);
  const std::vector<Values> weights = layer_weights(b, n, op, layers, units);
  const Value mask = filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, 2));
  const Value state_sizes = join_sizes(b, {integer(b, layers * op.directions()), size_of(b, x, 1), integer(b, units)});
  std::vector<Values> last_states(op.cell == Cell::lstm ? 2 : 1);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const Values& own = weights[layer];
    Values inputs{x, own[0], own[1], own[2], own[3], mask};
    for (int state = 0; state < std::ssize(last_states); ++state) {
      const Value first = expand(b, n.input_of_rank(2 + state, 3, 3), state_sizes);
      inputs.push_back(slice(b, first, 0, layer * op.directions(), (layer + 1) * op.directions()));
    }
    const Values outputs = b.emit_all(op, inputs);
    x = merge_axes(b, outputs[0], 2, 4);
    for (size_t state = 0; state < last_states.size(); ++state) last_states[state].push_back(outputs[state + 1]);
  }
  Values outputs{x};
  for (const Values& states : last_states) outputs.push_back(concat(b, states, 0));
  return outputs;
}

// The steps are on one of the first two axes, and the rows on the other.
int step_axis(MxNode& n) {
  n.input_of_rank(0, 2);
  return n.axis("axis", 2, 0);
}

// With an axis for each of the input's.
Value row_lengths(Builder& b, MxNode& n) {
  const Value lengths = unsqueeze(b, cast(b, n.input_of_rank(1, 1, 1), ElementType::i64), {step_axis(n)});
  return with_trailing_rank(b, lengths, n.input(0).rank());
}

Value sequence_mask(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = step_axis(n);
  const Value fill = scalar(b, x.element(), n.number("value", 0));
  if (!n.flag("use_sequence_length")) return x;
  return select(b, less(b, positions(b, size_of(b, x, axis), axis, x.rank()), row_lengths(b, n)), x, fill);
}

Value sequence_last(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = step_axis(n);
  if (!n.flag("use_sequence_length")) return pick(b, x, axis, -1);
  const Value last = expand(b, sub(b, row_lengths(b, n), 1), shape_of(b, slice(b, x, axis, 0, 1)));
  return squeeze(b, b.emit(GatherElements{axis}, {x, last}), {axis});
}

Value sequence_reverse(Builder& b, MxNode& n) {
  const int axis = step_axis(n);
  if (!n.flag("use_sequence_length")) return reverse(b, n.input(0), axis);
  return reverse_sequences(b, n.input(0), n.input_of_rank(1, 1, 1), 1 - axis, axis);
}

constexpr auto kRules = std::to_array<Rule>({
    {"RNN", fused_rnn},
    {"SequenceLast", sequence_last},
    {"SequenceMask", sequence_mask},
    {"SequenceReverse", sequence_reverse},
});

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace inferry::mxnet
