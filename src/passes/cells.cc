#include "passes/cells.h"

#include <algorithm>

#include "ops/arrange.h"
#include "ops/check.h"
#include "ops/formulas.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/recurrent.h"
#include "ops/scan_form.h"
#include "ops/shape.h"
#include "passes/patterns.h"

namespace inferry {
namespace {

// Real cells add up a handful of things.
constexpr int kDeepestSum = 8;
// An input that no product reads gets square weights.
constexpr int64_t kWidestBareInput = 4096;

// source @ weights. The weights are a constant outside the loop, or null if there is no product.
struct Term {
  Value source;
  Value weights;
};

// What a gate's function is applied to: terms, and a constant vector.
struct Sum {
  std::vector<Term> terms;
  Value bias;
};

struct Gate {
  Unary function;
  Sum sum;
};

// A value of the body, which is `fresh` at the steps that count and `otherwise` at those that are masked.
struct Masked {
  Value fresh;
  Value otherwise;
  Value mask;  // Outside the loop, as [steps, rows].
};

// Both orders of a commutative op's operands.
std::vector<std::pair<Value, Value>> pairs_of(Value value, BinaryKind kind) {
  const Values both = operands_of(value, kind);
  if (both.empty()) return {};
  return {{both[0], both[1]}, {both[1], both[0]}};
}

class CellFinder {
 public:
  // `h` is the state to take for the hidden one.
  CellFinder(const Patch& p, Purpose purpose, int h)
      : b_(p.builder()),
        is_for_running_(purpose == Purpose::running),
        scan_(*p.is<Scan>()),
        inputs_(p.inputs()),
        body_(*scan_.bodies.front()),
        states_{h},
        h_(body_.inputs()[h]),
        units_(h_.dim(1).fixed().value_or(0)),
        next_h_(unmasked(body_.outputs()[h], h_)) {}

  Values find() {
    if (h_.element() != ElementType::f32 || units_ == 0 || !keeps(next_h_, h_)) return {};
    if (!(is_lstm() || is_gru() || is_simple())) return {};
    const Values layer = layer_inputs();
    return layer.empty() ? Values{} : results(layer);
  }

 private:
  // For an input of the body, what it is taken from. Otherwise the value itself.
  Value outside(Value value) const {
    const auto position = std::ranges::find(body_.inputs(), value) - body_.inputs().begin();
    const bool is_given = position >= scan_.states && position < std::ssize(body_.inputs());
    return is_given ? inputs_[Scan::kFirstState + position] : value;
  }
  Value first(int state) const { return inputs_[Scan::kFirstState + state]; }
  bool is_all(Value value, double number) const { return uniform_value(outside(value)) == number; }

  // What is left of a dropout is a product with ones.
  Value undropped(Value value) const {
    for (const auto& [x, ones] : pairs_of(value, BinaryKind::mul)) {
      if (x.dims() == value.dims() && is_all(ones, 1)) return x;
    }
    return value;
  }

  // A mask has been spread over the units. This gives it as [steps, rows], or null.
  Value mask_of(Value condition) const {
    Value mask = outside(condition);
    const auto only_spreads = [](Value value) {
      if (value.made_by<Expand>() != nullptr) return value.operand(0).rank() == value.rank();
      return value.node->op.traits().is_view && value.operand(0).rank() >= 2 &&
             std::equal(value.dims().begin(), value.dims().begin() + 2, value.operand(0).dims().begin());
    };
    if (mask == condition || mask.rank() != 3) return {};
    while (only_spreads(mask)) mask = mask.operand(0);
    return product(std::span(mask.dims()).subspan(2)) == 1 ? squeeze(b_, mask, axes_from(2, mask.rank())) : Value();
  }

