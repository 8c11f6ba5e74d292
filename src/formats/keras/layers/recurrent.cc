#include <deque>

#include "formats/keras/layers/cell.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"

namespace inferry::keras {
namespace {

// What a recurrent layer is called with, as Keras lays it out.
struct Arguments {
  Arguments(Builder& b, LayerCall& n) : x(n.real_input()), mask(n.mask()) {
    Flows given(n.inputs().begin() + 1, n.inputs().end());
    if (const Flows named = n.flows(n.find({"initial_state", 1})); given.empty()) given = named;
    for (const Flow& state : given) first.push_back(cast(b, state.value, x.element()));
    // Keras 3 hands a layer the mask of its input only if that is its one tensor argument.
    if (n.version().at_least(3) && !first.empty() && !n.has("mask")) mask = {};
    if (x.rank() < 3) throw invalid("its input must have rank 3 or more, but has shape {}", to_string(x.dims()));
  }

  Value x;
  Value mask;
  Values first;  // Empty for zeros.
};

// A recurrent layer: one cell, or a stack of them.
class Stack {
 public:
  Stack(Builder& b, LayerCall& n, const Arguments& in) : b_(b), n_(n), time_major_(n.flag("time_major")) {
    if (is_stateful() && !in.first.empty()) {
      throw unsupported("stateful=True is not supported with an initial state").with_remedy(kSavedModelRemedy);
    }
    n.ignore("return_state zero_output_for_mask");
    channels_first_ = n.channels_first();
    Dim inputs = in.x.dim(channels_first_ ? 2 : in.x.rank() - 1);
    if (n.layer().type != "RNN") {
      cells_.emplace_back(b, n, inputs);
      return;
    }
    const Layer& cell = n.layer().inner.front();
    for (const Layer& part : cell.type == "StackedRNNCells" ? std::span(cell.inner) : std::span(&cell, 1)) {
      LayerCall& call = calls_.emplace_back(n.import(), part, no_arguments_, Flows{});
      inputs = cells_.emplace_back(b, call, inputs).units();
    }
    if (cells_.empty()) throw invalid("it has no cells");
  }

  bool is_stateful() const { return n_.flag("stateful"); }
  bool backwards() const { return n_.flag("go_backwards"); }
  bool returns_sequences() const { return n_.flag("return_sequences"); }
  bool returns_state() const { return n_.flag("return_state"); }
  int step_axis() const { return time_major_ ? 0 : 1; }

  // The output, in the order of the input's steps, and then the state.
  Values run(Arguments in, bool zeroes_masked) const {
    if (is_stateful()) {
      in.first = n_.import().states[&n_.layer()];
      if (in.first.empty() && !n_.import().types_only) {
        throw unsupported("stateful=True needs a model whose inputs have shapes and whose layers are all supported")
            .with_remedy(kSavedModelRemedy);
      }
    }
    RecurrentCell::Run run = prepare(in, zeroes_masked, 1);
    const Values first = std::move(run.first);
    // Until Keras 2.2.3 the last cell's state came first.
    const bool last_cell_first = !n_.version().at_least(2, 2, 3);
    Values state;
    Unrolled result;
    for (const RecurrentCell& cell : cells_) {
      const auto at = last_cell_first ? std::ssize(first) - std::ssize(state) - cell.state_count() : std::ssize(state);
      run.first = first.empty() ? first : Values(first.begin() + at, first.begin() + at + cell.state_count());
      result = cell.unroll(run);
      state.insert(last_cell_first ? state.begin() : state.end(), result.state.begin(), result.state.end());
      run.x = result.sequence;
    }
    if (run.mask && cells_.size() > 1 && !last_cell_first && !starts_from_zeros()) {
      throw unsupported("with a mask, this version of Keras outputs the wrong cell's state")
          .with_remedy(kSavedModelRemedy);
    }
    Values outputs{output(run, result, !first.empty())};
    for (const Value part : state) outputs.push_back(channels_first_ ? to_channels_first(b_, part) : part);
    if (is_stateful()) n_.import().states[&n_.layer()].assign(outputs.begin() + 1, outputs.end());
    return outputs;
  }

