#include <algorithm>

#include "formats/mxnet/rules.h"
#include "ops/subscript.h"

namespace inferry::mxnet {
namespace {

constexpr int64_t kMaxParts = 65536;

std::vector<int> axes_in_order(int rank) { return normalize_axes(axes_from(0, rank), rank); }

Value permute(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  std::vector<int> order;
  for (const int64_t axis : n.integers("axes")) order.push_back(normalize_axis(axis, x.rank()));
  if (order.empty()) {
    order = axes_in_order(x.rank());
    std::ranges::reverse(order);
  }
  return transpose(b, x, order);
}

Value swap_axes(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  std::vector<int> order = axes_in_order(x.rank());
  const int first = n.axis("dim1", x.rank(), 0);
  std::swap(order[first], order[n.axis("dim2", x.rank(), 0)]);
  return transpose(b, x, order);
}

Value move_axes(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const Integers from = n.integers("source");
  const Integers to = n.integers("destination");
  if (from.size() != to.size()) throw invalid("source and destination differ in length");
  std::vector<int> order(x.rank(), -1);
  std::vector<int> unmoved = axes_in_order(x.rank());
  normalize_axes(to, x.rank());
  for (const int axis : normalize_axes(from, x.rank())) std::erase(unmoved, axis);
  for (size_t at = 0; at < from.size(); ++at)
    order[normalize_axis(to[at], x.rank())] = normalize_axis(from[at], x.rank());
  for (const int axis : unmoved) *std::ranges::find(order, -1) = axis;
  return transpose(b, x, order);
}

Value join(Builder& b, MxNode& n) {
  if (!is_numpy(n)) return concat(b, n.inputs(), n.integer("dim", 1));
  Values parts = n.inputs();
  if (n.has("axis") || n.has("dim")) return concat(b, parts, n.integer(n.has("axis") ? "axis" : "dim"));
  for (Value& part : parts) part = flattened(b, part);
  return concat(b, parts, 0);
}

Value stack(Builder& b, MxNode& n) {
  Values parts = n.inputs();
  const int64_t axis = n.integer("axis", 0);
  for (Value& part : parts) part = unsqueeze(b, part, {axis});
  return concat(b, parts, axis);
}

Value stack_rows(Builder& b, MxNode& n) {
  Values parts = n.inputs();
  for (Value& part : parts) part = with_rank(b, part, 2);
  return concat(b, parts, 0);
}

Value stack_columns(Builder& b, MxNode& n) {
  n.ignore({"dim"});
  Values parts = n.inputs();
  for (Value& part : parts) part = with_rank(b, part, 1);
  return concat(b, parts, parts.front().rank() > 1 ? 1 : 0);
}

Values squeezed_if_asked(Builder& b, MxNode& n, Values parts, int axis) {
  if (!n.flag("squeeze_axis")) return parts;
  for (Value& part : parts) part = with_rank(b, squeeze(b, part, {axis}), 1);
  return parts;
}

int64_t part_count(MxNode& n, const char* name) {
  const int64_t count = n.count(name);
  if (count > kMaxParts) throw over_limit("it has {} outputs, and the limit is {}", count, kMaxParts);
  return count;
}

Values split_evenly(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 1);
  const int64_t count = part_count(n, "num_outputs");
  const Value size = n.flag("squeeze_axis") ? integer(b, 1) : div(b, size_of(b, x, axis), integer(b, count));
  return squeezed_if_asked(b, n, split(b, x, axis, Values(count, size)), axis);
}

// The first sections are one longer if the axis does not divide. `indices` has the start of every part.
Values split_at(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 1);
  const Value size = size_of(b, x, axis);
  Values starts;
  for (const int64_t start : n.integers("indices")) starts.push_back(integer(b, start));
  if (n.integer("sections", 0) > 0) {
    const int64_t count = part_count(n, "sections");
    const Value least = div(b, size, integer(b, count));
    const Value longer = sub(b, size, mul(b, least, integer(b, count)));
    starts.clear();
    for (int64_t part = 0; part < count; ++part) {
      starts.push_back(add(b, mul(b, least, integer(b, part)), binary(b, BinaryKind::min, longer, integer(b, part))));
    }
  }
  starts.push_back(size);
  Values parts;
  for (size_t part = 1; part < starts.size(); ++part)
    parts.push_back(slice(b, x, axis, starts[part - 1], starts[part]));
  return squeezed_if_asked(b, n, parts, axis);
}

Value slice_axes(Builder& b, MxNode& n) {
  const auto begins = n.optional_integers("begin");
  const auto ends = n.optional_integers("end");
  auto steps = n.optional_integers("step");
  if (steps.empty()) steps.resize(begins.size());
  if (ends.size() != begins.size() || steps.size() != begins.size())
    throw invalid("begin, end and step differ in length");
  Slice op;
  Integers firsts;
  Integers lasts;
  for (int axis = 0; axis < std::ssize(begins); ++axis) {
    const int64_t step = steps[axis].value_or(1);
    if (step == 1 && begins[axis].value_or(0) == 0 && !ends[axis]) continue;
    op.axes.push_back(axis);
    op.steps.push_back(step);
    firsts.push_back(begins[axis].value_or(step < 0 ? -1 : 0));
    lasts.push_back(ends[axis].value_or(step < 0 ? INT64_MIN : INT64_MAX));
  }
  return op.axes.empty() ? n.input(0) : b.emit(op, {n.input(0), integers(b, firsts), integers(b, lasts)});
}

