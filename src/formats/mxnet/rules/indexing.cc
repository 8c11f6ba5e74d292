#include "ops/indexing.h"
#include "formats/mxnet/rules.h"
#include "ops/gather.h"

namespace inferry::mxnet {
namespace {

using enum ElementType;

enum class Outside : uint8_t { clip, wrap, raise };

// Indices may be floats. By default one outside its axis is moved to the nearer end.
Value placed(Builder& b, MxNode& n, Value indices, Value x, int axis) {
  const Value whole = cast(b, indices, i64);
  const Value size = size_of(b, x, axis);
  switch (n.choice<Outside>("mode", {{"clip", Outside::clip}, {"wrap", Outside::wrap}, {"raise", Outside::raise}})) {
    case Outside::clip: return clip(b, whole, integer(b, 0), sub(b, size, 1));
    case Outside::wrap: return binary(b, BinaryKind::mod, whole, size);
    case Outside::raise: break;
  }
  return whole;
}

Value embedding(Builder& b, MxNode& n) {
  n.ignore({"sparse_grad"});
  n.weight(1, {n.count("input_dim"), n.count("output_dim")});
  const Value table = n.input(1);
  return cast(b, gather(b, table, placed(b, n, n.input(0), table, 0), 0), n.element_type("dtype", table.element()));
}

Value take(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 0);
  return gather(b, x, placed(b, n, n.input(1), x, axis), axis);
}

// One element along the axis, for each position on the others.
Value pick_along(Builder& b, MxNode& n, int64_t default_axis) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), default_axis);
  const Value sizes = join_sizes(b, {sizes_of(b, x, 0, axis), integer(b, 1), sizes_of(b, x, axis + 1, x.rank())});
  const Value picked = b.emit(GatherElements{axis}, {x, reshape(b, placed(b, n, n.input(1), x, axis), sizes)});
  return n.flag("keepdims") ? picked : in_style(b, n, squeeze(b, picked, {axis}));
}

// MXNet has the coordinates on the first axis.
Value coordinates(Builder& b, MxNode& n) {
  const Value indices = n.input_of_rank(1, 1);
  const Value count = b.constant(b.require_constant(size_of(b, indices, 0), "the number of coordinates"));
  return move_axis(b, cast(b, require_size(b, indices, 0, count), i64), 0, -1);
}

Value gather_nd(Builder& b, MxNode& n) { return in_style(b, n, b.emit(GatherND{}, {n.input(0), coordinates(b, n)})); }

Value scatter_nd(Builder& b, MxNode& n) {
  const Value blank = filled(b, n.input(0).element(), 0, integers(b, n.integers("shape")));
  return b.emit(ScatterND{}, {blank, coordinates(b, n), n.input(0)});
}

Value index_copy(Builder& b, MxNode& n) {
  return b.emit(ScatterND{}, {n.input(0), unsqueeze(b, cast(b, n.input_of_rank(1, 1, 1), i64), {1}), n.input(2)});
}

Value encode_one_hot(Builder& b, MxNode& n) {
  const ElementType type = n.element_type("dtype", f32);
  const Value hot = one_hot(b, n.input(0), integer(b, n.count("depth")), n.input(0).rank());
  return select(b, hot, scalar(b, type, n.number("on_value", 1)), scalar(b, type, n.number("off_value", 0)));
}

Value boolean_mask(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), 0);
  return compress(b, x, cast(b, require_size(b, n.input_of_rank(1, 1, 1), 0, size_of(b, x, axis)), boolean), axis);
}

Value lower_triangle(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value kept = binary(b, BinaryKind::less_equal, diagonal_offsets(b, x), integer(b, n.integer("k", 0)));
  return select(b, kept, x, zero(b, x.element()));
}

// A vector becomes a matrix's diagonal. Otherwise the diagonal of two axes is taken, and comes last.
Value diagonal(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 1);
  const int64_t offset = n.integer("k", 0);
  if (offset < -INT32_MAX || offset > INT32_MAX) n.refuse_value("k");
  if (x.rank() == 1) {
    n.ignore({"axis1", "axis2"});
    const Value nothing = zero(b, x.element());
    const Value column =
        pad(b, x, 0, integer(b, std::max<int64_t>(offset, 0)), integer(b, std::max<int64_t>(-offset, 0)), nothing);
    const Value square = expand(b, column, join_sizes(b, {size_of(b, column, 0), size_of(b, column, 0)}));
    return select(b, binary(b, BinaryKind::equal, diagonal_offsets(b, square), integer(b, offset)), square, nothing);
  }
  const int first = n.axis("axis1", x.rank(), 0);
  const int second = n.axis("axis2", x.rank(), 1);
  if (first == second) n.refuse_value("axis2");
  const Value planes = move_axis(b, move_axis(b, x, first, -1), second > first ? second - 1 : second, -1);
  const Value corner = slice(b, planes, offset < 0 ? -2 : -1, std::abs(offset), INT64_MAX);
  const Value count = binary(b, BinaryKind::min, size_of(b, corner, -2), size_of(b, corner, -1));
  const Value places = mul(b, positions(b, count), add(b, size_of(b, corner, -1), 1));
  return gather(b, merge_axes(b, corner, x.rank() - 2, x.rank()), places, -1);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Embedding", embedding, Halves::kept},
    {"_contrib_boolean_mask", boolean_mask},
    {"_contrib_index_copy", index_copy},
    {"_np_diag", diagonal},
    {"_npi_tril", lower_triangle},
    {"batch_take", [](Builder& b, MxNode& n) { return pick_along(b, n, 1); }},
    {"diag", diagonal},
    {"gather_nd", gather_nd},
    {"one_hot", encode_one_hot, Halves::kept},
    {"pick", [](Builder& b, MxNode& n) { return pick_along(b, n, -1); }},
    {"scatter_nd", scatter_nd},
    {"take", take},
});

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace inferry::mxnet
