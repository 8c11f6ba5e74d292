#include "convert/recurrent.h"

#include <algorithm>

#include "convert/loops.h"
#include "ops/arrange.h"
#include "ops/cell_step.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// Masks made from lengths take fewer steps than this.
constexpr int kDeepestMask = 16;

// Whether a value only rises (1), stays (0) or only falls (-1) along the first axis of the `rank` it is broadcast to.
std::optional<int> trend(Value value, int rank, int depth = 0) {
  if (value.rank() < rank || value.dim(0) == 1) return 0;
  if (depth == kDeepestMask) return std::nullopt;
  const auto of_operand = [&](int index, int its_rank) { return trend(value.operand(index), its_rank, depth + 1); };
  const Op& op = value.node->op;
  if (op.as<Range>() != nullptr) return uniform_value(value.operand(2)) > 0 ? std::optional(1) : std::nullopt;
  if (op == Op(Unary{UnaryKind::invert}) && value.element() == ElementType::boolean) {
    const std::optional<int> inner = of_operand(0, rank);
    return inner ? std::optional(-*inner) : inner;
  }
  const bool compares = op == Op(Binary{BinaryKind::less}) || op == Op(Binary{BinaryKind::less_equal});
  if (compares || op == Op(Binary{BinaryKind::add})) {
    const std::optional<int> left = of_operand(0, rank);
    const std::optional<int> right = of_operand(1, rank);
    if (!left || !right || *left * *right != 0) return std::nullopt;
    return *right + (compares ? -*left : *left);
  }
  const auto* squeezed = op.as<Squeeze>();
  const auto* unsqueezed = op.as<Unsqueeze>();
  if ((squeezed != nullptr && std::ranges::count(squeezed->axes, 0) == 0) || unsqueezed != nullptr)
    return of_operand(0, value.operand(0).rank());
  const bool keeps_order = op == Op(Slice{{0}, {1}}) || op.as<Expand>() != nullptr ||
                           (op.as<Cast>() != nullptr && is_index(value.element()));
  return keeps_order ? of_operand(0, rank) : std::nullopt;
}

bool runs_backwards(const Recurrent& op, int direction) { return op.direction == Direction::reverse || direction == 1; }

// x[steps[t, row], row] for each t and row.
Value at_steps(Builder& b, Value x, Value steps) {
  const Value rows = size_of(b, x, 1);
  return gather(b, merge_axes(b, x, 0, 2), add(b, mul(b, steps, rows), positions(b, rows)), 0);
}

// The steps of each row that count, moved to its front.
class Packing {
 public:
  Packing(Builder& b, Value mask)
      : b_(b),
        mask_(mask),
        counts_(cast(b, mask, ElementType::i64)),
        seen_(b.emit(Cumulate{}, {counts_})),
        lengths_(squeeze(b, reduce(b, ReduceKind::sum, counts_, {0}), {0})) {}

  Value lengths() const { return lengths_; }

  Value packed(Value x) const {
    const Value step = expand(b_, positions(b_, size_of(b_, mask_, 0), 0, 2), shape_of(b_, mask_));
    const Value place = select(b_, mask_, sub(b_, seen_, 1), add(b_, lengths_, sub(b_, step, seen_)));
    return at_steps(b_, x, b_.emit(ScatterElements{}, {step, place, step}));
  }

  // One direction's outputs, back at their steps. A masked step gets zeros, or with `first_h` the latest h.
  Value unpacked(Value outputs, bool backwards, Value first_h) const {
    const Value place = backwards ? sub(b_, seen_, counts_) : sub(b_, seen_, 1);
    const Value has_begun = backwards ? less(b_, place, lengths_) : less(b_, integer(b_, 0), seen_);
    const Value has_output = first_h ? has_begun : mask_;
    const Value found = at_steps(b_, outputs, select(b_, has_output, place, integer(b_, 0)));
    return select(b_, unsqueeze(b_, has_output, {2}), found, first_h ? first_h : zero(b_, outputs.element()));
  }

  // A forward direction's h after the last step that counts.
  Value last(Value outputs, Value first_h) const {
    const Value found = at_steps(b_, outputs, binary(b_, BinaryKind::max, sub(b_, lengths_, 1), 0));
    return select(b_, has_steps(), found, first_h);
  }