  // The branch that is `other`, or else is not the fresh h, is taken to be for the masked steps.
  Masked unmasked(Value value, Value other) const {
    const Value mask = value.made_by<Select>() != nullptr ? mask_of(value.operand(0)) : Value();
    if (!mask) return {value};
    const bool is_inverted = other ? value.operand(1) == other : value.operand(2) == next_h_.fresh;
    if (!is_inverted) return {value.operand(1), value.operand(2), mask};
    return {value.operand(2), value.operand(1), unary(b_, UnaryKind::invert, mask)};
  }
  bool keeps(const Masked& next, Value state) const {
    return next.mask == next_h_.mask && (!next.mask || next.otherwise == state);
  }

  Value zeros(const Shape& shape) const { return b_.constant(Tensor::zeros(ElementType::f32, shape)); }
  Value weights_of(const Term& term, int64_t width) const {
    if (term.weights || is_for_running_ || width > kWidestBareInput) return term.weights;
    Tensor identity = Tensor::zeros(ElementType::f32, {width, width});
    for (int64_t i = 0; i < width; ++i) identity.data<float>()[i * (width + 1)] = 1;
    return b_.constant(identity);
  }

  // Follows sums, products with constants and slices of columns, inside the loop and on out of it.
  std::optional<Sum> sum_of(Value value, int64_t width, int depth = 0) const {
    value = undropped(outside(value));
    if (const auto constants = per_channel(value, width)) return Sum{{}, b_.constant(Tensor::vector(*constants))};
    if (value.rank() == 0 || value.dims().back() != width || depth > kDeepestSum) return std::nullopt;
    if (const Values parts = operands_of(value, BinaryKind::add); !parts.empty()) {
      std::optional<Sum> sum = sum_of(parts[0], width, depth + 1);
      const std::optional<Sum> more = sum_of(parts[1], width, depth + 1);
      if (!sum || !more) return std::nullopt;
      sum->terms.insert(sum->terms.end(), more->terms.begin(), more->terms.end());
      return Sum{sum->terms, add(b_, sum->bias, more->bias)};
    }
    if (cuts_columns(value)) return columns_of(value, value.operand(0), depth);
    const auto* product = value.made_by<MatMul>();
    const Tensor* weights = product != nullptr ? value.operand(1).constant() : nullptr;
    if (weights == nullptr || weights->rank() != 2) return Sum{{{value}}, zeros({width})};
    const Value matrix = move_axis(b_, b_.constant(*weights), product->transpose_b ? 1 : 0, 0);
    return Sum{{{undropped(outside(value.operand(0))), matrix}}, zeros({width})};
  }

  static bool cuts_columns(Value value) { return value.node->op == Op(Slice{{value.rank() - 1}, {1}}); }

  // The columns of `whole` that `cut` takes of its own input.
  std::optional<Sum> columns_of(Value cut, Value whole, int depth) const {
    const int64_t width = cut.operand(0).dims().back().fixed().value_or(0);
    const Tensor* start = cut.operand(1).constant();
    const Tensor* end = cut.operand(2).constant();
    if (width == 0 || start == nullptr || end == nullptr) return std::nullopt;
    std::optional<Sum> sum = sum_of(whole, width, depth + 1);
    if (!sum) return sum;
    const auto columns = [&](Value x) { return slice(b_, x, -1, to_integers(*start)[0], to_integers(*end)[0]); };
    for (Term& term : sum->terms) {
      term.weights = weights_of(term, width);
      if (!term.weights) return std::nullopt;
      term.weights = columns(term.weights);
    }
    return Sum{sum->terms, columns(sum->bias)};
  }

  // Keras 2 spells its hard sigmoid out.
  static std::optional<std::pair<Unary, Value>> activation_of(Value value) {
    if (const auto* function = value.made_by<Unary>()) return std::pair(*function, value.operand(0));
    const std::optional<Clamp> clamp = as_clamp(value.node->op, value.node->inputs);
    if (!clamp || clamp->low != 0 || clamp->high != 1) return std::nullopt;
    for (const auto& [scaled, shift] : pairs_of(clamp->x, BinaryKind::add)) {
      for (const auto& [x, slope] : pairs_of(scaled, BinaryKind::mul)) {
        const std::optional<float> alpha = scalar_of(slope);
        const std::optional<float> beta = scalar_of(shift);
        if (alpha && beta) return std::pair(Unary{UnaryKind::hard_sigmoid, *alpha, *beta}, x);
      }
    }
    return std::nullopt;
  }

