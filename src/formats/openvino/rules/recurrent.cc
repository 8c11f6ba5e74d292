#include <cmath>

#include "base/ascii.h"
#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/cell_step.h"
#include "ops/cumulate.h"
#include "ops/matmul.h"
#include "ops/recurrent.h"
#include "ops/search.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

Unary activation_named(std::string_view name) {
  for (const UnaryKind kind : {UnaryKind::sigmoid, UnaryKind::tanh, UnaryKind::relu}) {
    if (same_word(name, to_string(kind))) return {kind};
  }
  throw unsupported("activation '{}' is not supported", name);
}

Recurrent read_cell(IrNode& n, Cell cell) {
  Recurrent op{.cell = cell == Cell::gru && n.flag("linear_before_reset") ? Cell::gru_reset_after : cell};
  if (const float clip = n.real("clip", 0); clip > 0 && std::isfinite(clip)) op.clip = clip;
  if (n.flag("input_forget")) throw unsupported("input_forget is not supported");
  // None of the activations has parameters.
  n.ignore("activations_alpha");
  n.ignore("activations_beta");
  std::vector<Unary*> slots{&op.candidate};
  if (cell != Cell::simple) slots.insert(slots.begin(), &op.gate);
  if (cell == Cell::lstm) slots.push_back(&op.output);
  for (size_t index = 0; const std::string_view name : items_of(n.text("activations"))) {
    Unary& slot = *slots[index % slots.size()];
    if (index++ < slots.size()) slot = activation_named(name);
    if (slot != activation_named(name)) throw unsupported("its directions have different activations");
  }
  return op;
}

// Puts an LSTM's gates, along axis 1, in the order that Recurrent has.
Value in_gate_order(Builder& b, IrNode& n, Value weights) {
  const std::string stored = n.has("weights_format") ? lower_case(n.text("weights_format")) : "fico";
  if (!std::ranges::is_permutation(stored, std::string_view("iofc")))
    throw invalid("'{}' is no order of gates", stored);
  Integers order;
  for (const char gate : std::string_view("iofc")) order.push_back(static_cast<int64_t>(stored.find(gate)));
  return merge_axes(b, gather(b, split_axis(b, weights, 1, 4), integers(b, order), 1), 1, 3);
}

// W, R and the two biases as Recurrent takes them, from the inputs that start at `first`. A cell's have no axis for the
// directions.
Values read_weights(Builder& b, IrNode& n, const Recurrent& op, int first) {
  const auto weights = [&](int index, int rank) {
    const Value stored = with_rank(b, n.input_of_rank(first + index, rank - 1, rank), rank);
    return op.cell == Cell::lstm ? in_gate_order(b, n, stored) : stored;
  };
  const Value units = integer(b, n.count("hidden_size"));
  const Value r = require_size(b, require_size(b, weights(1, 3), 2, units), 1, mul(b, units, op.gates()));
  Value recurrent_bias = filled(b, r.element(), 0, sizes_of(b, r, 0, 2));
  Value bias = n.has_input(first + 2) ? weights(2, 2) : recurrent_bias;
  if (op.cell == Cell::gru_reset_after && n.has_input(first + 2)) {
    // The candidate's recurrent bias comes last, and the gates' is in their input bias.
    const Values parts = split(b, bias, 1, {mul(b, units, 3), units});
    bias = parts[0];
    recurrent_bias = pad(b, parts[1], 1, mul(b, units, 2), integer(b, 0), zero(b, r.element()));
  }
  if (op.cell == Cell::lstm && n.has_input(first + 3)) {
    const std::vector<float> peepholes = n.constant_reals(first + 3, "the peepholes");
    if (std::ranges::count(peepholes, 0.0F) < std::ssize(peepholes)) throw unsupported("peepholes are not supported");
  }
  return {weights(0, 3), r, bias, recurrent_bias};
}

// A cell is made of common ops, so that the rewrites of loops see into it.
template <Cell kCell>
Values cell(Builder& b, IrNode& n) {
  constexpr int kStates = kCell == Cell::lstm ? 2 : 1;
  const Recurrent op = read_cell(n, kCell);
  Values weights = read_weights(b, n, op, kStates + 1);
  for (Value& part : weights) part = squeeze(b, part, {0});
  const auto project = [&](Value x, int index) {
    return add(b, b.emit(MatMul{.transpose_b = true}, {x, weights[index]}), weights[index + 2]);
  };
  const auto clipped = [&](Value x) { return op.clip ? clip(b, x, -*op.clip, *op.clip) : x; };
  const CellStep step{.cell = op.cell,
                      .units = n.count("hidden_size"),
                      .from_h = [&](Value h) { return project(h, 1); },
                      .gate = [&](Value x) { return b.emit(op.gate, {clipped(x)}); },
                      .candidate = [&](Value x) { return b.emit(op.candidate, {clipped(x)}); },
                      .output = [&](Value x) { return b.emit(op.output, {x}); }};
  Values state;
  for (int index = 1; index <= kStates; ++index) state.push_back(n.input_of_rank(index, 2, 2));
  return step.next_state(b, project(n.input_of_rank(0, 2, 2), 0), state);
}