  bool pairs_with(const Stack& other, const Arguments& in) const {
    return cells_.size() == 1 && other.cells_.size() == 1 && cells_.front().pairs_with(other.cells_.front()) &&
           !backwards() && other.backwards() && time_major_ == other.time_major_ && in.x.rank() == 3 &&
           returns_sequences() == other.returns_sequences() && (!in.mask || in.first.empty()) && !is_stateful() &&
           !other.is_stateful();
  }

  // The outputs of both directions, on an axis before the last, and then the state.
  Values run_pair(const Stack& other, const Arguments& in, bool zeroes_masked) const {
    Unrolled result = cells_.front().unroll_pair(other.cells_.front(), prepare(in, zeroes_masked, 2));
    Values& outputs = result.state;
    const Value last =
        concat(b_, {unsqueeze(b_, outputs.front(), {1}), unsqueeze(b_, outputs[outputs.size() / 2], {1})}, 1);
    outputs.insert(outputs.begin(), returns_sequences() ? swap_steps(result.sequence) : last);
    return outputs;
  }

  void require_all_read() const {
    for (const LayerCall& call : calls_) call.require_all_read();
  }

 private:
  Value swap_steps(Value x) const { return time_major_ ? x : move_axis(b_, x, 1, 0); }

  // Before the first step that counts, newer versions output zeros where older ones output the first state.
  bool starts_from_zeros() const { return n_.version().in_tensorflow || n_.version().at_least(2, 3); }

  RecurrentCell::Run prepare(const Arguments& in, bool zeroes_masked, size_t directions) const {
    size_t count = 0;
    for (const RecurrentCell& cell : cells_) count += directions * cell.state_count();
    if (!in.first.empty() && in.first.size() != count) {
      throw invalid("it takes {} initial states, but is given {}", count, in.first.size());
    }
    RecurrentCell::Run run{
        swap_steps(channels_first_ ? move_axis(b_, in.x, 2, -1) : in.x), {}, in.first, backwards(), !zeroes_masked};
    for (Value& state : run.first) state = channels_first_ ? to_channels_last(b_, state) : state;
    if (in.mask) run.mask = swap_steps(squeeze(b_, in.mask, axes_from(2, in.mask.rank())));
    return run;
  }

  Value output(const RecurrentCell::Run& run, const Unrolled& result, bool has_first) const {
    Value sequence = result.sequence;
    const bool hides_first = run.mask && has_first && run.masked_steps_output_h && starts_from_zeros();
    if (hides_first) {
      const Value seen = b_.emit(Cumulate{.backwards = run.backwards}, {cast(b_, run.mask, ElementType::i32)});
      sequence = select(b_, with_trailing_rank(b_, cast(b_, seen, ElementType::boolean), sequence.rank()), sequence,
                        zero(b_, sequence.element()));
    }
    if (returns_sequences()) return channels_first_ ? move_axis(b_, swap_steps(sequence), -1, 2) : swap_steps(sequence);
    const bool is_state = !run.mask || (run.masked_steps_output_h && !hides_first);
    const Value last = is_state ? result.state.front() : pick(b_, sequence, 0, run.backwards ? 0 : -1);
    return channels_first_ ? to_channels_first(b_, last) : last;
  }

