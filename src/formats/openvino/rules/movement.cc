#include <algorithm>

#include "formats/openvino/rules.h"
#include "ops/blocks.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

Value transpose_axes(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  std::vector<int> order = n.axes_input(1, x.rank());
  if (!order.empty()) return transpose(b, x, order);
  for (int axis = x.rank(); axis-- > 0;) order.push_back(axis);
  return transpose(b, x, order);
}

// The starts are input `first`, and the stops, the steps and perhaps the axes follow.
Value slice_of(Builder& b, IrNode& n, Value x, int first) {
  const Integers steps = n.constant_integers(first + 2, "the steps");
  const Integers axes = n.has_input(first + 3)
                            ? n.constant_integers(first + 3, "the axes")
                            : axes_from(0, static_cast<int>(std::min<size_t>(steps.size(), x.rank())));
  if (axes.size() != steps.size()) throw invalid("it has {} steps for {} axes", steps.size(), axes.size());
  Cuts cuts(b, x);
  for (int64_t at = 0; at < std::ssize(axes); ++at) {
    cuts.add(normalize_axis(axes[at], x.rank()), element_at(b, n.input(first), at),
             element_at(b, n.input(first + 1), at), steps[at]);
  }
  return cuts.apply();
}

Value slice_scatter(Builder& b, IrNode& n) {
  return assigned(b, n.input(0), [&](Value x) { return slice_of(b, n, x, 2); }, n.input(1));
}

Value strided_slice(Builder& b, IrNode& n) {
  const auto mask = [&](std::string_view name) {
    const Integers flags = n.integers(name);
    uint64_t bits = 0;
    for (int64_t item = 0; item < std::min<int64_t>(std::ssize(flags), Subscript::kMostItems); ++item) {
      bits |= static_cast<uint64_t>(flags[item] != 0) << item;
    }
    return bits;
  };
  const Value starts = n.input_of_rank(1, 1, 1);
  const int64_t items = std::min(b.require_shape(starts, "the number of bounds")[0], Subscript::kMostItems);
  return subscripted(b, n.input(0),
                     {.starts = starts,
                      .ends = n.input_of_rank(2, 1, 1),
                      .steps = n.has_input(3) ? n.constant_integers(3, "the strides") : Integers(items, 1),
                      .open_start = mask("begin_mask"),
                      .open_end = mask("end_mask"),
                      .ellipsis = mask("ellipsis_mask"),
                      .new_axis = mask("new_axis_mask"),
                      .single = mask("shrink_axis_mask")});
}

Values split_by_count(Builder& b, IrNode& n) {
  if (n.count("num_splits") != n.output_count()) throw invalid("num_splits is not the number of its outputs");
  return split_evenly(b, n.input(0), n.axis_input(1, n.input(0).rank()), n.output_count());
}

Values split_by_sizes(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  return split_with_rest(b, x, n.axis_input(1, x.rank()), with_rank(b, n.input(2), 1), n.output_count());
}

// Inputs `index` and the next have one amount for each axis.
Margins margins_input(Builder& b, IrNode& n, int index, int sign = 1) {
  const int rank = n.input(0).rank();
  const auto amount = [&](int input, int axis) {
    require_size(b, n.input_of_rank(input, 1, 1), 0, integer(b, rank));
    return scaled(b, element_at(b, n.input(input), axis), sign);
  };
  Margins margins;
  for (int axis = 0; axis < rank; ++axis) {
    margins.axes.push_back(axis);
    margins.before.push_back(amount(index, axis));
    margins.after.push_back(amount(index + 1, axis));
  }
  return margins;
}

