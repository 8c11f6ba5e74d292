#include <algorithm>

#include "ops/compose.h"
#include "ops/control_flow.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/scan_form.h"
#include "ops/shape.h"
#include "passes/counters.h"
#include "passes/passes.h"

namespace inferry {
namespace {

// The tensor whose entries along the first axis are this list's items, or null.
Value stacked_form(Value list) {
  const auto* split = list.made_by<ListSplit>();
  return split != nullptr && split->unstack && split->axis == 0 ? list.operand(0) : Value();
}

// stack(unstack(x)) -> x, unstack(x)[i] -> x[i], and length(unstack(x)) -> the size of x
Values see_through_list(const Patch& p) {
  const Value x = p.inputs().empty() ? Value() : stacked_form(p.input(0));
  if (!x) return {};
  if (const auto* join = p.is<ListConcat>(); join != nullptr && join->stack)
    return {move_axis(p.builder(), x, 0, join->axis)};
  if (p.is<ListGet>() != nullptr && p.input(1).rank() == 0) return {gather(p.builder(), x, p.input(1), 0)};
  return p.is<ListLength>() != nullptr ? Values{size_of(p.builder(), x, 0)} : Values{};
}

// Whether the node keeps the rows of matrices apart, and has a shape that follows from its inputs' shapes.
bool is_row_wise(const Node& node) {
  const Op& op = node.op;
  const Type& type = node.outputs.front();
  if (op.as<Leaf>() != nullptr) return type.is_tensor() && is_plain(type.element);
  if (op.as<Unary>() != nullptr || op.as<Binary>() != nullptr || op.as<Select>() != nullptr ||
      op.as<Cast>() != nullptr) {
    return type.rank() <= 2;
  }
  if (type.rank() != 2 || !type.dims[1].is_fixed()) return false;
  if (const auto* slice = op.as<Slice>())
    return slice->axes == std::vector{1} && node.inputs[1].constant() != nullptr &&
           node.inputs[2].constant() != nullptr;
  if (const auto* concat = op.as<Concat>()) return concat->axis == 1;
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis == 1;
  if (const auto* norm = op.as<Normalize>()) return norm->axes == std::vector{1};
  return op.as<MatMul>() != nullptr && node.inputs[1].constant() != nullptr;
}

// Makes a Scan of a Loop that reads sequences in order, and moves out of it all that does not depend on its state:
// what never changes is computed once, and what follows from the sequences is computed for all the turns at once.
class ScanMaker {
 public:
  explicit ScanMaker(const Patch& p)
      : outer_(p.builder()),
        inner_(&outer_),
        loop_(p.inputs()),
        body_(*p.op().bodies().front()),
        counters_(body_, loop_) {}

  Values make() {
    const int state_end = static_cast<int>(body_.outputs().size());
    for (int position = state_end; position < std::ssize(body_.inputs()); ++position) {
      places_[body_.inputs()[position]] = {Varies::never, loop_[position + 1]};
    }
    if (!find_steps() || !place_states()) return {};
    const Origin origin = outer_.origin();
    for (const auto& node : body_.nodes()) place(*node);
    outer_.set_origin(origin);
    const std::optional<Value> turns = counters_.trip_count(outer_, [this](Value value) { return outside(value); });
    return turns ? finish(*turns) : Values{};
  }

 private:
  enum class Varies : uint8_t { never, by_turn, with_state };
  // Where a value of the old body is now: outside the loop, outside with a first axis for the turn, or in the new body.
  struct Place {
    Varies varies;
    Value value;
  };

  Value outside(Value value) const {
    const auto found = places_.find(value);
    return found != places_.end() && found->second.varies == Varies::never ? found->second.value : Value();
  }

  // The tensor of which this node reads entry t at turn t, or null.
  Value sequence_read_by(const Node& node) const {
    const auto* gather = node.op.as<Gather>();
    const bool reads = node.op.as<ListGet>() != nullptr || (gather != nullptr && gather->axis == 0);
    const Value source = reads && counters_.is_turn_number(node.inputs[1]) ? outside(node.inputs[0]) : Value();
    return !source || gather != nullptr ? source : stacked_form(source);
  }

