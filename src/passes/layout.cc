#include <algorithm>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "passes/passes.h"

namespace inferry {
namespace {

using Order = std::vector<int>;

Order inverse(const Order& order) {
  Order result(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) result[order[axis]] = axis;
  return result;
}

// The axes of a Transpose's input that become these axes of its output.
Order source_axes(const Order& order, Order axes) {
  for (int& axis : axes) axis = order[axis];
  return axes;
}

Order sorted(Order axes) {
  std::ranges::sort(axes);
  return axes;
}

// Whether this is how an image leaves a convolution: the next one is likely to undo it.
bool makes_channels_first(const Order& order) {
  return order.size() >= 4 && order[0] == 0 && order[1] == std::ssize(order) - 1 &&
         std::is_sorted(order.begin() + 2, order.end());
}

// With one axis at most that is not 1, every layout is the same.
bool is_vector_like(Value value) { return std::ranges::count(value.dims(), Dim(1)) >= value.rank() - 1; }

// transpose(transpose(x)) -> transpose(x), or x
Values merge_transposes(const Patch& p) {
  const auto* outer = p.is<Transpose>();
  if (outer == nullptr) return {};
  if (std::ranges::is_sorted(outer->order)) return {p.input(0)};
  const auto* inner = p.input(0).made_by<Transpose>();
  if (inner == nullptr) return {};
  return {transpose(p.builder(), p.input(0).operand(0), source_axes(inner->order, outer->order))};
}

// Where the shortest run of sizes from `first` on ends whose product is `size`.
std::optional<int> end_of_run(const Dims& sizes, int first, const Dim& size) {
  Dim product = 1;
  for (int end = first; end < std::ssize(sizes);) {
    product = product * sizes[end++];
    if (product == size) return end;
  }
  return std::nullopt;
}

// For a Reshape that only cuts axes of a Transpose, or joins some that were neighbours before it: its axes, in the
// order that their data had then.
std::optional<Order> axes_as_they_lay(Value reshaped, const Order& order) {
  const Dims& from = reshaped.operand(0).dims();
  const Dims& to = reshaped.dims();
  std::vector<Order> by_source(order.size());
  int source = 0;
  int axis = 0;
  while (source < std::ssize(from) && axis < std::ssize(to)) {
    Order& run = by_source[order[source]];
    if (const std::optional<int> end = end_of_run(to, axis, from[source])) {
      while (axis < *end) run.push_back(axis++);
      ++source;
      continue;
    }
    const std::optional<int> end = end_of_run(from, source, to[axis]);
    const auto are_apart = [](int first, int second) { return second != first + 1; };
    if (!end || std::adjacent_find(&order[source], order.data() + *end, are_apart) != order.data() + *end) break;
    run.push_back(axis++);
    source = *end;
  }
  if (source < std::ssize(from) || axis < std::ssize(to)) return std::nullopt;
  Order axes;
  for (const Order& run : by_source) axes.insert(axes.end(), run.begin(), run.end());
  return axes;
}

// transpose(reshape(transpose(x))) -> reshape(x), which is how an image becomes tokens, and tokens an image.
Values cancel_around_reshape(const Patch& p) {
  const auto* outer = p.is<Transpose>();
  if (outer == nullptr || p.input(0).made_by<Reshape>() == nullptr) return {};
  const Value reshaped = p.input(0);
  const auto* inner = reshaped.operand(0).made_by<Transpose>();
  if (inner == nullptr || axes_as_they_lay(reshaped, inner->order) != outer->order) return {};
  Builder& b = p.builder();
  const Value sizes = gather(b, shape_of(b, reshaped), integers(b, {outer->order.begin(), outer->order.end()}), 0);
  return {reshape(b, reshaped.operand(0).operand(0), sizes)};
}

// The op that does to a Transpose's input what this node's op does to its output, if there is one that is no slower.
std::optional<Op> op_before(const Patch& p, const Order& order) {
  const int last = static_cast<int>(order.size()) - 1;
  const auto with_source_axes = [&](auto op) -> Op {
    op.axes = source_axes(order, op.axes);
    return op;
  };
  if (p.is<Unary>() != nullptr || p.is<Cast>() != nullptr) return p.op();
  if (const auto* slice = p.is<Slice>()) return with_source_axes(*slice);
  if (const auto* pad = p.is<Pad>()) return with_source_axes(*pad);
  if (const auto* resize = p.is<Resize>()) return with_source_axes(*resize);
  if (const auto* reduce = p.is<Reduce>()) return Reduce{reduce->kind, sorted(source_axes(order, reduce->axes))};
  if (const auto* gather = p.is<Gather>(); gather != nullptr && p.input(1).rank() == 1) {
    return Gather{order[gather->axis], gather->negative_from_end};
  }
  if (const auto* softmax = p.is<Softmax>(); softmax != nullptr && (softmax->axis != last || order[last] == last)) {
    return Softmax{order[softmax->axis], softmax->logarithm};
  }
  if (const auto* norm = p.is<Normalize>(); norm != nullptr && !norm->axes.empty()) {
    const Order axes = sorted(source_axes(order, norm->axes));
    if (axes.back() == last || makes_channels_first(order)) return Normalize{axes, norm->epsilon, norm->centred};
  }
  return std::nullopt;
}

// op(transpose(x), ...) -> transpose(op'(x, ...))
Values sink_through_one_input(const Patch& p) {
  const auto* moved = p.inputs().empty() ? nullptr : p.input(0).made_by<Transpose>();
  if (moved == nullptr) return {};
  Builder& b = p.builder();
  const Order& order = moved->order;
  Values inputs = p.inputs();
  inputs[0] = inputs[0].operand(0);

  if (p.is<ShapeOf>() != nullptr)
    return {gather(b, shape_of(b, inputs[0]), integers(b, {order.begin(), order.end()}), 0)};
  if (const auto* squeezed = p.is<Squeeze>()) {
    const Order gone = sorted(source_axes(order, squeezed->axes));
    Order rest;
    for (const int axis : order) {
      const auto next_gone = std::ranges::lower_bound(gone, axis);
      if (next_gone == gone.end() || *next_gone != axis)
        rest.push_back(axis - static_cast<int>(next_gone - gone.begin()));
    }
    return {transpose(b, p.emit(Squeeze{gone}, inputs), rest)};
  }
  const std::optional<Op> op = op_before(p, order);
  return op ? Values{p.emit_over(p.input(0), *moved, {p.emit(*op, inputs)})} : Values{};
}

// op(transpose(x), y) -> transpose(op(x, y')), where y' is free to make or the Transpose is likely to cancel.
Values sink_through_all_inputs(const Patch& p) {
  const auto* concat = p.is<Concat>();
  if (concat == nullptr && p.is<Binary>() == nullptr && p.is<Select>() == nullptr) return {};
  Values inputs = p.inputs();
  const bool all_vectors = std::ranges::all_of(inputs, is_vector_like);
  const auto leader = std::ranges::find_if(p.inputs(), [&](Value input) {
    return input.made_by<Transpose>() != nullptr && input.rank() == p.output_rank() &&
           (all_vectors || !is_vector_like(input));
  });
  if (leader == p.inputs().end()) return {};
  const Transpose& moved = *leader->made_by<Transpose>();
  const auto is_moved = [&](Value input) { return input.node->op == Op(moved); };
  const auto is_free = [&](Value input) {
    return is_moved(input) || input.constant() != nullptr || (is_vector_like(input) && !all_vectors);
  };
  if (!std::ranges::all_of(inputs, is_free) && !makes_channels_first(moved.order)) return {};

  Builder& b = p.builder();
  for (Value& input : inputs) {
    if (is_moved(input)) {
      input = input.operand(0);
    } else if (input.rank() > 0) {
      input = transpose(b, with_rank(b, input, p.output_rank()), inverse(moved.order));
    }
  }
  const Value result = p.emit(concat != nullptr ? Op(Concat{moved.order[concat->axis]}) : p.op(), inputs);
  return {p.emit_over(*leader, moved, {result})};
}

// op(squeeze(x), c) -> squeeze(op(x, c)), which brings a bias and an activation to the convolution that made x.
Values sink_squeeze(const Patch& p) {
  if (p.is<Unary>() == nullptr && p.is<Binary>() == nullptr) return {};
  Values inputs = p.inputs();
  const auto* squeezed = inputs[0].made_by<Squeeze>();
  if (squeezed == nullptr || inputs[0].rank() < 2 || !p.is_only_use(inputs[0])) return {};
  inputs[0] = inputs[0].operand(0);
  const bool keeps_last_axis = std::ranges::count(squeezed->axes, inputs[0].rank() - 1) == 0;
  if (inputs.size() > 1 && (inputs[1].constant() == nullptr || inputs[1].rank() > 1 || !keeps_last_axis)) return {};
  return {p.emit(*squeezed, {p.emit(p.op(), inputs)})};
}

}  // namespace

std::vector<Rule> layout_rules() {
  return {merge_transposes, cancel_around_reshape, sink_through_one_input, sink_through_all_inputs, sink_squeeze};
}

}  // namespace inferry
