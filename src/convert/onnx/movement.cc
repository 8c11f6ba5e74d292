#include <algorithm>

#include "convert/formulas.h"
#include "convert/loops.h"
#include "convert/onnx/rules.h"
#include "formats/onnx/tensors.h"
#include "ops/arrange.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/list.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace inferry::conversion {
namespace {

using enum ElementType;

Value as_int64(const Site& s, int input) { return cast(s.builder(), s.input(input), i64); }
Value as_position(const Site& s, int input) { return reshape(s.builder(), s.input(input), Integers{}); }
Value axes_of(const Site& s, const std::vector<int>& axes) { return integers(s.builder(), to_list(axes)); }

Values scatter(const Site& s, const char* type, ScatterKind kind, Attributes attributes) {
  attributes.push_back({"reduction", std::string(word_for(kind, {"none", "add", "mul", "min", "max"}))});
  return s.on({s.input(0), as_int64(s, 1), s.input(2)}, {type, kind >= ScatterKind::min ? 18 : 1}, attributes);
}

Values spell(const Site& s, const Transpose& op) { return s.as("Transpose", {{"perm", to_list(op.order)}}); }
Values spell(const Site& s, const Concat& op) { return s.as("Concat", {{"axis", op.axis}}); }
Values spell(const Site& s, const ShapeOf& /*op*/) { return s.as("Shape"); }
Values spell(const Site& s, const Squeeze& op) { return s.on({s.input(0), axes_of(s, op.axes)}, "Squeeze"); }
Values spell(const Site& s, const Unsqueeze& op) { return s.on({s.input(0), axes_of(s, op.axes)}, "Unsqueeze"); }
Values spell(const Site& s, const Range& /*op*/) { return s.as("Range"); }
Values spell(const Site& s, const Gather& op) { return s.as("Gather", {{"axis", op.axis}}); }
Values spell(const Site& s, const GatherElements& op) { return s.as("GatherElements", {{"axis", op.axis}}); }
Values spell(const Site& s, const ScatterND& op) { return scatter(s, "ScatterND", op.kind, {}); }
Values spell(const Site& s, const NonZero& /*op*/) { return s.input(0).rank() > 0 ? s.as("NonZero") : Values{}; }

Values spell(const Site& s, const Expand& /*op*/) {
  return s.output().element == bf16 ? computed_in(s, bf16, f32) : s.on({s.input(0), as_int64(s, 1)}, "Expand");
}

Values spell(const Site& s, const Slice& op) {
  return s.on({s.input(0), as_int64(s, 1), as_int64(s, 2), axes_of(s, op.axes), integers(s.builder(), op.steps)},
              "Slice");
}

Values spell(const Site& s, const Pad& op) {
  if (op.mode == PadMode::symmetric || op.mode == PadMode::wrap || is_unusual_mirror(s, op)) return spelled_out(s, op);
  if (!is_plain(s.output().element)) return {};
  const auto [before, after] = padding_of_every_axis(s, op);
  Values inputs{s.input(0), concat(s.builder(), {before, after}, 0)};
  if (op.mode == PadMode::constant) inputs.push_back(s.input(3));
  return s.on(inputs, "Pad", {{"mode", std::string(word_for(op.mode, {"constant", "edge", "reflect"}))}});
}

Values spell(const Site& s, const Reshape& op) {
  if (const std::optional<Integers> sizes = constant_sizes(s.input(0).dims(), s.output().dims))
    return s.on({s.input(0), integers(s.builder(), *sizes)}, "Reshape");
  return s.on({s.input(0), as_int64(s, 1)}, "Reshape", {{"allowzero", !op.zero_copies}});
}

Values spell(const Site& s, const GatherND& op) {
  return s.on({s.input(0), as_int64(s, 1)}, "GatherND", {{"batch_dims", op.batch_axes}});
}

Values spell(const Site& s, const ScatterElements& op) {
  return scatter(s, "ScatterElements", op.kind, {{"axis", op.axis}});
}

Values spell(const Site& s, const Unique& op) {
  const Value x = s.input(0);
  if (x.element() != f32 && x.element() != f64 && x.element() != i64 && x.element() != string)
    return computed_in(s, x.element(), is_float(x.element()) ? f32 : i64);
  std::vector<Type> types = s.outputs();
  types.insert(types.begin(), {x.element(), unknown_dims(x.rank())});
  const Values outputs = s.typed(types, {x}, "Unique", {{"axis", 0}, {"sorted", op.sorted}});
  return {outputs.begin() + 1, outputs.end()};
}

Values spell(const Site& s, const Lookup& /*op*/) {
  const Tensor* keys = s.input(1).constant();
  if (keys == nullptr || (keys->type() != string && !is_integer(keys->type()))) return {};
  // Of keys that repeat, the last counts.
  const auto table = [&]<class Key>(const char* name, const std::vector<Key>& all) -> Attributes {
    std::map<Key, int64_t> positions;
    for (int64_t at = 0; const Key& key : all) positions[key] = at++;
    std::vector<Key> distinct;
    Integers values;
    for (const auto& [key, at] : positions) {
      distinct.push_back(key);
      values.push_back(at);
    }
    return {{name, distinct}, {"values_int64s", values}, {"default_int64", keys->size()}};
  };
  if (keys->size() == 0) return {filled(s.builder(), i64, 0, shape_of(s.builder(), s.input(0)))};
  if (keys->type() != string) return s.on({as_int64(s, 0)}, "LabelEncoder", table("keys_int64s", to_integers(*keys)));
  const auto texts = keys->values<std::string>();
  return s.on({s.input(0)}, "LabelEncoder", table("keys_strings", std::vector(texts.begin(), texts.end())));
}

Values spell(const Site& s, const ListLength& /*op*/) { return s.as("SequenceLength"); }
Values spell(const Site& s, const ListGet& /*op*/) { return s.on({s.input(0), as_position(s, 1)}, "SequenceAt"); }
Values spell(const Site& s, const ListErase& /*op*/) { return s.on({s.input(0), as_position(s, 1)}, "SequenceErase"); }

Values spell(const Site& s, const ListOf& op) {
  return s.inputs().empty() ? s.as("SequenceEmpty", {{"dtype", onnx::type_code(op.element)}})
                            : s.as("SequenceConstruct");
}

Values spell(const Site& s, const ListInsert& /*op*/) {
  if (s.input(0).type().kind == Type::Kind::empty_list) return s.on({s.input(1)}, "SequenceConstruct");
  return s.inputs().size() == 2 ? s.as("SequenceInsert")
                                : s.on({s.input(0), s.input(1), as_position(s, 2)}, "SequenceInsert");
}

Values spell(const Site& s, const ListConcat& op) {
  return s.as("ConcatFromSequence", {{"axis", op.axis}, {"new_axis", op.stack}});
}

Values spell(const Site& s, const ListSplit& op) {
  return op.unstack ? s.on({s.input(0)}, "SplitToSequence", {{"axis", op.axis}, {"keepdims", 0}})
                    : s.as("SplitToSequence", {{"axis", op.axis}});
}

Values spell(const Site& s, const If& op) {
  return s.builder().emit_all(TargetOp{"If", {}, s.outputs(), op.bodies}, s.inputs());
}

Values spell(const Site& s, const StackingLoop& op) {
  return s.builder().emit_all(TargetOp{"Loop", {}, op.outputs, op.bodies, op.states}, s.inputs());
}

}  // namespace

Rule onnx_movement_rule() {
  return rule_for<Transpose, Concat, ShapeOf, Squeeze, Unsqueeze, Range, Gather, GatherElements, ScatterND, NonZero,
                  Expand, Slice, Pad, Reshape, GatherND, ScatterElements, Unique, Lookup, ListLength, ListGet,
                  ListErase, ListOf, ListInsert, ListConcat, ListSplit, If, StackingLoop>(
      [](const Site& s, const auto& op) { return spell(s, op); });
}

}  // namespace inferry::conversion