  // The loop cannot take more turns than its shortest sequence has entries.
  bool find_steps() {
    for (const auto& node : body_.nodes()) {
      const Value sequence = sequence_read_by(*node);
      if (!sequence) continue;
      const Value size = size_of(outer_, sequence, 0);
      steps_ = steps_ ? binary(outer_, BinaryKind::min, steps_, size) : size;
    }
    return static_cast<bool>(steps_);
  }

  // Whether the state is a list that starts out blank, and gains one item at each turn.
  bool collects(int position) const {
    const Value first = loop_[position + 1];
    const Value next = body_.outputs()[position];
    if (next.node->inputs.empty() || next.operand(0) != body_.inputs()[position]) return false;
    if (next.made_by<ListInsert>() != nullptr)
      return next.node->inputs.size() == 2 && first.made_by<ListOf>() != nullptr && first.node->inputs.empty();
    return next.made_by<ListSet>() != nullptr && first.made_by<ListReserve>() != nullptr &&
           counters_.is_turn_number(next.operand(1));
  }

  // The number of items that such a list ends with.
  Value final_length(int position, Value turns) {
    const Values& reserved = loop_[position + 1].node->inputs;
    if (reserved.empty()) return turns;
    const Value length = cast(outer_, reserved.front(), ElementType::i64);
    const bool has_room = length.type().integers() && length.type().integers() == steps_.type().integers();
    const bool grows = body_.outputs()[position].made_by<ListSet>()->grows;
    return grows && !has_room ? binary(outer_, BinaryKind::max, length, turns) : length;
  }

  // Whether the state is a list of one matrix that each turn overwrites, as Keras keeps a layer's last output.
  bool keeps_last(int position) const {
    const Value first = loop_[position + 1];
    const Value next = body_.outputs()[position];
    return first.made_by<ListReserve>() != nullptr && first.operand(0).type().integers() == Dims{1} &&
           first.rank() == 2 && next.node->op == Op(ListSet{}) && next.operand(0) == body_.inputs()[position] &&
           next.operand(1).type().integers() == Dims{0};
  }

  Value add_state(int position, Value first) {
    states_.push_back(position);
    firsts_.push_back(first);
    return inner_.input(first.type().without_content());
  }

  bool place_states() {
    const Value turn_numbers = outer_.emit(Range{}, {integer(outer_, 0), steps_, integer(outer_, 1)});
    places_[body_.inputs().front()] = {Varies::by_turn, turn_numbers};
    for (int position = 1; position < std::ssize(body_.outputs()); ++position) {
      const Value first = loop_[position + 1];
      const Value state = body_.inputs()[position];
      if (counters_.is_counter(position)) {
        places_[state] = {Varies::by_turn, add(outer_, cast(outer_, turn_numbers, first.element()), first)};
      } else if (collects(position)) {
        collected_.push_back(position);
      } else if (keeps_last(position)) {
        add_state(position, outer_.constant(Tensor::zeros(first.element(), {1, first.dim(1).value()})));
      } else if (first.type().is_tensor() && first.rank() == 2 && first.dim(1).is_fixed()) {
        places_[state] = {Varies::with_state, add_state(position, first)};
      } else {
        return false;
      }
    }
    return !states_.empty();
  }

  // The value as the new body sees it.
  Value inside(const Place& place) {
    if (place.varies != Varies::by_turn) return place.value;
    Value& item = items_[place.value];
    if (!item) {
      sequences_.push_back(place.value);
      item = inner_.input({place.value.element(), Dims(place.value.dims().begin() + 1, place.value.dims().end())});
    }
    return item;
  }

