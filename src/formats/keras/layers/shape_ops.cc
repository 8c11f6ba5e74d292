#include "base/ascii.h"
#include "formats/common_rules.h"
#include "formats/keras/rules.h"
#include "ops/arrange.h"
#include "ops/gather.h"
#include "ops/subscript.h"

namespace inferry::keras {
namespace {

Value operand(LayerCall& n) { return n.tensor(n.require({"x", 0})); }

Value sizes(Builder& b, const LayerCall& n, const Json& argument) {
  return cast(b, n.tensor(argument, ElementType::i64), ElementType::i64);
}

bool is_raw(const LayerCall& n) { return n.layer().type.starts_with("tf.raw_ops."); }

// The tensors to join. A raw op has them as its first `raw_count` arguments.
Values parts(LayerCall& n, size_t raw_count) {
  const std::span<const Json> items =
      is_raw(n) ? std::span(n.call().arguments).first(raw_count) : n.require({"xs x", 0}).list();
  Values values;
  for (const Json& item : items) values.push_back(n.tensor(item));
  return values;
}

Value concatenate(Builder& b, LayerCall& n) {
  const int last = std::max(static_cast<int>(n.call().arguments.size()) - 1, 0);
  return concat(b, parts(n, last), n.integer({"axis", is_raw(n) ? last : -1}));
}

Value stack(Builder& b, LayerCall& n) {
  const int64_t axis = n.integer("axis", 0);
  Values values = parts(n, n.call().arguments.size());
  for (Value& value : values) value = unsqueeze(b, value, {axis});
  return concat(b, values, axis);
}

Flows split_op(Builder& b, LayerCall& n) {
  const bool axis_first = n.layer().type == "tf.raw_ops.Split";
  const Value x = n.tensor(n.require({"x", axis_first ? 1 : 0}));
  const int axis = normalize_axis(n.integer({"axis", axis_first ? 0 : 2}, 0), x.rank());
  const Key key = "num_or_size_splits indices_or_sections num_split";
  const Value total = size_of(b, x, axis);
  Values lengths;
  if (!n.require(key).is_list()) {
    const int64_t count = n.count(key);
    if (count > x.dim(axis).fixed().value_or(1024)) n.refuse(key);
    lengths.assign(count, div(b, total, integer(b, count)));
  } else if (n.version().at_least(3)) {
    Value start = integer(b, 0);
    for (const int64_t end : n.integers(key))
      lengths.push_back(sub(b, integer(b, end), std::exchange(start, integer(b, end))));
    lengths.push_back(sub(b, total, start));
  } else {
    const Value rest = sub(b, total, add(b, reduce(b, ReduceKind::sum, sizes(b, n, n.find(key)), {0}), 1));
    for (const int64_t length : n.integers(key)) lengths.push_back(length == -1 ? rest : integer(b, length));
  }
  Flows outputs;
  for (const Value part : split(b, x, axis, lengths)) outputs.push_back({part});
  return outputs;
}

Value get_item(Builder& b, LayerCall& n) {
  const Key key{"slice_spec key", 1};
  const Json& given = n.find(key);
  const std::span<const Json> items = given.is_list() ? std::span(given.items) : std::span(&given, 1);
  if (items.empty()) return operand(n);
  if (std::ssize(items) > Subscript::kMostItems) n.refuse(key);
  Subscript subscript{.steps = Integers(items.size(), 1)};
  Values starts(items.size(), integer(b, 0));
  Values ends = starts;
  for (size_t at = 0; at < items.size(); ++at) {
    const Json& item = items[at];
    const Json& range = item["class_name"].text == "__slice__" ? item["config"] : item;
    const uint64_t bit = uint64_t{1} << at;
    if (item.is_null()) {
      subscript.new_axis |= bit;
    } else if (item["class_name"].text == "__ellipsis__") {
      subscript.ellipsis |= bit;
    } else if (range.is_object() && range.items.size() == 3 && range.items.front().key == "start") {
      const auto set_bound = [&](const Json& bound, Value& place, uint64_t& open) {
        if (bound.is_null()) {
          open |= bit;
        } else {
          place = sizes(b, n, bound);
        }
      };
      set_bound(range["start"], starts[at], subscript.open_start);
      set_bound(range["stop"], ends[at], subscript.open_end);
      if (!range["step"].is_null()) subscript.steps[at] = range["step"].integer();
    } else {
      subscript.single |= bit;
      starts[at] = sizes(b, n, item);
      if (starts[at].rank() != 0) n.refuse(key);
    }
  }
  subscript.starts = join_sizes(b, starts);
  subscript.ends = join_sizes(b, ends);
  return subscripted(b, operand(n), subscript);
}

Value strided_slice(Builder& b, LayerCall& n) {
  const auto mask = [&](Key key) { return static_cast<uint64_t>(n.integer(key, 0)); };
  return subscripted(b, operand(n),
                     {.starts = sizes(b, n, n.require({"begin", 1})),
                      .ends = sizes(b, n, n.require({"end", 2})),
                      .steps = n.integers({"strides", 3}),
                      .open_start = mask("begin_mask"),
                      .open_end = mask("end_mask"),
                      .ellipsis = mask("ellipsis_mask"),
                      .new_axis = mask("new_axis_mask"),
                      .single = mask("shrink_axis_mask")});
}

Value squeeze_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  return squeezed(b, x, n.integers("axis squeeze_dims"));
}

Value transpose_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  std::vector<int> order;
  for (const int64_t axis : n.integers({"perm axes", 1})) order.push_back(normalize_axis(axis, x.rank()));
  for (int axis = order.empty() ? x.rank() : 0; axis-- > 0;) order.push_back(axis);
  return transpose(b, x, order);
}