// Unlike a slice, this is an error if the axis ends first.
Value window_of(Builder& b, Value x, int axis, Value start, Value size) {
  return require_size(b, slice(b, x, axis, start, add(b, start, size)), axis, size);
}

Value slice_like(Builder& b, MxNode& n) {
  Value x = n.input(0);
  for (const int64_t named : n.integers("axes", axes_from(0, x.rank()))) {
    const int axis = normalize_axis(named, x.rank());
    x = window_of(b, x, axis, integer(b, 0), size_of(b, n.input(1), axis));
  }
  return x;
}

Value crop(Builder& b, MxNode& n) {
  Value x = n.input_of_rank(0, 4, 4);
  const Integers offsets = n.per_axis("offset", 2, 0);
  const Integers sizes = n.per_axis("h_w", 2, 0);
  for (const int axis : {2, 3}) {
    const Value size = n.input_count() > 1 ? size_of(b, n.input(1), axis) : integer(b, sizes[axis - 2]);
    const Value centred = div(b, sub(b, size_of(b, x, axis), size), 2);
    x = window_of(b, x, axis, n.flag("center_crop") ? centred : integer(b, offsets[axis - 2]), size);
  }
  return x;
}

Value pad_axes(Builder& b, MxNode& n) {
  using enum PadMode;
  const Value x = n.input(0);
  const Integers widths = n.per_axis("pad_width", 2 * x.rank());
  Pad op{.mode = n.choice<PadMode>(
             "mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"symmetric", symmetric}})};
  if (n.text("reflect_type", "even") != "even") n.refuse_value("reflect_type");
  const Value fill = scalar(b, x.element(), n.number("constant_value", 0));
  Integers before;
  Integers after;
  for (size_t at = 0; at < widths.size(); at += 2) {
    if (widths[at] + widths[at + 1] == 0) continue;
    op.axes.push_back(static_cast<int>(at / 2));
    before.push_back(widths[at]);
    after.push_back(widths[at + 1]);
  }
  return op.axes.empty() ? x : b.emit(op, {x, integers(b, before), integers(b, after), fill});
}

Value tile_axes(Builder& b, MxNode& n) {
  const Integers counts = n.integers("reps");
  Value x = with_rank(b, n.input(0), static_cast<int>(counts.size()));
  for (int axis = x.rank() - static_cast<int>(counts.size()); const int64_t count : counts) {
    x = tile(b, x, axis++, integer(b, count));
  }
  return x;
}

Value repeat_elements(Builder& b, MxNode& n) {
  const Value x = n.has("axis") ? n.input(0) : flattened(b, n.input(0));
  return repeat(b, x, n.axis("axis", x.rank(), 0), integer(b, n.integer("repeats")));
}

Value flip(Builder& b, MxNode& n) {
  Value x = n.input(0);
  for (const int axis : normalize_axes(n.integers("axis", axes_from(0, x.rank())), x.rank())) x = reverse(b, x, axis);
  return x;
}

// One shift may serve several axes. With no axis, the flattened input is rolled.
Value roll_axes(Builder& b, MxNode& n) {
  const Integers axes = n.integers("axis", {0});
  Integers shifts = n.integers("shift");
  if (shifts.size() == 1) shifts.resize(axes.size(), shifts.front());
  if (shifts.size() != axes.size()) throw invalid("shift and axis differ in length");
  Value x = n.has("axis") ? n.input(0) : flattened(b, n.input(0));
  for (size_t at = 0; at < axes.size(); ++at)
    x = rolled(b, x, normalize_axis(axes[at], x.rank()), integer(b, shifts[at]));
  return reshape(b, x, shape_of(b, n.input(0)));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Concat", join},
    {"Crop", crop},
    {"Pad", pad_axes},
    {"SliceChannel", split_evenly},
    {"SwapAxis", swap_axes},
    {"_np_moveaxis", move_axes},
    {"_np_roll", roll_axes},
    {"_np_transpose", permute},
    {"_npi_concatenate", join},
    {"_npi_flip", flip},
    {"_npi_hstack", stack_columns},
    {"_npi_pad", pad_axes},
    {"_npi_stack", stack},
    {"_npi_vstack", stack_rows},
    {"_rnn_param_concat", join},
    {"_split_v2", split_at},
    {"depth_to_space",
     [](Builder& b, MxNode& n) {
       return depth_to_space(b, n.input_of_rank(0, 4, 4), n.count("block_size"), BlockOrder::blocks_first);
     }},
    {"repeat", repeat_elements},
    {"reverse", flip},
    {"slice", slice_axes},
    {"slice_axis",
     [](Builder& b, MxNode& n) {
       return slice(b, n.input(0), n.integer("axis"), n.integer("begin"), n.integer("end", INT64_MAX));
     }},
    {"slice_like", slice_like},
    {"space_to_depth",
     [](Builder& b, MxNode& n) {
       return space_to_depth(b, n.input_of_rank(0, 4, 4), n.count("block_size"), BlockOrder::blocks_first);
     }},
    {"stack", stack},
    {"tile", tile_axes},
    {"transpose", permute},
});

}  // namespace

Rules movement_rules() { return kRules; }

}  // namespace inferry::mxnet