  std::optional<Gate> gate_of(Value value) const {
    // TensorFlow 1's GRU computes two gates as one.
    const bool is_cut = cuts_columns(value) && value.dims().back() == units_;
    const auto activation = activation_of(is_cut ? value.operand(0) : value);
    if (!activation) return std::nullopt;
    const std::optional<Sum> sum =
        is_cut ? columns_of(value, activation->second, 0) : sum_of(activation->second, units_);
    return sum ? std::optional(Gate{activation->first, *sum}) : std::nullopt;
  }

  // Takes these as the gates, in Recurrent's order, if all but the last have one function.
  bool accept(Cell cell, const Values& values) {
    gates_.clear();
    for (const Value value : values) {
      const std::optional<Gate> gate = gate_of(value);
      if (!gate || (gates_.size() + 1 < values.size() && !gates_.empty() && gate->function != gates_[0].function))
        return false;
      gates_.push_back(*gate);
    }
    op_.cell = cell;
    op_.candidate = gates_.back().function;
    if (cell != Cell::simple) op_.gate = gates_.front().function;
    return true;
  }

  bool is_simple() { return accept(Cell::simple, {next_h_.fresh}); }

  // h = o * output(c), with c = f * c + i * g
  bool is_lstm() {
    for (int state = 0; state < scan_.states; ++state) {
      const Masked next_c = unmasked(body_.outputs()[state], body_.inputs()[state]);
      for (const auto& [o, squashed] : pairs_of(next_h_.fresh, BinaryKind::mul)) {
        const auto output = activation_of(squashed);
        if (!output || output->second != next_c.fresh || !keeps(next_c, body_.inputs()[state])) continue;
        if (state == states_[0] || !is_lstm_memory(next_c.fresh, body_.inputs()[state], o)) continue;
        op_.output = output->first;
        states_.push_back(state);
        return true;
      }
    }
    return false;
  }

  bool is_lstm_memory(Value next_c, Value c, Value o) {
    for (const auto& [kept, admitted] : pairs_of(next_c, BinaryKind::add)) {
      for (const auto& [f, old] : pairs_of(kept, BinaryKind::mul)) {
        for (const auto& [i, g] : pairs_of(admitted, BinaryKind::mul)) {
          if (old == c && accept(Cell::lstm, {i, o, f, g})) return true;
        }
      }
    }
    return false;
  }

  // h = z * h + (1 - z) * n, or z * (h - n) + n
  bool is_gru() {
    for (const auto& [kept, rest] : pairs_of(next_h_.fresh, BinaryKind::add)) {
      for (const auto& [z, old] : pairs_of(kept, BinaryKind::mul)) {
        if (operands_of(old, BinaryKind::sub) == Values{h_, rest}) return is_gru_candidate(z, rest);
        for (const auto& [opposite, n] : pairs_of(rest, BinaryKind::mul)) {
          const Values parts = operands_of(opposite, BinaryKind::sub);
          if (undropped(old) == h_ && !parts.empty() && is_all(parts[0], 1) && parts[1] == z)
            return is_gru_candidate(z, n);
        }
      }
    }
    return false;
  }

