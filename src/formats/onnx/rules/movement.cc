#include <numeric>

#include "formats/onnx/rules.h"
#include "ops/arrange.h"

namespace inferry::onnx {
namespace {

// A node's axes in its own order, or the first `count`.
std::vector<int> listed_axes(const std::optional<Integers>& given, int64_t count, int rank) {
  Integers axes(std::min<int64_t>(count, rank + 1));
  std::iota(axes.begin(), axes.end(), 0);
  if (given) axes = *given;
  normalize_axes(axes, rank);  // Refuses a repeat.
  std::vector<int> listed;
  for (const int64_t axis : axes) listed.push_back(normalize_axis(axis, rank));
  return listed;
}

Value integer_vector(Builder& b, OnnxNode& n, const char* attribute, int index) {
  return n.has(attribute) ? integers(b, n.integers(attribute)) : n.sizes_input(index);
}

void require_length(Value vector, int64_t length, const char* what) {
  if (vector.dim(0) != length) throw invalid("it needs {} {}, not {}", length, what, to_string(vector.dim(0)));
}

Value transpose_axes(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Integers perm = n.integers("perm");
  std::vector<int> order = listed_axes(perm.empty() ? std::nullopt : std::optional(perm), x.rank(), x.rank());
  if (perm.empty()) std::ranges::reverse(order);
  if (std::ssize(order) != x.rank()) throw invalid("perm has {} axes, but the input has {}", order.size(), x.rank());
  return transpose(b, x, order);
}

Value slice_axes(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value starts = integer_vector(b, n, "starts", 1);
  const Value ends = integer_vector(b, n, "ends", 2);
  const std::vector<int> axes = listed_axes(n.attribute_or_input("axes", 3), starts.dim(0).value(), x.rank());
  const Integers steps = n.has_input(4) ? n.constant_integers(4, "the steps") : Integers(axes.size(), 1);
  return b.emit(Slice{axes, steps}, {x, starts, ends});
}

Values split_parts(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 0);
  const int count = n.output_count();
  if (n.integer("num_outputs", count) != count) throw invalid("num_outputs is not the number of its outputs");
  const Value given = n.has("split") || n.has_input(1) ? integer_vector(b, n, "split", 1) : Value{};
  Values sizes;
  if (given && given.dim(0) != 0) {
    require_length(given, count, "sizes");
    for (int part = 0; part < count; ++part) sizes.push_back(pick(b, given, 0, part));
  } else {
    const Value total = size_of(b, x, axis);
    sizes.assign(count, div(b, n.opset() < 18 ? total : add(b, total, count - 1), count));
    if (n.opset() >= 18) sizes.back() = sub(b, total, mul(b, sizes.front(), count - 1));
  }
  return split(b, x, axis, sizes);
}

Value pad_axes(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value amounts = integer_vector(b, n, "pads", 1);
  const std::vector<int> axes = listed_axes(n.attribute_or_input("axes", 3), x.rank(), x.rank());
  require_length(amounts, 2 * std::ssize(axes), "pads");
  Value fill = n.has("value") ? scalar(b, x.element(), n.real("value")) : zero(b, x.element());
  if (const Value given = n.optional_input(2); given && product(given.dims()) != 0) fill = n.scalar_input(2);

  Pad op{.mode = n.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                            {"reflect", PadMode::reflect},
                                            {"edge", PadMode::edge},
                                            {"wrap", PadMode::wrap}})};
  const std::optional<Dims> known = amounts.type().integers();
  Integers before;
  Integers after;
  for (int64_t at = 0; at < std::ssize(axes); ++at) {
    if (known && (*known)[at] == 0 && (*known)[at + axes.size()] == 0) continue;
    op.axes.push_back(axes[at]);
    before.push_back(at);
    after.push_back(at + std::ssize(axes));
  }
  if (op.axes.empty()) return x;
  return b.emit(op, {x, gather(b, amounts, integers(b, before), 0), gather(b, amounts, integers(b, after), 0), fill});
}

Value center_crop_pad(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  const Value sizes = n.sizes_input(1);
  const std::vector<int> axes = listed_axes(n.attribute_or_input("axes", 2), x.rank(), x.rank());
  require_length(sizes, std::ssize(axes), "sizes");
  for (int at = 0; const int axis : axes) {
    const Value growth = sub(b, pick(b, sizes, 0, at++), size_of(b, x, axis));
    const Value before = div(b, growth, 2);
    x = pad(b, x, axis, before, sub(b, growth, before), zero(b, x.element()));
  }
  return x;
}

Value tile_axes(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  const Value counts = n.sizes_input(1);
  require_length(counts, x.rank(), "repeats");
  for (int axis = x.rank() - 1; axis >= 0; --axis) x = tile(b, x, axis, pick(b, counts, 0, axis));
  return x;
}

template <Value (*kMove)(Builder&, Value, int64_t, BlockOrder)>
Value move_blocks(Builder& b, OnnxNode& n) {
  const auto order =
      n.choice<BlockOrder>("mode", {{"DCR", BlockOrder::blocks_first}, {"CRD", BlockOrder::channels_first}});
  return kMove(b, n.input_of_rank(0, 4, 4), n.count("blocksize"), order);
}

Value triangle(Builder& b, OnnxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value k = n.has_input(1) ? n.scalar_input(1) : integer(b, 0);
  const Value offsets = diagonal_offsets(b, x);
  const Value keep = n.flag("upper", true) ? binary(b, BinaryKind::less_equal, k, offsets)
                                           : binary(b, BinaryKind::less_equal, offsets, k);
  return select(b, keep, x, zero(b, x.element()));
}

Value reverse_sequence(Builder& b, OnnxNode& n) {
  const int batch_axis = n.axis("batch_axis", 2, 1);
  if (n.axis("time_axis", 2, 0) == batch_axis) throw invalid("batch_axis and time_axis are the same");
  return reverse_sequences(b, n.input_of_rank(0, 2), n.input_of_rank(1, 1, 1), batch_axis, 1 - batch_axis);
}

constexpr auto kRules = std::to_array<Rule>({
    {"CenterCropPad", center_crop_pad, Halves::kept},
    {"Concat", [](Builder& b, OnnxNode& n) { return concat(b, n.inputs(), n.integer("axis")); }, Halves::kept},
    {"DepthToSpace", move_blocks<depth_to_space>, Halves::kept},
    {"Pad", pad_axes, Halves::kept},
    {"ReverseSequence", reverse_sequence, Halves::kept},
    {"Slice", slice_axes, Halves::kept},
    {"SpaceToDepth", move_blocks<space_to_depth>, Halves::kept},
    {"Split", split_parts, Halves::kept},
    {"Tile", tile_axes, Halves::kept},
    {"Transpose", transpose_axes, Halves::kept},
    {"Trilu", triangle, Halves::kept},
});

}  // namespace

Rules movement_rules() { return kRules; }

}  // namespace inferry::onnx