template <Cell kCell>
Values sequence(Builder& b, IrNode& n) {
  using enum Direction;
  constexpr int kStates = kCell == Cell::lstm ? 2 : 1;
  Recurrent op = read_cell(n, kCell);
  op.direction =
      n.choice<Direction>("direction", {{"forward", forward}, {"reverse", reverse}, {"bidirectional", both}});
  const auto swap_first_axes = [&](Value value) { return move_axis(b, value, 0, 1); };
  const Value x = swap_first_axes(n.input_of_rank(0, 3, 3));
  Values inputs = read_weights(b, n, op, kStates + 2);
  inputs.insert(inputs.begin(), x);
  const Value lengths = n.input_of_rank(kStates + 1, 1, 1);
  inputs.push_back(covers_every_step(lengths, x.dim(0)) ? filled(b, boolean, 1, sizes_of(b, x, 0, 2))
                                                        : step_mask(b, size_of(b, x, 0), lengths));
  for (int index = 1; index <= kStates; ++index) inputs.push_back(swap_first_axes(n.input_of_rank(index, 3, 3)));
  Values outputs = b.emit_all(op, inputs);
  outputs[0] = move_axis(b, outputs[0], 0, 2);
  for (Value& state : std::span(outputs).subspan(1)) state = swap_first_axes(state);
  return outputs;
}

// The best labels of scores [rows, steps, classes] where `inside` holds, without blanks and filled up with -1, and how
// many each row has.
std::array<Value, 2> best_labels(Builder& b, Value scores, Value inside, Value blank, bool merges_repeats) {
  const Value none = integer(b, -1);
  const Value best = squeeze(b, b.emit(ArgExtreme{2}, {scores}), {2});
  Value dropped = binary(b, BinaryKind::equal, best, blank);
  if (merges_repeats) {
    const Value previous = slice(b, pad(b, best, 1, integer(b, 1), integer(b, 0), none), 1, 0, -1);
    dropped = binary(b, BinaryKind::bit_or, dropped, binary(b, BinaryKind::equal, best, previous));
  }
  const Value kept = binary(b, BinaryKind::bit_and, inside, unary(b, UnaryKind::invert, dropped));
  return {take_rows(b, select(b, kept, best, none), true_first(b, kept)),
          squeeze(b, reduce(b, ReduceKind::sum, cast(b, kept, i64), {1}), {1})};
}

// A row ends at the first 0 of its mask.
Value decode_by_mask(Builder& b, IrNode& n) {
  const Value scores = move_axis(b, n.input_of_rank(0, 3, 3), 0, 1);
  const Value present = cast(b, cast(b, move_axis(b, n.input_of_rank(1, 2, 2), 0, 1), boolean), i64);
  const Value inside = cast(b, b.emit(Cumulate{CumulateKind::product, 1}, {present}), boolean);
  const Value blank = sub(b, size_of(b, scores, 2), 1);
  const Value labels = best_labels(b, scores, inside, blank, n.flag("ctc_merge_repeated", true))[0];
  return unsqueeze(b, cast(b, labels, scores.element()), {2, 3});
}

Values decode_by_lengths(Builder& b, IrNode& n) {
  const Value scores = n.input_of_rank(0, 3, 3);
  const Value inside = move_axis(b, step_mask(b, size_of(b, scores, 1), n.input_of_rank(1, 1, 1)), 0, 1);
  const Value blank = n.has_input(2) ? n.size_input(2) : sub(b, size_of(b, scores, 2), 1);
  const auto [labels, lengths] = best_labels(b, scores, inside, blank, n.flag("merge_repeated", true));
  return {cast(b, labels, n.type("classes_index_type", i32)), cast(b, lengths, n.type("sequence_length_type", i32))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"CTCGreedyDecoder", decode_by_mask},
    {"CTCGreedyDecoderSeqLen", decode_by_lengths},
    {"GRUCell", cell<Cell::gru>},
    {"GRUSequence", sequence<Cell::gru>},
    {"LSTMCell", cell<Cell::lstm>},
    {"LSTMSequence", sequence<Cell::lstm>},
    {"RNNCell", cell<Cell::simple>},
    {"RNNSequence", sequence<Cell::simple>},
});

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace inferry::openvino