  // The op for all turns at once, if it has such a form and cannot fail on entries that the loop never reaches.
  Value for_all_turns(const Op& op, const std::vector<Place>& operands, int rank) {
    Builder& b = outer_;
    Values inputs;
    for (const Place& operand : operands) inputs.push_back(operand.value);
    const auto shifted = [&](auto changed) {
      for (int& axis : changed.axes) ++axis;
      return b.emit(changed, inputs);
    };
    // Broadcasting lines up the last axes, so the turns must first be moved in front of all of them.
    const auto widened = [&](Value x) {
      while (x.rank() <= rank) x = unsqueeze(b, x, {1});
      return x;
    };
    const auto varies = [](const Place& operand) { return operand.varies == Varies::by_turn; };

    const auto* binary = op.as<Binary>();
    const bool divides = binary != nullptr && binary->kind >= BinaryKind::div && binary->kind <= BinaryKind::pow;
    if (!is_plain(inputs.front().element()) || (divides && !is_float(inputs.front().element()))) return {};
    if (binary != nullptr || op.as<Unary>() != nullptr || op.as<Select>() != nullptr || op.as<Cast>() != nullptr) {
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = varies(operands[i]) ? widened(inputs[i]) : inputs[i];
      return b.emit(op, inputs);
    }
    if (const auto* join = op.as<Concat>(); join != nullptr && std::ranges::all_of(operands, varies))
      return concat(b, inputs, join->axis + 1);
    if (std::any_of(operands.begin() + 1, operands.end(), varies)) return {};

    if (op.as<MatMul>() != nullptr && inputs[1].rank() == 2) return b.emit(op, inputs);
    if (const auto* squeezed = op.as<Squeeze>()) return shifted(*squeezed);
    if (const auto* unsqueezed = op.as<Unsqueeze>()) return shifted(*unsqueezed);
    // In the body, some columns of a matrix cost no copy.
    if (const auto* sliced = op.as<Slice>(); sliced != nullptr && (rank != 2 || sliced->axes != std::vector{1}))
      return shifted(*sliced);
    if (const auto* reduced = op.as<Reduce>()) return shifted(*reduced);
    if (const auto* normalized = op.as<Normalize>()) return shifted(*normalized);
    if (op.as<Expand>() != nullptr) return b.emit(op, {widened(inputs[0]), inputs[1]});
    if (op.as<Reshape>() != nullptr) return b.emit(op, {inputs[0], concat(b, {with_rank(b, steps_, 1), inputs[1]}, 0)});
    return {};
  }

  Place apply(const Op& op, const std::vector<Place>& operands, int rank) {
    const Varies varies = std::ranges::max(operands, {}, &Place::varies).varies;
    if (varies == Varies::by_turn) {
      if (op.as<ShapeOf>() != nullptr)
        return {Varies::never, sizes_of(outer_, operands[0].value, 1, operands[0].value.rank())};
      if (const Value all = for_all_turns(op, operands, rank)) return {varies, all};
    }
    Values inputs;
    for (const Place& operand : operands) inputs.push_back(inside(operand));
    if (varies == Varies::never) return {varies, outer_.emit(op, inputs)};
    const Value result = inner_.emit(op, inputs);
    // The sizes of a state may fold to constants, which count as never changing.
    const Tensor* constant = result.constant();
    return constant != nullptr ? Place{Varies::never, outer_.constant(*constant)} : Place{Varies::with_state, result};
  }

  // concat(x, h) @ w -> x @ w[:k] + h @ w[k:], so that the x part can leave the loop.
  std::optional<Place> split_product(const Node& node) {
    const auto* product = node.op.as<MatMul>();
    const auto* join = product != nullptr ? node.inputs[0].made_by<Concat>() : nullptr;
    if (join == nullptr || join->axis != 1 || node.outputs[0].rank() != 2 || !outside(node.inputs[1]))
      return std::nullopt;
    std::optional<Place> sum;
    int64_t start = 0;
    for (const Value part : node.inputs[0].node->inputs) {
      const Place& x = places_.at(part);
      const int64_t end = start + x.value.dims().back().value();
      const Value weights =
          slice(outer_, outside(node.inputs[1]), product->transpose_b ? 1 : 0, std::exchange(start, end), end);
      const Place term = apply(*product, {x, {Varies::never, weights}}, 2);
      sum = sum ? apply(Binary{BinaryKind::add}, {*sum, term}, 2) : term;
    }
    return sum;
  }

