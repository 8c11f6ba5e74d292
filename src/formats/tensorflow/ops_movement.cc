#include "formats/tensorflow/ops_common.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace inferry::tensorflow {
namespace {

// Graphs start from an empty vector and join tensors of any rank to it.
Value join(Builder& b, Values parts, int64_t axis) {
  const auto is_blank = [](Value part) { return part.rank() == 1 && part.dim(0) == 0; };
  if (!std::ranges::all_of(parts, is_blank)) std::erase_if(parts, is_blank);
  for (Value& part : parts) part = with_rank(b, part, 1);
  return concat(b, parts, axis);
}

Value concat_v2(Builder& b, TfNode& n) {
  const int last = n.input_count() - 1;
  return join(b, n.inputs(0, last), n.constant_integer(last, "the axis"));
}

Value permute(Builder& b, TfNode& n) {
  std::vector<int> order;
  for (const int64_t axis : n.constant_integers(1, "the order of the axes")) {
    order.push_back(normalize_axis(axis, n.input(0).rank()));
  }
  return transpose(b, n.input(0), order);
}

Value tile_axes(Builder& b, TfNode& n) {
  Value x = n.input(0);
  require_size(b, n.sizes_input(1), 0, integer(b, x.rank()));
  for (int axis = x.rank(); axis-- > 0;) x = tile(b, x, axis, element_at(b, n.input(1), axis));
  return x;
}

Value reverse_axes(Builder& b, TfNode& n) {
  Value x = n.input(0);
  for (const int axis : normalize_axes(n.constant_integers(1, "the axes"), x.rank())) x = reverse(b, x, axis);
  return x;
}

Value reverse_flagged(Builder& b, TfNode& n) {
  Value x = n.input(0);
  for (int axis = 0; const int64_t flag : n.constant_integers(1, "the axes")) {
    if (flag != 0) x = reverse(b, x, axis);
    ++axis;
  }
  return x;
}

Value reverse_sequence(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const int rows = normalize_axis(n.integer("batch_dim", 0), x.rank());
  const int steps = normalize_axis(n.integer("seq_dim"), x.rank());
  if (rows == steps) throw invalid("rows and steps are both on axis {}", rows);
  return reverse_sequences(b, x, n.input_of_rank(1, 1, 1), rows, steps);
}

Value roll(Builder& b, TfNode& n) {
  Value x = n.input(0);
  for (int64_t index = 0; const int64_t given : n.constant_integers(2, "the axes")) {
    x = rolled(b, x, normalize_axis(given, x.rank()), element_at(b, n.input(1), index++));
  }
  return x;
}

// Reads a [count, 2] input for the axes from `first` on.
Margins margins_input(Builder& b, TfNode& n, int index, int first, int count) {
  const Value matrix = n.input_of_rank(index, 2, 2);
  require_size(b, require_size(b, matrix, 0, integer(b, count)), 1, integer(b, 2));
  // One that follows from shapes is left unchecked, and so symbolic.
  const auto margin = [&](int position) {
    const Value amount = element_at(b, matrix, position);
    return amount.type().symbols ? amount : unless(b, amount, is_negative(b, amount), "a margin is negative");
  };
  Margins margins;
  for (int row = 0; row < count; ++row) {
    margins.axes.push_back(first + row);
    margins.before.push_back(margin(2 * row));
    margins.after.push_back(margin(2 * row + 1));
  }
  return margins;
}

Value pad_constant(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return padded(b, x, margins_input(b, n, 1, 0, x.rank()), n.input_count() > 2 ? n.scalar_input(2) : Value{});
}

Value pad_mirrored(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const auto mode = n.choice<PadMode>("mode", {{"REFLECT", PadMode::reflect}, {"SYMMETRIC", PadMode::symmetric}});
  const Margins margins = margins_input(b, n, 1, 0, x.rank());
  const Value widest = maximum(b, join_sizes(b, margins.before), join_sizes(b, margins.after));
  const Value room = maximum(b, sub(b, shape_of(b, x), mode == PadMode::reflect ? 1 : 0), 0);
  return padded(b, unless(b, x, less(b, room, widest), "a margin is wider than what it mirrors"), margins, {}, mode);
}

template <Value (*kRearrange)(Builder&, Value, int64_t, BlockOrder)>
Value with_depth(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const int64_t block = count_attribute(n, "block_size", 1);
  if (has_channels_first(n)) return kRearrange(b, x, block, BlockOrder::blocks_first);
  return to_channels_last(b, kRearrange(b, to_channels_first(b, x), block, BlockOrder::blocks_first));
}

// The newer ops take the block as their second input, and the margins as their last.
Integers block_of(TfNode& n) {
  const Integers block =
      n.input_count() > 2 ? n.constant_integers(1, "the block's shape") : Integers(2, n.integer("block_size"));
  if (std::ranges::any_of(block, [](int64_t side) { return side < 1 || side > INT32_MAX; })) {
    throw invalid("a block cannot have shape {}", to_string(Dims(block.begin(), block.end())));
  }
  n.input_of_rank(0, static_cast<int>(block.size()) + 1);
  return block;
}

Value space_to_batch(Builder& b, TfNode& n) {
  const Integers block = block_of(n);
  const Margins margins = margins_input(b, n, n.input_count() - 1, 1, static_cast<int>(block.size()));
  return blocks_to_batch(b, padded(b, n.input(0), margins), block);
}

// What blocks_to_batch made x from, if it did.
Value before_batching(Builder& b, Value x, const Integers& block) {
  if (x.made_by<Reshape>() == nullptr || x.operand(0).made_by<Transpose>() == nullptr) return {};
  const Value apart = x.operand(0).operand(0);
  if (apart.made_by<Reshape>() == nullptr || apart.operand(0).rank() != x.rank()) return {};
  const Value source = apart.operand(0);
  for (int axis = 0; const int64_t side : block) {
    if (source.dim(++axis).fixed().value_or(0) % side != 0) return {};
  }
  return blocks_to_batch(b, source, block) == x ? source : Value{};
}

// Moves what `crops` takes off a convolution's output to its input, where it cancels the padding that filled blocks.
Value cropped_input(Builder& b, Value x, Margins crops) {
  const auto* padding = x.made_by<Pad>();
  const auto cropped = [&](int axis) { return axis >= crops.axes.front() && axis <= crops.axes.back(); };
  if (padding == nullptr || padding->mode != PadMode::constant || !std::ranges::all_of(padding->axes, cropped)) {
    return padded(b, x, crops);
  }
  for (int64_t i = 0; const int axis : padding->axes) {
    crops.before[axis - 1] = add(b, crops.before[axis - 1], element_at(b, x.operand(1), i));
    crops.after[axis - 1] = add(b, crops.after[axis - 1], element_at(b, x.operand(2), i++));
  }
  return padded(b, x.operand(0), crops, x.operand(3));
}

// TensorFlow writes a dilated convolution as a plain one on blocks that were moved into the batch, and one on a single
// axis as one of height 1. This gives the dilated one if `y` is such a result.
Value as_dilated(Builder& b, Value y, const Integers& block, const Margins& crops) {
  const auto* squeezed = y.made_by<Squeeze>();
  const bool is_flat = squeezed != nullptr && squeezed->axes == std::vector{1};
  if (is_flat) y = y.operand(0);
  if (y.made_by<Conv>() == nullptr || block.empty()) return {};
  Conv conv = *y.made_by<Conv>();
  Value x = y.operand(0);
  if (conv.window.padding != Padding::given || conv.window.rank() != std::ssize(block) + (is_flat ? 1 : 0)) return {};
  if (std::ranges::any_of(conv.window.axes, [](const WindowAxis& axis) { return axis != WindowAxis{axis.size}; }))
    return {};
  if (is_flat) {
    if (const auto* added = x.made_by<Unsqueeze>(); added == nullptr || added->axes != squeezed->axes) return {};
    x = x.operand(0);
  }
  x = before_batching(b, x, block);
  if (!x) return {};
  for (size_t axis = is_flat ? 1 : 0; const int64_t side : block) conv.window.axes[axis++].dilation = side;
  const Integers height = is_flat ? Integers{1} : Integers{};
  return squeeze(b, b.emit(conv, {unsqueeze(b, cropped_input(b, x, crops), height), y.operand(1), y.operand(2)}),
                 height);
}

Value batch_to_space(Builder& b, TfNode& n) {
  const Integers block = block_of(n);
  Margins crops = margins_input(b, n, n.input_count() - 1, 1, static_cast<int>(block.size()));
  for (Values* side : {&crops.before, &crops.after}) {
    for (Value& amount : *side) amount = mul(b, amount, -1);
  }
  const Value dilated = as_dilated(b, n.input(0), block, crops);
  return dilated ? dilated : padded(b, batch_to_blocks(b, n.input(0), block), crops);
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchToSpace", batch_to_space, Halves::kept},
    {"BatchToSpaceND", batch_to_space, Halves::kept},
    {"Concat",
     [](Builder& b, TfNode& n) { return join(b, n.inputs(1, n.input_count() - 1), n.constant_integer(0, "the axis")); },
     Halves::kept},
    {"ConcatV2", concat_v2, Halves::kept},
    {"ConjugateTranspose", permute},
    {"DeepCopy", [](Builder& /*b*/, TfNode& n) { return n.input(0); }, Halves::kept},
    {"DepthToSpace", with_depth<depth_to_space>, Halves::kept},
    {"MirrorPad", pad_mirrored, Halves::kept},
    {"Pack", [](Builder& b, TfNode& n) { return stack(b, n.inputs(), n.integer("axis", 0)); }, Halves::kept},
    {"Pad", pad_constant, Halves::kept},
    {"PadV2", pad_constant, Halves::kept},
    {"Reverse", reverse_flagged, Halves::kept},
    {"ReverseSequence", reverse_sequence, Halves::kept},
    {"ReverseV2", reverse_axes, Halves::kept},
    {"Roll", roll, Halves::kept},
    {"SpaceToBatch", space_to_batch, Halves::kept},
    {"SpaceToBatchND", space_to_batch, Halves::kept},
    {"SpaceToDepth", with_depth<space_to_depth>, Halves::kept},
    {"Tile", tile_axes, Halves::kept},
    {"Transpose", permute, Halves::kept},
});

}  // namespace

Rules movement_rules() { return kRules; }

}  // namespace inferry::tensorflow
