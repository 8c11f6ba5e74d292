#include "convert/loops.h"

#include <algorithm>

#include "ops/arrange.h"
#include "ops/list.h"
#include "ops/scan_form.h"
#include "passes/cells.h"
#include "passes/counters.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// Positions among a Loop's states, by its body.
using StatePositions = std::set<std::pair<const Graph*, int>>;

// What is left of a type outside the loop.
Type with_fixed_sizes_only(const Type& type) {
  Type result = type.without_content();
  for (Dim& dim : result.dims) dim = dim.is_fixed() ? dim : Dim::unknown();
  return result;
}

// OpenVINO's Select turns INT64_MAX into a negative number, so a count that may be endless gets a smaller end.
Value with_smaller_infinity(Builder& b, Value turns) {
  if (turns.made_by<Select>() == nullptr) return turns;
  Values operands = turns.node->inputs;
  for (Value& operand : operands) {
    if (operand.rank() == 0 && operand.type().integers() == Dims{INT64_MAX}) operand = integer(b, 1 << 30);
  }
  return b.emit(Select{}, operands);
}

Values emit_loop(Builder& b, Value most_turns, Value condition, const Values& firsts, const std::vector<Type>& types,
                 const LoopBuilder& body) {
  const auto as_scalar = [](Builder& builder, Value x) { return squeeze(builder, x, axes_from(0, x.rank())); };
  Builder inner(&b);
  const Value turn = inner.input({ElementType::i64});
  Values state;
  for (const Type& type : types) state.push_back(inner.input(type));
  Values results = body(inner, turn, state);
  results.front() = as_scalar(inner, results.front());

  StackingLoop loop{.states = static_cast<int>(types.size())};
  std::ranges::transform(types, std::back_inserter(loop.outputs), with_fixed_sizes_only);
  const std::optional<Dims> most = most_turns.type().integers();
  const bool takes_all = most && most->front().is_never_negative() && uniform_value(condition) == 1 &&
                         uniform_value(results.front()) == 1 && most->front() != INT64_MAX;
  for (const Value item : std::span(results).subspan(1 + types.size())) {
    Dims& dims = loop.outputs.emplace_back(with_fixed_sizes_only(item.type())).dims;
    dims.insert(dims.begin(), takes_all ? most->front() : Dim::unknown());
  }
  loop.bodies = {std::make_shared<const Graph>(inner.finish(results))};

  Values inputs{as_scalar(b, with_smaller_infinity(b, most_turns)), as_scalar(b, condition)};
  inputs.insert(inputs.end(), firsts.begin(), firsts.end());
  inputs.insert(inputs.end(), inner.captures().begin(), inner.captures().end());
  return b.emit_all(loop, inputs);
}

Values scan_as_loop(const Patch& p) {
  const auto* scan = p.is<Scan>();
  if (scan == nullptr) return {};
  Builder& b = p.builder();
  const Site site(p);
  const auto first_state = p.inputs().begin() + Scan::kFirstState;
  const auto first_sequence = first_state + scan->states;
  const auto first_capture = first_sequence + scan->sequences;
  Values state(first_state, first_sequence);
  for (int i = 0; i < scan->states; ++i) {
    if (const std::optional<Shape> shape = fixed_shape(site.output(i).dims)) {
      state[i] = expand(b, state[i], integers(b, {shape->begin(), shape->end()}));
    } else if (site.output(i).dims != state[i].dims() && scan->sequences > 0 && first_sequence->rank() == 3) {
      state[i] = expand(b, state[i], join_sizes(b, {size_of(b, *first_sequence, 1), integer(b, 1)}));
    }
  }
  Values results = stepping_loop(b, p.input(Scan::kTurns), state, {first_sequence, first_capture},
                                 [&](Builder& body, Values inputs, const Values& steps) {
                                   inputs.insert(inputs.end(), steps.begin(), steps.end());
                                   inputs.insert(inputs.end(), first_capture, p.inputs().end());
                                   return inline_graph(body, *scan->bodies.front(), inputs);
                                 });
  for (Value& collected : std::span(results).subspan(scan->states))
    collected = padded_to_length(b, collected, p.input(Scan::kTurns), p.input(Scan::kLength));
  return results;
}

int reads_of(const Graph& graph, Value value) {
  int64_t reads = std::ranges::count(graph.outputs(), value);
  for (const auto& node : graph.nodes()) reads += std::ranges::count(node->inputs, value);
  return static_cast<int>(reads);
}

// The lists that Loops give which are only ever stacked, so that their items have one shape.
void find_stacked(const Graph& graph, StatePositions& found) {
  std::set<Value> stacked;
  std::set<Value> otherwise_read(graph.outputs().begin(), graph.outputs().end());
  for (const auto& node : graph.nodes()) {
    const auto* join = node->op.as<ListConcat>();
    if (node->op.as<ListLength>() != nullptr) continue;
    (join != nullptr && join->stack ? stacked : otherwise_read).insert(node->inputs.begin(), node->inputs.end());
  }
  for (const auto& node : graph.nodes()) {
    for (const auto& body : node->op.bodies()) find_stacked(*body, found);
    for (int i = 0; node->op.as<Loop>() != nullptr && i < std::ssize(node->outputs); ++i) {
      const Value list{node.get(), i};
      if (stacked.contains(list) && !otherwise_read.contains(list)) found.emplace(node->op.bodies().front().get(), i);
    }
  }
}

