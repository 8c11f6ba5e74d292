#include "convert/layout.h"

#include <algorithm>

#include "ops/arrange.h"
#include "ops/detection.h"
#include "ops/formulas.h"
#include "ops/grid_sample.h"
#include "ops/movement.h"
#include "ops/roi_pool.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

constexpr int kLongestDetour = 8;

Values wrap_sampler(const Patch& p) {
  Builder& b = p.builder();
  Values inputs = p.inputs();
  if (p.is<RoiAlign>() != nullptr) return {emit_channels_first(b, p.op(), inputs)};
  if (p.is<RoiPool>() != nullptr) {
    // Both formats fail on a batch index outside the batch.
    const Value owners = cast(b, unsqueeze(b, inputs[2], {1}), ElementType::i64);
    const Value known = clip(b, owners, integer(b, 0), sub(b, size_of(b, inputs[0], 0), 1));
    inputs[2] = squeeze(b, known, {1});
    const Value y = emit_channels_first(b, p.op(), inputs);
    return {select(b, with_trailing_rank(b, binary(b, BinaryKind::equal, owners, known), 4), y, zero(b, y.element()))};
  }
  if (p.is<GridSample>() == nullptr) return {};
  GridSample op = *p.is<GridSample>();
  if (op.units == GridUnits::cells) {
    const Value sizes = reverse(b, sizes_of(b, inputs[0], 1, inputs[0].rank() - 1), 0);
    inputs[1] = sub(b, div(b, add(b, mul(b, inputs[1], 2), 1), cast(b, sizes, inputs[1].element())), 1);
    op.units = GridUnits::edges;
  }
  return {emit_channels_first(b, op, inputs)};
}

// Whether this is how an image leaves a ChannelsFirst: the next one is likely to undo it.
bool leaves_channels_first(Value value) {
  const auto* moved = value.made_by<Transpose>();
  return moved != nullptr && value.rank() >= 4 && moved->order.back() == 1 &&
         std::is_sorted(moved->order.begin(), moved->order.end() - 1);
}

// op(to_last(x), y) -> to_last(op(x, to_first(y))), which the layout rules do only for the opposite direction.
Values sink_with_other_inputs(const Patch& p) {
  const auto* join = p.is<Concat>();
  if (join == nullptr && p.is<Binary>() == nullptr && p.is<Select>() == nullptr) return {};
  const int rank = p.output_rank();
  const auto is_image = [&](Value x) {
    return leaves_channels_first(x) && x.rank() == rank && product(std::span(x.dims()).subspan(1, rank - 2)) != 1;
  };
  if (std::ranges::none_of(p.inputs(), is_image)) return {};
  Builder& b = p.builder();
  Values inputs = p.inputs();
  for (Value& x : inputs) {
    if (x.rank() > 0) x = is_image(x) ? x.operand(0) : to_channels_first(b, with_rank(b, x, rank));
  }
  const int axis = join == nullptr || join->axis == 0 ? 0 : join->axis % (rank - 1) + 1;
  return {to_channels_last(b, p.emit(join != nullptr ? Op(Concat{axis}) : p.op(), inputs))};
}

// transpose(softmax(transpose(x))) -> softmax(x), where the Transposes cancel.
Values cancel_around_softmax(const Patch& p) {
  const auto* after = p.is<Transpose>();
  const auto* softmax = after != nullptr ? p.input(0).made_by<Softmax>() : nullptr;
  const auto* before = softmax != nullptr ? p.input(0).operand(0).made_by<Transpose>() : nullptr;
  if (before == nullptr || !p.is_only_use(p.input(0))) return {};
  for (int axis = 0; axis < p.output_rank(); ++axis) {
    if (before->order[after->order[axis]] != axis) return {};
  }
  return {p.emit_over(p.input(0), Softmax{before->order[softmax->axis], softmax->logarithm},
                      {p.input(0).operand(0).operand(0)})};
}

// Reshapes that end where they began, as around Keras's global pools, would cost the runtimes their own layouts.
Values cancel_reshapes(const Patch& p) {
  if (!only_reshapes(p.op(), p.inputs())) return {};
  const Dims dims = Site(p).output().dims;
  Value x = p.input(0);
  for (int steps = 0; x.dims() != dims; ++steps, x = x.operand(0)) {
    if (steps == kLongestDetour || !only_reshapes(x.node->op, x.node->inputs)) return {};
  }
  return {x};
}

}  // namespace

void ChannelsFirst::infer(Infer& in) const {
  Type image = in.input(0).without_content();
  std::rotate(image.dims.begin() + 1, image.dims.begin() + 2, image.dims.end());
  std::vector<const Type*> inputs{&image};
  for (int i = 1; i < in.input_count(); ++i) inputs.push_back(&in.input(i));
  Type result = op.infer(inputs).front();
  std::rotate(result.dims.begin() + 1, result.dims.end() - 1, result.dims.end());
  in.output(result);
}

Value emit_channels_first(Builder& b, const Op& op, Values inputs) {
  inputs[0] = to_channels_first(b, inputs[0]);
  return to_channels_last(b, b.emit(ChannelsFirst{op}, inputs));
}

Graph with_channels_first(Graph graph) {
  const std::array<Rule, 3> wrappers{plain_window, plain_resize, wrap_sampler};
  std::vector<Rule> rules = layout_rules();
  rules.insert(rules.end(), {sink_with_other_inputs, cancel_around_softmax, cancel_reshapes});
  return rewrite_fully(rewrite_fully(std::move(graph), wrappers), rules);
}

}  // namespace inferry::conversion