  // [rows, 1]
  Value has_steps() const { return unsqueeze(b_, less(b_, integer(b_, 0), lengths_), {1}); }

 private:
  Builder& b_;
  Value mask_;
  Value counts_;
  Value seen_;  // How many steps count, up to and with each.
  Value lengths_;
};

// One direction of a Recurrent, as a loop.
class LoopedCell {
 public:
  LoopedCell(const Site& s, const Recurrent& op, int direction)
      : s_(s), op_(op), direction_(direction), units_(s.input(Recurrent::kR).dim(2).value()) {}

  // The last state, and then every h.
  Values run() const {
    Builder& b = s_.builder();
    const auto in_order = [&](Value x) { return runs_backwards(op_, direction_) ? reverse(b, x, 0) : x; };
    const Value x = s_.input(Recurrent::kX);
    Values sequences{in_order(
        add(b, b.emit(MatMul{.transpose_b = true}, {x, operand(Recurrent::kW)}), operand(Recurrent::kInputBias)))};
    const Value mask = s_.input(Recurrent::kMask);
    if (uniform_value(mask) != 1) sequences.push_back(in_order(unsqueeze(b, mask, {2})));
    Values first{operand(Recurrent::kFirstH)};
    if (op_.cell == Cell::lstm) first.push_back(operand(Recurrent::kFirstC));

    Values last = stepping_loop(b, size_of(b, x, 0), first, sequences, [&](Builder& body, auto& state, auto& steps) {
      Values next = step(body, steps[0], state);
      Value output = next[0];
      if (steps.size() > 1) {
        for (size_t i = 0; i < next.size(); ++i) next[i] = select(body, steps[1], next[i], state[i]);
        output = op_.masked_steps_output_h ? next[0] : select(body, steps[1], output, zero(body, output.element()));
      }
      next.push_back(output);
      return next;
    });
    last.back() = in_order(last.back());
    return last;
  }

 private:
  Value operand(Recurrent::Input input) const { return pick(s_.builder(), s_.input(input), 0, direction_); }

  Values step(Builder& b, Value from_x, const Values& state) const {
    const auto bounded = [&](Value x) { return op_.clip ? clip(b, x, -*op_.clip, *op_.clip) : x; };
    const auto from_h = [&](Value h) {
      const Value product = b.emit(MatMul{.transpose_b = true}, {h, operand(Recurrent::kR)});
      const Value bias = operand(Recurrent::kRecurrentBias);
      return uniform_value(bias) == 0 ? product : add(b, product, bias);
    };
    const CellStep cell{
        .cell = op_.cell,
        .units = units_,
        .from_h = from_h,
        .gate = [&](Value x) { return b.emit(op_.gate, {bounded(x)}); },
        .candidate = [&](Value x) { return b.emit(op_.candidate, {bounded(x)}); },
        .output = [&](Value x) { return b.emit(op_.output, {x}); },
        .peepholes = s_.inputs().size() > Recurrent::kPeepholes ? operand(Recurrent::kPeepholes) : Value(),
        .coupled_gates = op_.coupled_gates,
    };
    return cell.next_state(b, from_x, state);
  }

  const Site& s_;
  const Recurrent& op_;
  int direction_;
  int64_t units_;
};