Value pad_axes(Builder& b, IrNode& n) {
  using enum PadMode;
  const auto mode = n.choice<PadMode>(
      "pad_mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"symmetric", symmetric}});
  const Value x = n.input(0);
  const Value fill = n.has_input(3) ? cast(b, n.scalar_input(3), x.element()) : Value{};
  const Margins margins = margins_input(b, n, 1);
  if (mode == constant) return padded(b, x, margins, fill);
  // What is cropped on one side may still be mirrored on the other.
  const auto bounded = [&](BinaryKind kind) {
    Margins part = margins;
    for (Values* side : {&part.before, &part.after}) {
      for (Value& amount : *side) amount = binary(b, kind, amount, 0);
    }
    return part;
  };
  return padded(b, padded(b, x, bounded(BinaryKind::max), {}, mode), bounded(BinaryKind::min));
}

// The block has a side for the batch axis too, which is 1.
Integers block_input(IrNode& n) {
  const Integers block = n.constant_integers(1, "the block's shape");
  const auto is_wrong = [](int64_t side) { return side < 1 || side > INT32_MAX; };
  if (std::ssize(block) != n.input_of_rank(0, 2).rank() || block.front() != 1 || std::ranges::any_of(block, is_wrong)) {
    throw invalid("a block cannot have shape {}", to_string(Dims(block.begin(), block.end())));
  }
  return {block.begin() + 1, block.end()};
}

Value space_to_batch(Builder& b, IrNode& n) {
  return blocks_to_batch(b, padded(b, n.input(0), margins_input(b, n, 2)), block_input(n));
}

Value batch_to_space(Builder& b, IrNode& n) {
  return padded(b, batch_to_blocks(b, n.input(0), block_input(n)), margins_input(b, n, 2, -1));
}

template <Value (*kMove)(Builder&, Value, int64_t, BlockOrder)>
Value move_blocks(Builder& b, IrNode& n) {
  const auto order = n.choice<BlockOrder>(
      "mode", {{"blocks_first", BlockOrder::blocks_first}, {"depth_first", BlockOrder::channels_first}});
  return kMove(b, n.input_of_rank(0, 3), n.count("block_size", 1), order);
}

// Darknet takes the blocks out of the same elements read as a larger picture with fewer channels.
Value reorg_yolo(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const Integers strides = n.integers("stride");
  if (strides.empty() || strides[0] < 1 || strides[0] > INT16_MAX) throw invalid("its stride is not valid");
  const int64_t side = strides[0];
  const Value fewer = integers(b, {1, side * side, 1, 1});
  const Value larger = integers(b, {1, 1, side, side});
  const Value picture = reshape(b, x, mul(b, div(b, shape_of(b, x), fewer), larger));
  return reshape(b, space_to_depth(b, picture, side, BlockOrder::blocks_first),
                 div(b, mul(b, shape_of(b, x), fewer), larger));
}

Value shuffle_channels(Builder& b, IrNode& n) {
  const int axis = n.axis("axis", n.input(0).rank(), 1);
  const Value groups = split_axis(b, n.input(0), axis, n.count("group", 1));
  return merge_axes(b, move_axis(b, groups, axis, axis + 1), axis, axis + 2);
}

// Whichever of the input and the counts is shorter gets ones in front.
Value tile_axes(Builder& b, IrNode& n) {
  const Value counts = n.sizes_input(1);
  const int64_t count = counts.dim(0).value();
  Value x = with_rank(b, n.input(0), static_cast<int>(std::min<int64_t>(count, Shape::kMaxRank + 1)));
  for (int64_t at = count; at-- > 0;)
    x = tile(b, x, static_cast<int>(x.rank() - count + at), element_at(b, counts, at));
  return x;
}

Value reverse_axes(Builder& b, IrNode& n) {
  Value x = n.input(0);
  const bool is_mask = n.choice<bool>("mode", {{"index", false}, {"mask", true}});
  const Integers given = n.constant_integers(1, "the axes");
  if (is_mask && std::ssize(given) != x.rank())
    throw invalid("its mask has {} flags for {} axes", given.size(), x.rank());
  const std::vector<int> named = is_mask ? std::vector<int>() : n.axes_input(1, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (is_mask ? given[axis] != 0 : std::ranges::count(named, axis) > 0) x = reverse(b, x, axis);
  }
  return x;
}

Value reverse_sequence(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const int rows = n.axis("batch_axis", x.rank(), 0);
  const int steps = n.axis("seq_axis", x.rank(), 1);
  if (rows == steps) throw invalid("batch_axis and seq_axis are the same");
  const Value lengths = n.input_of_rank(1, 1, 1);
  return covers_every_step(lengths, x.dim(steps)) ? reverse(b, x, steps)
                                                  : reverse_sequences(b, x, lengths, rows, steps);
}

Value roll(Builder& b, IrNode& n) {
  Value x = n.input(0);
  const bool has_one_shift = product(n.input(1).dims()) == 1;
  for (int64_t at = 0; const int axis : n.axes_input(2, x.rank())) {
    x = rolled(b, x, axis, element_at(b, n.input(1), has_one_shift ? 0 : at++));
  }
  return x;
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchToSpace", batch_to_space},
    {"Concat", [](Builder& b, IrNode& n) { return concat(b, n.inputs(), n.integer("axis")); }},
    {"DepthToSpace", move_blocks<depth_to_space>},
    {"Pad", pad_axes},
    {"ReorgYolo", reorg_yolo},
    {"Reverse", reverse_axes},
    {"ReverseSequence", reverse_sequence},
    {"Roll", roll},
    {"ShuffleChannels", shuffle_channels},
    {"Slice", [](Builder& b, IrNode& n) { return slice_of(b, n, n.input(0), 1); }},
    {"SliceScatter", slice_scatter},
    {"SpaceToBatch", space_to_batch},
    {"SpaceToDepth", move_blocks<space_to_depth>},
    {"Split", split_by_count},
    {"StridedSlice", strided_slice},
    {"Tile", tile_axes},
    {"Transpose", transpose_axes},
    {"VariadicSplit", split_by_sizes},
});

}  // namespace

Rules movement_rules() { return kRules; }

}  // namespace inferry::openvino
