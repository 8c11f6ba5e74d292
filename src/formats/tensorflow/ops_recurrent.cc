#include <utility>

#include "formats/tensorflow/ops_common.h"
#include "ops/recurrent.h"
#include "ops/scan.h"
#include "ops/spectrum.h"

namespace inferry::tensorflow {
namespace {

// Takes the gates along the first axis in another order.
Value reordered(Builder& b, Value x, const Integers& gates) {
  return merge_axes(b, gather(b, split_axis(b, x, 0, std::ssize(gates)), integers(b, gates), 0), 0, 2);
}

Value every_step(Builder& b, Value x) { return filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, 2)); }

// What the block LSTM ops share: from input `first` on they take w, three peepholes and b.
class BlockCell {
 public:
  BlockCell(Builder& b, TfNode& n, int first, bool is_version_2)
      : weights_(n.input_of_rank(first, 2, 2)),
        peepholes_(n.flag("use_peephole") ? Values{n.input(first + 1), n.input(first + 3), n.input(first + 2)}
                                          : Values{}),
        gates_(is_version_2 ? Integers{0, 3, 1, 2} : Integers{0, 3, 2, 1}),
        limit_(n.real("cell_clip", is_version_2 ? 0 : 3)) {
    const Value is_forget = cast(b, one_hot(b, integers(b, {gates_[2]}), integer(b, 4), 0), weights_.element());
    const Value bias = split_axis(b, n.input_of_rank(first + 4, 1, 1), 0, 4);
    bias_ = flattened(b, add(b, bias, mul(b, is_forget, is_version_2 ? 0 : n.real("forget_bias", 1))));
  }

  // Gives i, c, f, o, the candidate, tanh(c) and h.
  Values step(Builder& b, Value x, Value c, Value h) const {
    const Value sums = add(b, matmul(b, concat(b, {x, h}, 1), weights_), bias_);
    const Values parts = split(b, sums, 1, Values(4, size_of(b, h, 1)));
    const auto gate = [&](size_t which, Value seen) {
      const Value sum = parts[gates_[which]];
      return unary(b, UnaryKind::sigmoid, peepholes_.empty() ? sum : add(b, sum, mul(b, seen, peepholes_[which])));
    };
    const Value admit = gate(0, c);
    const Value keep = gate(2, c);
    const Value candidate = unary(b, UnaryKind::tanh, parts[gates_[3]]);
    c = add(b, mul(b, admit, candidate), mul(b, keep, c));
    if (clips()) c = clip(b, c, -limit_, limit_);
    const Value squashed = unary(b, UnaryKind::tanh, c);
    return {admit, c, keep, gate(1, c), candidate, squashed, mul(b, gate(1, c), squashed)};
  }

  bool clips() const { return limit_ > 0; }

  // Every h, for a cell that does not clip.
  Value layer(Builder& b, Value x, Value c, Value h) const {
    const Value weights = with_rank(b, reordered(b, transpose(b, weights_, {1, 0}), gates_), 3);
    const Value units = div(b, size_of(b, weights, 1), 4);
    const Values parts = split(b, weights, 2, {sub(b, size_of(b, weights, 2), units), units});
    const Value bias = with_rank(b, reordered(b, bias_, gates_), 2);
    Values inputs{x,
                  parts[0],
                  parts[1],
                  bias,
                  filled(b, x.element(), 0, shape_of(b, bias)),
                  every_step(b, x),
                  with_rank(b, h, 3),
                  with_rank(b, c, 3)};
    if (!peepholes_.empty()) inputs.push_back(with_rank(b, concat(b, peepholes_, 0), 2));
    return squeeze(b, b.emit(Recurrent{}, inputs), {2});
  }

 private:
  Value weights_;
  Values peepholes_;  // For i, o and f.
  Integers gates_;    // Where i, o, f and the candidate are.
  float limit_;
  Value bias_;
};

Values lstm_cell(Builder& b, TfNode& n) {
  return BlockCell(b, n, 3, false).step(b, n.input(0), n.input(1), n.input(2));
}

// The loop is dropped unless something reads more than h.
template <bool kIsVersion2>
Values block_lstm(Builder& b, TfNode& n) {
  constexpr int kOutputs = 7;
  const BlockCell cell(b, n, 4, kIsVersion2);
  const Value all = n.input_of_rank(1, 3, 3);
  const Value x = slice(b, all, 0, integer(b, 0), size_input(b, n, 0));
  Values outputs = build_scan(b, {n.input(2), n.input(3)}, {x}, kOutputs,
                              [&](Builder& body, const Values& state, const Values& steps) {
                                Values next = cell.step(body, steps[0], state[0], state[1]);
                                next.insert(next.begin(), {next[1], next[6]});
                                return next;
                              });
  outputs.erase(outputs.begin(), outputs.begin() + 2);
  if (!cell.clips()) outputs.back() = cell.layer(b, x, n.input(2), n.input(3));
  for (Value& output : outputs) output = with_length(b, output, 0, size_of(b, all, 0));
  return outputs;
}

// Gives the reset gate, the update gate, the candidate and h.
Values gru_cell(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 2, 2);
  const Value h = n.input_of_rank(1, 2, 2);
  const Value sums = add(b, matmul(b, concat(b, {x, h}, 1), n.input(2)), n.input(4));
  const Values gates = split(b, unary(b, UnaryKind::sigmoid, sums), 1, Values(2, size_of(b, h, 1)));
  const Value candidate =
      unary(b, UnaryKind::tanh, add(b, matmul(b, concat(b, {x, mul(b, gates[0], h)}, 1), n.input(3)), n.input(5)));
  return {gates[0], gates[1], candidate, add(b, mul(b, gates[1], sub(b, h, candidate)), candidate)};
}

