#include <algorithm>

#include "convert/formulas.h"
#include "convert/loops.h"
#include "convert/openvino/rules.h"
#include "formats/openvino/element_types.h"
#include "ops/arrange.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

Values with_axes(const Site& s, const char* type, const std::vector<int>& axes) {
  return s.on({s.input(0), integers(s.builder(), to_list(axes))}, type);
}

std::string reduction_for(ScatterKind kind) { return word_for(kind, {"none", "sum", "prod", "min", "max"}); }

Values spell(const Site& s, const Transpose& op) { return with_axes(s, "Transpose", op.order); }
Values spell(const Site& s, const Squeeze& op) { return with_axes(s, "Squeeze", op.axes); }
Values spell(const Site& s, const Unsqueeze& op) { return with_axes(s, "Unsqueeze", op.axes); }
Values spell(const Site& s, const Concat& op) { return s.as("Concat", {{"axis", op.axis}}); }
Values spell(const Site& s, const ShapeOf& /*op*/) { return s.as({"ShapeOf", 3}, {{"output_type", "i64"}}); }
Values spell(const Site& s, const Expand& /*op*/) { return s.as({"Broadcast", 3}, {{"mode", "bidirectional"}}); }
Values spell(const Site& s, const GatherElements& op) { return s.as({"GatherElements", 6}, {{"axis", op.axis}}); }
Values spell(const Site& s, const GatherND& op) { return s.as({"GatherND", 8}, {{"batch_dims", op.batch_axes}}); }

Values spell(const Site& s, const NonZero& /*op*/) {
  return s.input(0).rank() > 0 ? s.as({"NonZero", 3}, {{"output_type", "i64"}}) : Values{};
}

Values spell(const Site& s, const Range& /*op*/) {
  return s.as({"Range", 4}, {{"output_type", std::string(openvino::name_of(s.output().element))}});
}

Values spell(const Site& s, const Gather& op) {
  return s.on({s.input(0), s.input(1), integer(s.builder(), op.axis)}, {"Gather", 8}, {{"batch_dims", 0}});
}

Values spell(const Site& s, const Slice& op) {
  Builder& b = s.builder();
  return s.on({s.input(0), cast(b, s.input(1), ElementType::i64), cast(b, s.input(2), ElementType::i64),
               integers(b, op.steps), integers(b, to_list(op.axes))},
              {"Slice", 8});
}

Values spell(const Site& s, const Pad& op) {
  // OpenVINO's CPU device writes out of bounds when it crops, and misses a fill that is not constant.
  const auto may_crop = [&](int input) {
    const std::optional<Dims> amounts = s.input(input).type().integers();
    return !amounts || !std::ranges::all_of(*amounts, &Dim::is_never_negative);
  };
  if (op.mode != PadMode::constant &&
      (op.mode == PadMode::wrap || may_crop(1) || may_crop(2) || is_unusual_mirror(s, op)))
    return spelled_out(s, op);
  if (op.mode == PadMode::constant && s.input(3).constant() == nullptr) {
    Builder& b = s.builder();
    const auto padded = [&](Value x) { return b.emit(op, {x, s.input(1), s.input(2), zero(b, x.element())}); };
    const Value inside = padded(filled(b, ElementType::f32, 1, shape_of(b, s.input(0))));
    return {select(b, cast(b, inside, ElementType::boolean), padded(s.input(0)), s.input(3))};
  }
  const auto [before, after] = padding_of_every_axis(s, op);
  if (may_crop(1) || may_crop(2)) {
    Builder& b = s.builder();
    const auto positive = [&](Value amounts) { return binary(b, BinaryKind::max, amounts, 0); };
    const Value x = s.input(0);
    const Value padded =
        s.typed({{x.element(), unknown_dims(x.rank())}}, {x, positive(before), positive(after), s.input(3)},
                {"Pad", 12}, {{"pad_mode", "constant"}})[0];
    const Value start = sub(b, positive(before), before);
    const Value end = add(b, add(b, shape_of(b, x), positive(before)), after);
    return s.on({padded, start, end, integers(b, Integers(x.rank(), 1)), integers(b, axes_from(0, x.rank()))},
                {"Slice", 8});
  }
  Values inputs{s.input(0), before, after};
  if (op.mode == PadMode::constant) inputs.push_back(s.input(3));
  return s.on(inputs, {"Pad", 12}, {{"pad_mode", word_for(op.mode, {"constant", "edge", "reflect", "symmetric"})}});
}