  // One of n's terms is (r * h) @ R, or r * (h @ R + bias). It is rewritten as if there were no r.
  bool is_gru_candidate(Value z, Value n) {
    const std::optional<Gate> candidate = gate_of(n);
    const auto is_inside = [this](const Term& term) { return body_.owns(term.source); };
    if (!candidate || std::ranges::count_if(candidate->sum.terms, is_inside) != 1) return false;
    const Term reset = *std::ranges::find_if(candidate->sum.terms, is_inside);
    for (const auto& [r, recalled] : pairs_of(reset.source, BinaryKind::mul)) {
      const std::optional<Sum> sum =
          reset.weights ? Sum{{{undropped(recalled), reset.weights}}, zeros({units_})} : sum_of(recalled, units_);
      if (!sum || sum->terms.size() != 1 || sum->terms[0].source != h_) continue;
      if (!accept(reset.weights ? Cell::gru : Cell::gru_reset_after, {z, r, n})) continue;
      *std::ranges::find_if(gates_.back().sum.terms, is_inside) = sum->terms[0];
      recalled_bias_ = sum->bias;
      return true;
    }
    return false;
  }

  // [1, gates * units, the source's width], or null.
  Value weights_for(Value source) const {
    const int64_t width = source.dims().back().fixed().value_or(0);
    Values blocks;
    for (const Gate& gate : gates_) {
      Value& block = blocks.emplace_back(zeros({width, units_}));
      for (const Term& term : gate.sum.terms) {
        const Value weights = term.source == source ? weights_of(term, units_) : Value();
        if (term.source == source && (!weights || weights.dims() != block.dims())) return {};
        if (weights) block = add(b_, block, weights);
      }
    }
    return with_rank(b_, transpose(b_, concat(b_, blocks, 1), {1, 0}), 3);
  }

  static bool is_count_of(Value count, Value sequence) { return count.type().integers() == Dims{sequence.dim(0)}; }

  // Where the layer has more steps than the loop may take: whether it takes each, along the first of `rank` axes.
  Value steps_taken(Value sequence, int rank) const {
    const Value turns = inputs_[Scan::kTurns];
    if (!is_for_running_ || is_count_of(turns, sequence)) return {};
    const Value steps = size_of(b_, sequence, 0);
    const Value checked =
        unless(b_, turns, less(b_, steps, turns), "a loop takes more turns than its sequence has steps");
    return less(b_, positions(b_, steps, 0, rank), checked);
  }

  // A layer's outputs as the Scan collects them.
  Value collected(Value outputs) const {
    if (!is_for_running_) return padded_to_length(b_, outputs, inputs_[Scan::kTurns], inputs_[Scan::kLength]);
    const Value is_taken = op_.masked_steps_output_h ? steps_taken(outputs, 3) : Value();
    return is_taken ? select(b_, is_taken, outputs, zeros({})) : outputs;
  }

  // Recurrent's inputs, or none if the gates read more than h and sequences.
  Values layer_inputs() const {
    Values sources;
    Values weights;
    Values biases;
    for (const Gate& gate : gates_) {
      biases.push_back(gate.sum.bias);
      for (const Term& term : gate.sum.terms) {
        if (term.source == h_ || std::ranges::count(sources, term.source) > 0) continue;
        if (body_.owns(term.source) || term.source.rank() != 3) return {};
        sources.push_back(term.source);
        weights.push_back(weights_for(term.source));
        if (!weights.back() || term.source.dim(1) != sources[0].dim(1)) return {};
      }
    }
    const Value recurrent_weights = weights_for(h_);
    const bool spreads_one_row = !sources.empty() && sources[0].dim(1) == 1 && body_.outputs()[states_[0]].dim(0) != 1;
    if (sources.empty() || !recurrent_weights || spreads_one_row) return {};

    if (is_for_running_ && (sources.size() > 1 || !is_count_of(inputs_[Scan::kLength], sources[0]))) return {};

    const Value turns = inputs_[Scan::kTurns];
    const auto taken = [&](Value sequence) {
      return is_for_running_ || is_count_of(turns, sequence) ? sequence : slice(b_, sequence, 0, integer(b_, 0), turns);
    };
    std::ranges::transform(sources, sources.begin(), taken);
    const Value x = concat(b_, sources, 2);
    Values recalled(gates_.size(), zeros({units_}));
    if (recalled_bias_) recalled.back() = recalled_bias_;
    Value mask = next_h_.mask ? taken(next_h_.mask) : scalar(b_, ElementType::boolean, 1);
    if (const Value is_taken = steps_taken(x, 2)) mask = binary(b_, BinaryKind::bit_and, mask, is_taken);
    Values inputs{x,
                  concat(b_, weights, 2),
                  recurrent_weights,
                  with_rank(b_, concat(b_, biases, 0), 2),
                  with_rank(b_, concat(b_, recalled, 0), 2),
                  expand(b_, mask, sizes_of(b_, x, 0, 2))};
    for (const int state : states_) {
      inputs.push_back(expand(b_, is_all(first(state), 0) ? zeros({}) : first(state),
                              join_sizes(b_, {integer(b_, 1), size_of(b_, x, 1), integer(b_, units_)})));
    }
    return inputs;
  }