Recurrent cudnn_layer(TfNode& n) {
  for (const char* name : {"seed", "seed2"}) n.ignore(name);
  n.choice<bool>("input_mode", {{"linear_input", true}});
  if (n.integer("num_proj", 0) != 0) throw unsupported("a projected LSTM is not supported");
  Recurrent op{.cell = n.choice<Cell>("rnn_mode", {{"lstm", Cell::lstm},
                                                   {"gru", Cell::gru_reset_after},
                                                   {"rnn_tanh", Cell::simple},
                                                   {"rnn_relu", Cell::simple}}),
               .direction = n.choice<Direction>(
                   "direction", {{"unidirectional", Direction::forward}, {"bidirectional", Direction::both}})};
  if (n.text("rnn_mode", "") == "rnn_relu") op.candidate = {UnaryKind::relu};
  return op;
}

// cuDNN's parameters are one vector: for each layer and direction W and R, and then likewise both biases. Its gates
// are i, f, g, o, or r, z, n.
class CudnnParameters {
 public:
  CudnnParameters(Builder& b, Value all, const Recurrent& op, Value units)
      : b_(b), all_(all), op_(op), units_(units), read_(integer(b, 0)) {}

  // The next layer's pair, of these sizes after the gates' axis.
  std::array<Value, 2> next(const std::array<Values, 2>& inner_sizes) {
    const Integers gates = op_.cell == Cell::lstm ? Integers{0, 3, 1, 2} : Integers{1, 0, 2};
    std::array<Values, 2> parts;
    for (int part = 0; part < 2 * op_.directions(); ++part) {
      const Value sizes = join_sizes(b_, {mul(b_, units_, op_.gates()), join_sizes(b_, inner_sizes[part % 2])});
      const Value start = std::exchange(read_, add(b_, read_, reduce_axis(b_, ReduceKind::product, sizes, 0)));
      const Value block = reshape(b_, slice(b_, all_, 0, start, read_), sizes);
      parts[part % 2].push_back(op_.cell == Cell::simple ? block : reordered(b_, block, gates));
    }
    return {stack(b_, parts[0], 0), stack(b_, parts[1], 0)};
  }

 private:
  Builder& b_;
  Value all_;
  const Recurrent& op_;
  Value units_;
  Value read_;
};

Values cudnn_rnn(Builder& b, TfNode& n) {
  constexpr int64_t kMostLayers = 1024;
  const Recurrent op = cudnn_layer(n);
  const bool time_major = n.flag("time_major", true);
  const auto swapped = [&](Value x) { return time_major ? x : transpose(b, x, {1, 0, 2}); };
  Value x = swapped(n.input_of_rank(0, 3, 3));
  const Value first_h = swapped(n.input_of_rank(1, 3, 3));
  const Value units = size_of(b, first_h, 2);
  const int d = op.directions();
  const int64_t layers = *b.require_constant(size_of(b, first_h, 0), "the number of layers").data<int64_t>() / d;
  if (layers > kMostLayers) throw over_limit("it has {} layers", layers);
  const float dropout = n.real("dropout", 0);
  if (n.flag("is_training", true) && dropout != 0 && layers > 1)
    throw unsupported("dropout between layers is not supported");
  const Value mask = n.input_count() > 4 ? step_mask(b, size_of(b, x, 0), n.input_of_rank(4, 1, 1)) : every_step(b, x);

  CudnnParameters parameters(b, n.input_of_rank(3, 1, 1), op, units);
  std::vector<std::array<Value, 2>> weights;
  weights.reserve(layers);
  for (int64_t layer = 0; layer < layers; ++layer) {
    weights.push_back(parameters.next({Values{layer == 0 ? size_of(b, x, 2) : mul(b, units, d)}, Values{units}}));
  }
  std::array<Values, 2> last;
  for (int64_t first = 0; const auto& [input_weights, recurrent_weights] : weights) {
    const auto [input_bias, recurrent_bias] = parameters.next({});
    Values inputs{
        x, input_weights, recurrent_weights, input_bias, recurrent_bias, mask, slice(b, first_h, 0, first, first + d)};
    if (op.cell == Cell::lstm) inputs.push_back(slice(b, swapped(n.input(2)), 0, first, first + d));
    const Values outputs = b.emit_all(op, inputs);
    x = merge_axes(b, outputs[0], 2, 4);
    for (size_t state = 1; state < outputs.size(); ++state) last[state - 1].push_back(outputs[state]);
    first += d;
  }
  return {swapped(x), swapped(concat(b, last[0], 0)), op.cell == Cell::lstm ? swapped(concat(b, last[1], 0)) : Value{}};
}

// After three sizes come the matrices and then the biases, in the order that the vector has them.
Value cudnn_parameters(Builder& b, TfNode& n) {
  cudnn_layer(n);
  for (const char* name : {"dropout", "num_params"}) n.ignore(name);
  Values parts = n.inputs(3, n.input_count() - 3);
  for (Value& part : parts) part = flattened(b, part);
  return concat(b, parts, 0);
}

constexpr auto kRules = std::to_array<Rule>({
    {"BlockLSTM", block_lstm<false>},
    {"BlockLSTMV2", block_lstm<true>},
    {"CudnnRNN", cudnn_rnn},
    {"CudnnRNNCanonicalToParams", cudnn_parameters},
    {"CudnnRNNV2", cudnn_rnn},
    {"CudnnRNNV3", cudnn_rnn},
    {"GRUBlockCell", gru_cell},
    {"LSTMBlockCell", lstm_cell},
});

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace inferry::tensorflow