Value tile_op(Builder& b, LayerCall& n) {
  const Value counts = with_rank(b, sizes(b, n, n.require({"multiples repeats", 1})), 1);
  const int count =
      static_cast<int>(std::min<int64_t>(b.require_shape(counts, "the number of axes")[0], Shape::kMaxRank + 1));
  Value x = with_rank(b, operand(n), count);
  for (int index = 0; index < count; ++index) x = tile(b, x, x.rank() - count + index, pick(b, counts, 0, index));
  return x;
}

Value repeat_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  if (!n.has("axis")) n.refuse("axis");
  return repeat(b, x, normalize_axis(n.integer("axis"), x.rank()), reshape(b, sizes(b, n, n.require("repeats")), {1}));
}

Value pad_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  const Integers axes = axes_from(0, x.rank());
  Pad op{{axes.begin(), axes.end()}};
  const std::string mode = lower_case(n.text("mode", "constant"));
  if (mode == "reflect") op.mode = PadMode::reflect;
  if (mode == "symmetric") op.mode = PadMode::symmetric;
  if (op.mode == PadMode::constant && mode != "constant") n.refuse("mode");
  const Value amounts = expand(b, sizes(b, n, n.require({"paddings pad_width", 1})), integers(b, {x.rank(), 2}));
  const Json& fill = n.find({"constant_values", is_raw(n) ? 2 : 1});
  return b.emit(op, {x, pick(b, amounts, 1, 0), pick(b, amounts, 1, 1),
                     fill.is_null() ? zero(b, x.element()) : n.tensor(fill, x.element())});
}

Value gather_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  if (n.integer("batch_dims", 0) != 0) n.refuse("batch_dims");
  if (n.version().at_least(3) && !n.has("axis")) n.refuse("axis");
  const Gather op{normalize_axis(n.integer({"axis", 2}, 0), x.rank()), n.version().at_least(3)};
  return b.emit(op, {x, sizes(b, n, n.require({"indices", 1}))});
}

Value reverse_op(Builder& b, LayerCall& n) {
  Value x = operand(n);
  const Integers axes = n.has({"axis", 1}) ? n.integers({"axis", 1}) : axes_from(0, x.rank());
  for (const int axis : normalize_axes(axes, x.rank())) x = reverse(b, x, axis);
  return x;
}

Value broadcast(Builder& b, LayerCall& n) {
  // Keras 3 writes null for a size that the input has.
  Json target = n.require({"shape", 1});
  for (Json& size : target.items) size = size.is_null() ? Json{Json::Kind::integer, 1} : size;
  return expand(b, operand(n), sizes(b, n, target));
}

template <int kValue>
Value filled_like(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  // In tf.keras the layer has a dtype of its own.
  const Json& dtype = n.version().at_least(3) ? n.find("dtype") : n.call().keywords["dtype"];
  return filled(b, dtype.is_null() ? x.element() : widened(parse_type(dtype)), kValue, shape_of(b, x));
}

constexpr auto kRules = std::to_array<Rule>({
    {"tf.identity tf.stop_gradient tf.raw_ops.Identity tf.raw_ops.StopGradient keras.ops.Copy keras.ops.StopGradient",
     [](Builder&, LayerCall& n) { return operand(n); }},
    {"tf.shape tf.compat.v1.shape tf.raw_ops.Shape",
     [](Builder& b, LayerCall& n) {
       return cast(b, shape_of(b, operand(n)), n.has("out_type") ? parse_type(n.find("out_type")) : ElementType::i32);
     }},
    {"tf.reshape tf.raw_ops.Reshape keras.ops.Reshape",
     [](Builder& b, LayerCall& n) {
       return reshape(b, operand(n), with_rank(b, sizes(b, n, n.require({"shape newshape", 1})), 1));
     }},
    {"tf.expand_dims tf.raw_ops.ExpandDims keras.ops.ExpandDims",
     [](Builder& b, LayerCall& n) { return unsqueeze(b, operand(n), n.integers({"axis", 1})); }},
    {"tf.squeeze tf.compat.v1.squeeze tf.raw_ops.Squeeze keras.ops.Squeeze", squeeze_op},
    {"tf.transpose tf.compat.v1.transpose tf.raw_ops.Transpose keras.ops.Transpose", transpose_op},
    {"tf.concat tf.raw_ops.ConcatV2 keras.ops.Concatenate", concatenate},
    {"tf.stack tf.raw_ops.Pack keras.ops.Stack", stack},
    {"tf.split tf.raw_ops.Split keras.ops.Split", split_op},
    {"tf.__operators__.getitem keras.ops.GetItem", get_item},
    {"tf.raw_ops.StridedSlice", strided_slice},
    {"tf.tile tf.raw_ops.Tile keras.ops.Tile", tile_op},
    {"tf.repeat keras.ops.Repeat", repeat_op},
    {"tf.pad tf.compat.v1.pad tf.raw_ops.Pad tf.raw_ops.PadV2 tf.raw_ops.MirrorPad keras.ops.Pad", pad_op},
    {"tf.gather tf.compat.v1.gather tf.raw_ops.GatherV2 keras.ops.Take", gather_op},
    {"tf.reverse tf.raw_ops.ReverseV2 keras.ops.Flip", reverse_op},
    {"tf.broadcast_to tf.raw_ops.BroadcastTo keras.ops.BroadcastTo", broadcast},
    {"tf.ones_like keras.ops.OnesLike", filled_like<1>},
    {"tf.zeros_like tf.raw_ops.ZerosLike keras.ops.ZerosLike", filled_like<0>},
});

}  // namespace

Rules shape_op_rules() { return kRules; }

}  // namespace inferry::keras