  // Whether the value is h, which masked steps repeat. Keras keeps a second copy of it, which starts as zeros.
  bool repeats_h(Value value) const {
    if (value == body_.outputs()[states_[0]]) return true;
    const Masked masked = unmasked(value, {});
    for (int state = 0; masked.fresh == next_h_.fresh && state < scan_.states; ++state) {
      if (body_.outputs()[state] == value && keeps(masked, body_.inputs()[state]))
        return is_all(first(state), 0) && is_all(first(states_[0]), 0);
    }
    return false;
  }

  bool zeroes_h(Value value) const {
    const Masked masked = unmasked(value, {});
    return masked.mask && masked.mask == next_h_.mask && masked.fresh == next_h_.fresh && is_all(masked.otherwise, 0);
  }

  Values results(const Values& layer) {
    const Values& old = body_.outputs();
    op_.masked_steps_output_h =
        next_h_.mask && std::any_of(old.begin() + scan_.states, old.end(), [&](Value item) { return repeats_h(item); });
    const Values outputs = b_.emit_all(op_, layer);
    const Value every_h = squeeze(b_, outputs[0], {2});
    const Value zeroed = op_.masked_steps_output_h
                             ? select(b_, unsqueeze(b_, layer[Recurrent::kMask], {2}), every_h, zeros({}))
                             : every_h;
    Values results;
    for (int i = 0; i < std::ssize(old); ++i) {
      const bool is_c = states_.size() == 2 && i == states_[1];
      if (!is_c && !repeats_h(old[i]) && !zeroes_h(old[i])) return {};
      const bool is_zeroed = !is_c && !repeats_h(old[i]);
      if (i < scan_.states) {
        if (is_zeroed && steps_taken(every_h, 1)) return {};
        results.push_back(is_zeroed ? pick(b_, zeroed, 0, -1) : squeeze(b_, outputs[is_c ? 2 : 1], {0}));
      } else {
        results.push_back(collected(is_zeroed ? zeroed : every_h));
      }
    }
    return results;
  }

  Builder& b_;
  bool is_for_running_;
  const Scan& scan_;
  const Values& inputs_;
  const Graph& body_;
  std::vector<int> states_;  // h, and an LSTM's c.
  Value h_;
  int64_t units_;
  Masked next_h_;
  Recurrent op_;
  std::vector<Gate> gates_;
  Value recalled_bias_;
};

}  // namespace

Rule recurrent_rule(Purpose purpose) {
  return [purpose](const Patch& p) {
    const auto* scan = p.is<Scan>();
    Values results;
    for (int h = 0; scan != nullptr && h < scan->states && results.empty(); ++h)
      results = CellFinder(p, purpose, h).find();
    return results;
  };
}

Value padded_to_length(Builder& b, Value collected, Value turns, Value length) {
  if (turns == length) return collected;
  const Value padded = pad(b, collected, 0, integer(b, 0), sub(b, length, turns), zero(b, collected.element()));
  return length.constant() != nullptr ? require_size(b, padded, 0, length) : padded;
}

}  // namespace inferry