  // A node that reads a collected list gets no place, and neither does what reads that node.
  void place(const Node& node) {
    const Value result{&node};
    if (const Tensor* constant = result.constant()) places_[result] = {Varies::never, outer_.constant(*constant)};
    const auto is_placed = [this](Value value) { return places_.contains(value); };
    if (node.inputs.empty() || node.outputs.size() != 1 || !std::ranges::all_of(node.inputs, is_placed)) return;
    outer_.set_origin(node.origin);
    inner_.set_origin(node.origin);
    if (const Value sequence = sequence_read_by(node)) {
      const bool fits = steps_.type().integers() == Dims{sequence.dim(0)};
      places_[result] = {Varies::by_turn, fits ? sequence : slice(outer_, sequence, 0, integer(outer_, 0), steps_)};
    } else if (const std::optional<Place> sum = split_product(node)) {
      places_[result] = *sum;
    } else {
      std::vector<Place> operands;
      operands.reserve(node.inputs.size());
      for (const Value input : node.inputs) operands.push_back(places_.at(input));
      places_[result] = apply(node.op, operands, result.rank());
    }
  }

  Values finish(Value turns) {
    Values old_results;
    for (const int position : states_) {
      const Value next = body_.outputs()[position];
      old_results.push_back(keeps_last(position) ? next.operand(2) : next);
    }
    Values lengths;
    for (const int position : collected_) {
      old_results.push_back(body_.outputs()[position].node->inputs.back());
      lengths.push_back(final_length(position, turns));
    }
    if (std::ranges::adjacent_find(lengths, std::not_equal_to()) != lengths.end()) return {};
    Values results;
    for (const Value result : old_results) {
      if (!places_.contains(result)) return {};
      results.push_back(inside(places_.at(result)));
    }
    const auto body = std::make_shared<const Graph>(simplify(inner_.finish(results)));
    if (!std::ranges::all_of(body->nodes(), [](const auto& node) { return is_row_wise(*node); })) return {};

    Values inputs{turns, lengths.empty() ? integer(outer_, 0) : lengths.front()};
    for (size_t i = 0; i < states_.size(); ++i) {
      inputs.push_back(firsts_[i]);
      const Value next = body->outputs()[i];
      if (next.rank() != 2 || next.dim(1) != inputs.back().dim(1)) return {};
    }
    inputs.insert(inputs.end(), sequences_.begin(), sequences_.end());
    inputs.insert(inputs.end(), inner_.captures().begin(), inner_.captures().end());
    const Values scanned =
        outer_.emit_all(Scan{static_cast<int>(states_.size()), static_cast<int>(sequences_.size()), {body}}, inputs);

    Values last(body_.outputs().size() - 1);
    auto next = scanned.begin();
    const auto as_list = [this](Value stacked) { return outer_.emit(ListSplit{.unstack = true}, {stacked}); };
    for (const int position : states_) {
      const Value state = *next++;
      last[position - 1] = keeps_last(position) ? as_list(with_rank(outer_, state, 3)) : state;
    }
    for (const int position : collected_) last[position - 1] = as_list(*next++);
    for (size_t i = 0; i < last.size(); ++i) {
      if (!last[i]) last[i] = add(outer_, loop_[i + 2], cast(outer_, turns, loop_[i + 2].element()));
    }
    return last;
  }

  Builder& outer_;
  Builder inner_;
  const Values& loop_;  // Its inputs.
  const Graph& body_;
  Counters counters_;
  Value steps_;
  std::map<Value, Place> places_;
  // Positions among the old body's inputs, which are also those of the next values among its outputs.
  std::vector<int> states_;
  std::vector<int> collected_;
  Values firsts_;  // Of `states_`.
  Values sequences_;
  std::map<Value, Value> items_;
};

Values make_scan(const Patch& p) {
  if (p.is<Loop>() == nullptr || is_stateful(p.op())) return {};
  const Origin origin = p.builder().origin();
  Values results;
  try {
    results = ScanMaker(p).make();
  } catch (const Error&) {
    // Some size is not fixed, or the body fails on the first states. The Loop says so itself, if it ever runs.
    results.clear();
  }
  p.builder().set_origin(origin);
  return results;
}

}  // namespace

std::vector<Rule> loop_rules() { return {see_through_list, make_scan}; }

}  // namespace inferry