Values spell(const Site& s, const Reshape& op) {
  if (const std::optional<Integers> sizes = constant_sizes(s.input(0).dims(), s.output().dims))
    return s.on({s.input(0), integers(s.builder(), *sizes)}, "Reshape", {{"special_zero", true}});
  return s.as("Reshape", {{"special_zero", op.zero_copies}});
}

Values spell(const Site& s, const ScatterElements& op) {
  return s.on({s.input(0), s.input(1), s.input(2), integer(s.builder(), op.axis)}, {"ScatterElementsUpdate", 12},
              {{"reduction", reduction_for(op.kind)}, {"use_init_val", true}});
}

Values spell(const Site& s, const ScatterND& op) {
  return op.kind == ScatterKind::replace ? s.as({"ScatterNDUpdate", 4})
                                         : s.as({"ScatterNDUpdate", 15}, {{"reduction", reduction_for(op.kind)}});
}

Values spell(const Site& s, const Unique& op) {
  const Value x = s.input(0);
  std::vector<Type> types = s.outputs();
  types.insert(types.begin(), {x.element(), unknown_dims(x.rank())});
  const Values outputs = s.typed(types, x.rank() == 1 ? Values{x} : Values{x, integer(s.builder(), 0)}, {"Unique", 10},
                                 {{"sorted", op.sorted}, {"index_element_type", "i64"}, {"count_element_type", "i64"}});
  // Its own positions and counts are wrong on the CPU device when the order is kept.
  Builder& b = s.builder();
  const auto all = [&](double number, Value like) { return filled(b, ElementType::i64, number, shape_of(b, like)); };
  const Value count = size_of(b, x, 0);
  const Value firsts = b.emit(ScatterElements{0, ScatterKind::min},
                              {expand(b, count, shape_of(b, outputs[1])), outputs[2], positions(b, count)});
  return {firsts, outputs[2],
          b.emit(ScatterElements{0, ScatterKind::add}, {all(0, outputs[1]), outputs[2], all(1, outputs[2])})};
}

Values spell(const Site& s, const If& op) {
  Values inputs = s.inputs();
  inputs[0] = reshape(s.builder(), inputs[0], Integers{});
  return s.builder().emit_all(TargetOp{{"If", 8}, {}, s.outputs(), op.bodies}, inputs);
}

// What is stacked has its new axis already in the body, and -1 turns are any number.
Values spell(const Site& s, const StackingLoop& op) {
  const Graph& old = *op.bodies.front();
  Builder body;
  Values inputs;
  for (const Value input : old.inputs()) {
    body.set_origin(input.node->origin);
    inputs.push_back(body.input(input.type()));
  }
  Values results = inline_graph(body, old, inputs);
  // OpenVINO overwrites the states one by one, so one that is handed to another needs a copy that it cannot drop.
  const auto states = std::span(inputs).subspan(1, op.states);
  for (int i = 0; i < op.states; ++i) {
    Value& next = results[i + 1];
    Value source = next;
    while (source.node->op.traits().is_view) source = source.operand(0);
    if (source != states[i] && std::ranges::count(states, source) > 0)
      next = select(body, binary(body, BinaryKind::less, inputs[0], 0), zero(body, next.element()), next);
  }
  for (Value& item : std::span(results).subspan(1 + op.states)) item = unsqueeze(body, item, {0});

  Builder& b = s.builder();
  inputs = s.inputs();
  const bool is_endless = uniform_value(inputs[0]) >= INT32_MAX;
  inputs[0] = is_endless ? integer(b, -1) : binary(b, BinaryKind::max, inputs[0], 0);
  return b.emit_all(
      TargetOp{{"Loop", 5}, {}, op.outputs, {std::make_shared<const Graph>(body.finish(results))}, op.states}, inputs);
}

}  // namespace

Rule openvino_movement_rule() {
  return rule_for<Transpose, Squeeze, Unsqueeze, Concat, ShapeOf, Expand, GatherElements, GatherND, NonZero, Range,
                  Gather, Slice, Pad, Reshape, ScatterElements, ScatterND, Unique, If, StackingLoop>(
      [](const Site& s, const auto& op) { return spell(s, op); });
}

}  // namespace inferry::conversion