// Runs the steps that count first. h is then read where they end, and an LSTM's c is held by one more input, which
// shuts the input gate and opens the forget gate.
Values unmasked_direction(const Site& s, const Recurrent& op, int direction) {
  constexpr float kSaturating = 1e4;
  Builder& b = s.builder();
  const bool backwards = runs_backwards(op, direction);
  const auto in_order = [&](Value x) { return backwards ? reverse(b, x, 0) : x; };
  Values inputs = s.inputs();
  for (int i = Recurrent::kW; i < std::ssize(inputs); ++i) {
    if (i != Recurrent::kMask) inputs[i] = slice(b, inputs[i], 0, direction, direction + 1);
  }
  const Value mask = in_order(inputs[Recurrent::kMask]);
  const Packing packing(b, mask);
  Value& x = inputs[Recurrent::kX] = in_order(inputs[Recurrent::kX]);
  if (trend(mask, 2).value_or(1) > 0) x = packing.packed(x);
  const Value nothing = zero(b, x.element());
  if (op.cell == Cell::lstm) {
    const Value counts = unsqueeze(b, step_mask(b, size_of(b, x, 0), packing.lengths()), {2});
    x = concat(b, {select(b, counts, x, nothing), cast(b, unary(b, UnaryKind::invert, counts), x.element())}, 2);
    const Value by_gate =
        cast(b, b.constant(Tensor::of<float>({1, 4, 1}, {-kSaturating, 0, kSaturating, 0})), x.element());
    inputs[Recurrent::kW] =
        concat(b, {inputs[Recurrent::kW], repeat(b, by_gate, 1, size_of(b, inputs[Recurrent::kR], 2))}, 2);
  }
  inputs[Recurrent::kMask] = filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, 2));
  Recurrent forward = op;
  forward.direction = Direction::forward;
  const Values outputs = b.emit_all(forward, inputs);

  const Value every_h = squeeze(b, outputs[0], {2});
  const Value first_h = squeeze(b, inputs[Recurrent::kFirstH], {0});
  Values results{packing.last(every_h, first_h)};
  if (op.cell == Cell::lstm) results.push_back(squeeze(b, outputs[2], {0}));
  results.push_back(in_order(packing.unpacked(every_h, false, op.masked_steps_output_h ? first_h : Value())));
  return results;
}

// Recurrent's outputs, from the last state and every h of each direction.
Values by_direction(const Site& s, const Recurrent& op, FunctionRef<Values(int)> run) {
  Builder& b = s.builder();
  std::vector<Values> parts(s.outputs().size());
  for (int direction = 0; direction < op.directions(); ++direction) {
    const Values last = run(direction);
    parts[0].push_back(unsqueeze(b, last.back(), {2}));
    for (size_t i = 1; i < parts.size(); ++i) parts[i].push_back(unsqueeze(b, last[i - 1], {0}));
  }
  Values outputs;
  for (const Values& directions : parts) outputs.push_back(concat(b, directions, outputs.empty() ? 2 : 0));
  return outputs;
}

}  // namespace

Values with_lengths(const Site& s, const Recurrent& op, PaddedLayer layer) {
  Builder& b = s.builder();
  const Value x = s.input(Recurrent::kX);
  const Value mask = s.input(Recurrent::kMask);
  if (uniform_value(mask) == 1) return layer(x, {});

  const Packing packing(b, mask);
  const bool is_packed = trend(mask, 2).value_or(1) <= 0;
  Values outputs = layer(is_packed ? x : packing.packed(x), cast(b, packing.lengths(), ElementType::i32));
  if (!is_packed || op.masked_steps_output_h) {
    Values directions;
    for (int d = 0; d < op.directions(); ++d) {
      const Value first_h = op.masked_steps_output_h ? pick(b, s.input(Recurrent::kFirstH), 0, d) : Value();
      directions.push_back(
          unsqueeze(b, packing.unpacked(pick(b, outputs[0], 2, d), runs_backwards(op, d), first_h), {2}));
    }
    outputs[0] = concat(b, directions, 2);
  }
  // Runtimes differ on the last state of a row that has no steps.
  for (int i = 1; i < std::ssize(outputs); ++i)
    outputs[i] = select(b, packing.has_steps(), outputs[i], s.input(Recurrent::kFirstH + i - 1));
  return outputs;
}

std::vector<Unary> activations_of(const Recurrent& op) {
  if (op.cell == Cell::simple) return {op.candidate};
  if (op.cell == Cell::lstm) return {op.gate, op.candidate, op.output};
  return {op.gate, op.candidate};
}

Values without_mask(const Site& s, const Recurrent& op) {
  if (op.cell == Cell::lstm && op.gate.kind != UnaryKind::sigmoid) return as_loop(s, op);
  return by_direction(s, op, [&](int direction) { return unmasked_direction(s, op, direction); });
}

Values as_loop(const Site& s, const Recurrent& op) {
  if (!s.input(Recurrent::kR).dim(2).is_fixed()) return {};
  return by_direction(s, op, [&](int direction) { return LoopedCell(s, op, direction).run(); });
}

}  // namespace inferry::conversion