// Makes a StackingLoop of a Loop. States are numbered as its outputs are.
class LoopRebuilder {
 public:
  LoopRebuilder(const Patch& p, const StatePositions& stacked)
      : b_(p.builder()), inputs_(p.inputs()), body_(*p.op().bodies().front()) {
    for (int i = 0; i + 1 < std::ssize(body_.outputs()); ++i) {
      if (next(i) == now(i)) continue;
      const bool has_one_shape = stacked.contains({&body_, i}) || fixed_shape(next(i).dims());
      (has_one_shape && collects(i) ? collected_ : carried_).push_back(i);
    }
  }

  Values rebuild() const {
    Values firsts;
    std::vector<Type> types;
    for (const int i : carried_) {
      types.push_back(now(i).type());
      // A list that starts empty learns its type only in the body.
      const bool is_blank = first(i).made_by<ListOf>() != nullptr && first(i).node->inputs.empty();
      firsts.push_back(is_blank ? b_.emit(ListOf{types.back().element}, {}) : first(i));
    }
    Values last(inputs_.begin() + 2, inputs_.begin() + 1 + std::ssize(body_.outputs()));
    if (carried_.empty() && collected_.empty()) return last;
    const Values results =
        emit_loop(b_, inputs_[0], inputs_[1], firsts, types,
                  [this](Builder& b, Value turn, const Values& state) { return step(b, turn, state); });
    auto result = results.begin();
    for (const int i : carried_) last[i] = *result++;
    for (const int i : collected_) {
      Value stacked = *result++;
      if (first(i).made_by<ListReserve>() != nullptr) {
        const Value turns = size_of(b_, stacked, 0);
        const Value length = cast(b_, reshape(b_, first(i).operand(0), Integers{}), ElementType::i64);
        stacked = padded_to_length(b_, stacked, turns, binary(b_, BinaryKind::max, length, turns));
      }
      last[i] = b_.emit(ListSplit{.unstack = true}, {stacked});
    }
    return last;
  }

 private:
  Value first(int state) const { return inputs_[state + 2]; }
  Value now(int state) const { return body_.inputs()[state + 1]; }
  Value next(int state) const { return body_.outputs()[state + 1]; }

  // Whether the state is a list that starts blank, gains an item at each turn, and is not read in the body.
  bool collects(int i) const {
    const Values& operands = next(i).node->inputs;
    if (operands.empty() || operands[0] != now(i) || reads_of(body_, now(i)) != 1 || reads_of(body_, next(i)) != 1)
      return false;
    if (next(i).made_by<ListInsert>() != nullptr)
      return operands.size() == 2 && first(i).made_by<ListOf>() != nullptr && first(i).node->inputs.empty();
    return next(i).made_by<ListSet>() != nullptr && first(i).made_by<ListReserve>() != nullptr &&
           Counters(body_, inputs_).is_turn_number(operands[1]);
  }

  Values step(Builder& b, Value turn, const Values& state) const {
    Values inputs(inputs_.begin() + 1, inputs_.end());
    inputs.front() = turn;
    for (Value& input : inputs) {
      // Cut again inside the body, where the rule that reads a tensor through its list can see it.
      const auto* split = input.made_by<ListSplit>();
      if (split != nullptr && split->unstack) input = b.emit(*split, input.node->inputs);
    }
    for (size_t i = 0; i < carried_.size(); ++i) inputs[carried_[i] + 1] = state[i];
    // These are dropped with the nodes that add to them, which a capture would not be.
    for (const int i : collected_) inputs[i + 1] = b.emit(ListOf{}, {});
    const Values old = inline_graph(b, body_, inputs);
    Values results{old.front()};
    for (const int i : carried_) results.push_back(old[i + 1]);
    for (const int i : collected_) results.push_back(old[i + 1].node->inputs.back());
    return results;
  }

  Builder& b_;
  const Values& inputs_;
  const Graph& body_;
  std::vector<int> carried_;
  std::vector<int> collected_;
};

}  // namespace

void StackingLoop::infer(Infer& in) const {
  for (const Type& type : outputs) in.output(type);
}

Graph without_loop_lists(Graph graph) {
  StatePositions stacked;
  std::vector<Rule> rules{scan_as_loop, [&](const Patch& p) {
                            return p.is<Loop>() != nullptr ? LoopRebuilder(p, stacked).rebuild() : Values{};
                          }};
  std::ranges::copy(loop_rules(), std::back_inserter(rules));
  for (bool changed = true; std::exchange(changed, false);) {
    stacked.clear();
    find_stacked(graph, stacked);
    graph = rewrite(graph, rules, &changed);
  }
  return graph;
}

Values stepping_loop(Builder& b, Value turns, const Values& state, const Values& sequences, const ScanBuilder& body) {
  const Value always = b.constant(Tensor::scalar(true));
  std::vector<Type> types;
  for (const Value first : state) types.push_back(with_fixed_sizes_only(first.type()));
  return emit_loop(b, turns, always, state, types, [&](Builder& inner, Value turn, const Values& now) {
    Values steps;
    for (const Value sequence : sequences) steps.push_back(gather(inner, sequence, turn, 0));
    Values next = body(inner, now, steps);
    next.insert(next.begin(), always);
    return next;
  });
}

}  // namespace inferry::conversion
