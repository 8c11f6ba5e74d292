#include "formats/keras/layers/cell.h"

#include "formats/keras/layers/activation.h"
#include "formats/keras/layers/convolution.h"
#include "ops/arrange.h"
#include "ops/cell_step.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/scan.h"

namespace inferry::keras {

RecurrentCell::RecurrentCell(Builder& b, LayerCall& n, const Dim& inputs) : b_(b), n_(n) {
  const std::string& type = n.layer().type;
  const bool is_cudnn = type.starts_with("CuDNN");
  if (type.find("GRU") != std::string::npos) {
    op_.cell = n.flag("reset_after") || is_cudnn ? Cell::gru_reset_after : Cell::gru;
  } else if (type.starts_with("SimpleRNN")) {
    op_.cell = Cell::simple;
  } else if (type.find("LSTM") == std::string::npos) {
    throw unsupported("{} is not a recurrent cell", type).with_remedy(kSavedModelRemedy);
  }
  if (type.starts_with("Conv")) {
    read_convolution_weights(inputs);
    return;
  }
  read_dense_weights(inputs);
  is_fusable_ = true;
  if (is_cudnn) return;
  const std::optional<Unary> gate = activation_as_unary(n, "recurrent_activation");
  const std::optional<Unary> candidate = activation_as_unary(n, "activation");
  is_fusable_ = gate && candidate;
  if (!is_fusable_) return;
  if (op_.cell != Cell::simple) op_.gate = *gate;
  op_.candidate = op_.output = *candidate;
}

// Keras has an LSTM's gates as i, f, g, o.
Value RecurrentCell::in_gate_order(Value x) const {
  if (op_.cell != Cell::lstm) return x;
  return merge_axes(b_, gather(b_, split_axis(b_, x, 0, 4), integers(b_, {0, 3, 1, 2}), 0), 0, 2);
}

void RecurrentCell::read_dense_weights(const Dim& inputs) {
  units_ = n_.count("units");
  const int64_t gates = op_.gates();
  const int64_t width = gates * units_;
  kernel_ = n_.weight({inputs, width});
  recurrent_kernel_ = n_.weight({units_, width});
  // Keras loads cuDNN's weights into its ordinary layers too, and knows them by their double bias.
  const std::vector<Tensor>& saved = n_.layer().weights;
  const bool from_cudnn = saved.size() == 3 && saved[2].shape() == Shape{2 * width} &&
                          (op_.cell == Cell::lstm || op_.cell == Cell::gru_reset_after);
  for (Value* matrix : {&kernel_, &recurrent_kernel_}) {
    // cuDNN reads the numbers of each gate's [inputs, units] as [units, inputs].
    *matrix = from_cudnn ? reshape(b_, move_axis(b_, split_axis(b_, *matrix, 1, gates), 1, 0), {width, -1})
                         : transpose(b_, *matrix, {1, 0});
    *matrix = in_gate_order(*matrix);
  }
  if (n_.flag("use_bias", true) && (from_cudnn || op_.cell == Cell::gru_reset_after)) {
    const Value pair = reshape(b_, n_.weight(from_cudnn ? Dims{2 * width} : Dims{2, width}), {2, width});
    bias_ = in_gate_order(pick(b_, pair, 0, 0));
    recurrent_bias_ = in_gate_order(pick(b_, pair, 0, 1));
  } else {
    bias_ = in_gate_order(bias_or_zeros(b_, n_, width));
    recurrent_bias_ = filled(b_, bias_.element(), 0, integers(b_, {width}));
  }
}

void RecurrentCell::read_convolution_weights(const Dim& inputs) {
  const std::string& type = n_.layer().type;
  units_ = n_.count("filters");
  n_.ignore("rank");
  window_ = read_window(n_, "kernel_size", type[type.size() - 2] - '0');
  kernel_ = in_gate_order(convolution_kernel(b_, n_, *window_, inputs, 4 * units_));
  recurrent_kernel_ = in_gate_order(convolution_kernel(b_, n_, *window_, units_, 4 * units_));
  bias_ = in_gate_order(bias_or_zeros(b_, n_, 4 * units_));
  recurrent_bias_ = filled(b_, bias_.element(), 0, integers(b_, {4 * units_}));
}

bool RecurrentCell::pairs_with(const RecurrentCell& other) const {
  return is_fusable_ && other.is_fusable_ && op_ == other.op_ && units_ == other.units_;
}

Unrolled RecurrentCell::unroll(const Run& run) const {
  const int rank = 3 + (window_ ? window_->rank() : 0);
  if (run.x.rank() != rank) throw invalid("its input must have rank {}, not {}", rank, run.x.rank());
  if (!is_fusable_) return looped(run);
  Unrolled result = fused({this}, run);
  result.sequence = squeeze(b_, result.sequence, {2});
  return result;
}

Unrolled RecurrentCell::unroll_pair(const RecurrentCell& other, const Run& run) const {
  return fused({this, &other}, run);
}

Unrolled RecurrentCell::fused(const std::vector<const RecurrentCell*>& cells, const Run& run) const {
  const int directions = static_cast<int>(cells.size());
  Recurrent op = op_;
  if (run.backwards) op.direction = Direction::reverse;
  if (directions == 2) op.direction = Direction::both;
  op.masked_steps_output_h = run.mask && run.masked_steps_output_h;

  const auto stacked = [&](const auto& part_of) {
    Values parts;
    for (int direction = 0; direction < directions; ++direction)
      parts.push_back(unsqueeze(b_, part_of(direction), {0}));
    return concat(b_, parts, 0);
  };
  Values inputs{run.x};
  for (const auto weight : {&RecurrentCell::kernel_, &RecurrentCell::recurrent_kernel_, &RecurrentCell::bias_,
                            &RecurrentCell::recurrent_bias_}) {
    inputs.push_back(stacked([&](int direction) { return cells[direction]->*weight; }));
  }
  inputs.push_back(run.mask ? run.mask : filled(b_, ElementType::boolean, 1, sizes_of(b_, run.x, 0, 2)));
  const Value state_sizes = join_sizes(b_, {integer(b_, directions), size_of(b_, run.x, 1), integer(b_, units_)});
  for (int part = 0; part < state_count(); ++part) {
    inputs.push_back(run.first.empty() ? filled(b_, run.x.element(), 0, state_sizes) : stacked([&](int direction) {
      return run.first[direction * state_count() + part];
    }));
  }
  const Values outputs = b_.emit_all(op, inputs);
  Unrolled result{outputs.front()};
  for (int direction = 0; direction < directions; ++direction) {
    for (int part = 1; part <= state_count(); ++part) {
      result.state.push_back(squeeze(b_, slice(b_, outputs[part], 0, direction, direction + 1), {0}));
    }
  }
  return result;
}

Values RecurrentCell::step(Builder& b, Value from_x, const Values& state) const {
  const auto from_h = [&](Value h) {
    if (!window_) return add(b, b.emit(MatMul{.transpose_b = true}, {h, recurrent_kernel_}), recurrent_bias_);
    Window same{.padding = Padding::same_upper};
    for (const WindowAxis& axis : window_->axes) same.axes.push_back({axis.size});
    return b.emit(Conv{same}, {h, recurrent_kernel_, recurrent_bias_});
  };
  const auto gate = [&](Value x) { return activate(b, n_, x, "recurrent_activation"); };
  const auto squash = [&](Value x) { return activate(b, n_, x); };
  return CellStep{op_.cell, units_, from_h, gate, squash, squash}.next_state(b, from_x, state);
}

Unrolled RecurrentCell::looped(const Run& run) const {
  const Value from_x = window_ ? split_axis(b_, b_.emit(Conv{*window_}, {merge_axes(b_, run.x, 0, 2), kernel_, bias_}),
                                            0, {sizes_of(b_, run.x, 0, 2)})
                               : add(b_, b_.emit(MatMul{.transpose_b = true}, {run.x, kernel_}), bias_);
  const Value state_sizes = join_sizes(b_, {sizes_of(b_, from_x, 1, from_x.rank() - 1), integer(b_, units_)});
  const Values first =
      run.first.empty() ? Values(state_count(), filled(b_, from_x.element(), 0, state_sizes)) : run.first;
  const auto in_order = [&](Value x) { return run.backwards ? reverse(b_, x, 0) : x; };
  Values sequences{in_order(from_x)};
  if (run.mask) sequences.push_back(in_order(with_trailing_rank(b_, run.mask, from_x.rank())));

  Values last = build_scan(b_, first, sequences, 1, [&](Builder& b, const Values& state, const Values& steps) {
    Values next = step(b, steps.front(), state);
    Value output = next.front();
    if (run.mask) {
      for (size_t part = 0; part < next.size(); ++part) next[part] = select(b, steps[1], next[part], state[part]);
      output = run.masked_steps_output_h ? next.front() : select(b, steps[1], output, zero(b, output.element()));
    }
    next.push_back(output);
    return next;
  });
  // The loop does not know how long its list will be.
  const Value sequence = reshape(b_, last.back(), join_sizes(b_, {size_of(b_, from_x, 0), state_sizes}));
  last.pop_back();
  return {in_order(sequence), std::move(last)};
}

}  // namespace inferry::keras