  Builder& b_;
  LayerCall& n_;
  bool time_major_;
  bool channels_first_ = false;
  Call no_arguments_;
  std::deque<LayerCall> calls_;  // Of cells that are layers of their own.
  std::vector<RecurrentCell> cells_;
};

Flows recurrent(Builder& b, LayerCall& n) {
  const Arguments in(b, n);
  const Stack stack(b, n, in);
  const Values values = stack.run(in, n.flag("zero_output_for_mask"));
  stack.require_all_read();
  Flows outputs{{values.front()}};
  if (stack.returns_sequences()) {
    outputs.front() = {stack.backwards() ? reverse(b, values.front(), stack.step_axis()) : values.front(), n.mask()};
  }
  for (size_t part = 1; stack.returns_state() && part < values.size(); ++part) outputs.push_back({values[part]});
  return outputs;
}

Values merge_directions(Builder& b, LayerCall& n, Value forward, Value backward) {
  if (!n.has("merge_mode")) return {forward, backward};
  const std::string mode = n.text("merge_mode");
  if (mode == "concat") return {concat(b, {forward, backward}, -1)};
  if (mode == "mul") return {mul(b, forward, backward)};
  if (mode == "sum") return {add(b, forward, backward)};
  if (mode != "ave") n.refuse("merge_mode");
  return {mul(b, add(b, forward, backward), 0.5)};
}

Flows bidirectional(Builder& b, LayerCall& n) {
  const Arguments in(b, n);
  const Call no_arguments;
  LayerCall forward_call(n.import(), n.layer().inner[0], no_arguments, {});
  LayerCall backward_call(n.import(), n.layer().inner[1], no_arguments, {});
  const Stack forward(b, forward_call, in);
  const Stack backward(b, backward_call, in);
  const bool zeroes_masked = forward.returns_sequences() && n.version().in_tensorflow && n.version().at_least(2, 2);

  Values merged;
  Values state;
  if (forward.pairs_with(backward, in)) {
    state = forward.run_pair(backward, in, zeroes_masked);
    const Value pair = state.front();
    const int axis = pair.rank() - 2;
    merged = n.find("merge_mode").text == "concat"
                 ? Values{merge_axes(b, pair, axis, axis + 2)}
                 : merge_directions(b, n, pick(b, pair, axis, 0), pick(b, pair, axis, 1));
  } else {
    std::array<Arguments, 2> halves{in, in};
    halves[0].first.resize(in.first.size() / 2);
    halves[1].first.erase(halves[1].first.begin(), halves[1].first.begin() + std::ssize(halves[0].first));
    state = forward.run(halves[0], zeroes_masked);
    Values other = backward.run(halves[1], zeroes_masked);
    // Keras turns the second sequence round, whichever way it ran.
    if (forward.returns_sequences() && forward.backwards()) state[0] = reverse(b, state[0], forward.step_axis());
    if (forward.returns_sequences() && !backward.backwards()) other[0] = reverse(b, other[0], forward.step_axis());
    merged = merge_directions(b, n, state[0], other[0]);
    state.insert(state.end(), other.begin() + 1, other.end());
  }
  for (const LayerCall* call : {&forward_call, &backward_call}) call->require_all_read();
  for (const Stack* stack : {&forward, &backward}) stack->require_all_read();

  Flows outputs;
  const bool keeps_mask = forward.returns_sequences() && !n.version().at_least(3, 16);
  for (const Value value : merged) outputs.push_back({value, keeps_mask ? n.mask() : Value{}});
  for (size_t part = 1; forward.returns_state() && part < state.size(); ++part) outputs.push_back({state[part]});
  return outputs;
}

Flows cell_alone(Builder& /*b*/, LayerCall& /*n*/) {
  throw unsupported("a cell outside an RNN layer is not supported").with_remedy(kSavedModelRemedy);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Bidirectional", bidirectional},
    {"ConvLSTM1D ConvLSTM2D ConvLSTM3D CuDNNGRU CuDNNLSTM GRU LSTM SimpleRNN", recurrent, kernels_and_biases<2>},
    {"GRUCell LSTMCell SimpleRNNCell", cell_alone, kernels_and_biases<2>},
    {"RNN", recurrent},
    {"StackedRNNCells", cell_alone},
});

}  // namespace

Rules recurrent_rules() { return kRules; }

}  // namespace inferry::keras
