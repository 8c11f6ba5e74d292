#include "ops/indexing.h"
#include "formats/openvino/rules.h"
#include "ops/ragged.h"
#include "ops/search.h"
#include "ops/search_sorted.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

Value flat(Builder& b, Value x) { return merge_axes(b, x, 0, x.rank()); }

Value gather_slices(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const Value indices = n.index_input(1);
  const int64_t shared = n.integer("batch_dims", 0);
  const int batch_axes =
      shared < 0 ? normalize_axis(shared, indices.rank()) : normalize_axis(shared, indices.rank() + 1);
  return gather_batches(b, x, indices, n.axis_input(2, x.rank()), batch_axes);
}

// The length of the last axis decides the output's rank.
Value index_rows(Builder& b, IrNode& n) {
  b.require_constant(size_of(b, n.input_of_rank(1, 1), -1), "the length of an index");
  return n.index_input(1);
}

Value gather_nd(Builder& b, IrNode& n) {
  const Value indices = index_rows(b, n);
  const int batch_axes = n.axis("batch_dims", indices.rank(), 0);
  const Value y = b.emit(GatherND{batch_axes}, {n.input(0), indices});
  return n.opset() < 8 && batch_axes > 1 ? merge_axes(b, y, 0, batch_axes) : y;
}

Value scatter_slices(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis_input(3, x.rank());
  const Value indices = n.index_input(1);
  const Value updates = move_axis(b, merge_axes(b, n.input(2), axis, axis + indices.rank()), axis, 0);
  return move_axis(b, b.emit(ScatterND{}, {move_axis(b, x, axis, 0), unsqueeze(b, flat(b, indices), {1}), updates}), 0,
                   axis);
}

// On booleans a sum is "any" and a product is "all", so they are scattered as numbers.
Value as_number(Builder& b, Value x, ScatterKind kind) {
  return x.element() == boolean && kind != ScatterKind::replace ? cast(b, x, i64) : x;
}

ScatterKind read_reduction(IrNode& n) {
  using enum ScatterKind;
  return n.choice<ScatterKind>(
      "reduction",
      {{"none", replace}, {"sum", add}, {"sub", add}, {"mean", add}, {"prod", mul}, {"min", min}, {"max", max}});
}

Value scatter_nd(Builder& b, IrNode& n) {
  const ScatterND op{read_reduction(n)};
  Value updates = as_number(b, n.input(2), op.kind);
  if (same_word(n.text("reduction"), "sub")) updates = mul(b, updates, -1);
  const Value indices = index_rows(b, n);
  if (indices.rank() == 1 && indices.dim(0) == n.input(0).rank()) updates = reshape(b, updates, Integers{});
  return cast(b, b.emit(op, {as_number(b, n.input(0), op.kind), indices, updates}), n.input(0).element());
}

Value scatter_elements(Builder& b, IrNode& n) {
  const ScatterElements op{n.axis_input(3, n.input(0).rank()), read_reduction(n)};
  Value x = as_number(b, n.input(0), op.kind);
  const Value indices = n.index_input(1);
  const Value updates = as_number(b, n.input(2), op.kind);
  const auto like = [&](Value other, double value) { return filled(b, x.element(), value, shape_of(b, other)); };
  Value counts = like(x, 1);
  if (!n.flag("use_init_val", true) && op.kind != ScatterKind::replace) {
    // An element that is updated starts afresh. For a minimum or a maximum, any of its updates will do as the start.
    const bool is_extreme = op.kind == ScatterKind::min || op.kind == ScatterKind::max;
    const Value start = is_extreme ? updates : like(updates, op.kind == ScatterKind::mul ? 1 : 0);
    x = b.emit(ScatterElements{op.axis}, {x, indices, start});
    counts = b.emit(ScatterElements{op.axis}, {counts, indices, like(updates, 0)});
  }
  Value y = b.emit(op, {x, indices, updates});
  if (same_word(n.text("reduction"), "mean")) {
    counts = b.emit(op, {counts, indices, like(updates, 1)});
    y = div(b, is_integer(y.element()) ? sub(b, y, binary(b, BinaryKind::mod, y, counts)) : y, counts);
  }
  return cast(b, y, n.input(0).element());
}

Value one_hot_values(Builder& b, IrNode& n) {
  Value indices = cast(b, n.input(0), i64);
  const Value depth = n.size_input(1);
  if (n.choice<bool>("negative_indices_mode",
                     {{"ignore_negative", false}, {"ignore-negative", false}, {"normalize", true}})) {
    indices = select(b, binary(b, BinaryKind::less, indices, 0), add(b, indices, depth), indices);
  }
  const Value hot = one_hot(b, indices, depth, n.axis("axis", indices.rank() + 1, -1));
  return select(b, hot, n.scalar_input(2), n.scalar_input(3));
}

Value non_zero(Builder& b, IrNode& n) {
  return cast(b, b.emit(NonZero{}, {with_rank(b, cast(b, n.input(0), boolean), 1)}), n.type("output_type", i64));
}

Values top_k(Builder& b, IrNode& n) {
  n.ignore("stable");  // Ties always keep their order.
  const Value x = n.input(0);
  const TopK op{n.axis("axis", x.rank()), n.choice<bool>("mode", {{"max", true}, {"min", false}})};
  const Value k = binary(b, BinaryKind::min, n.size_input(1), size_of(b, x, op.axis));
  Values found = b.emit_all(op, {x, k});
  if (n.choice<bool>("sort", {{"value", false}, {"none", false}, {"index", true}})) {
    found[1] = b.emit(TopK{op.axis, false}, {found[1], k});
    found[0] = b.emit(GatherElements{op.axis}, {x, found[1]});
  }
  return {found[0], cast(b, found[1], n.type("index_element_type", i32))};
}

Values unique(Builder& b, IrNode& n) {
  const Value x = n.has_input(1) ? n.input(0) : flat(b, n.input(0));
  const int axis = n.has_input(1) ? n.axis_input(1, x.rank()) : 0;
  const Values found = b.emit_all(Unique{.sorted = n.flag("sorted", true)}, {move_axis(b, x, axis, 0)});
  const ElementType index_type = n.type("index_element_type", i64);
  return {gather(b, x, found[0], axis), cast(b, found[0], index_type), cast(b, found[1], index_type),
          cast(b, found[2], n.type("count_element_type", i64))};
}

// One vector of numbers serves every element of x, and otherwise each row has its own.
Value search(Builder& b, IrNode& n, Value numbers, Value x, bool or_equal) {
  if (numbers.element() != x.element()) {
    numbers = cast(b, numbers, f64);
    x = cast(b, x, f64);
  }
  const Value counts = b.emit(SearchSorted{or_equal}, {numbers, numbers.rank() == 1 ? flat(b, x) : x});
  return cast(b, reshape(b, counts, shape_of(b, x)), n.type("output_type", i64));
}

Value rows_of_table(Builder& b, IrNode& n, int weights_index) {
  const Value rows = gather(b, n.input(0), n.index_input(1), 0);
  return n.has_input(weights_index) ? mul(b, rows, with_trailing_rank(b, n.input(weights_index), rows.rank())) : rows;
}

bool takes_mean(IrNode& n) { return n.choice<bool>("reduction", {{"sum", false}, {"mean", true}}); }

Value packed_bags(Builder& b, IrNode& n) {
  n.input_of_rank(1, 2, 2);
  return squeeze(b, reduce(b, takes_mean(n) ? ReduceKind::mean : ReduceKind::sum, rows_of_table(b, n, 2), {1}), {1});
}

// Sums the rows that each bag owns. An empty one gets the table's row at input `default_index`, or zeros for -1.
Value summed_bags(Builder& b, IrNode& n, Value owners, Value bags, int default_index) {
  const Value table = n.input(0);
  const Value nothing = zero(b, table.element());
  Value sums = combine_rows(b, ScatterKind::add, rows_of_table(b, n, default_index + 1), owners, bags, nothing);
  const Value counts = with_trailing_rank(b, lengths_from_owners(b, owners, bags), table.rank());
  if (takes_mean(n)) sums = div(b, sums, cast(b, binary(b, BinaryKind::max, counts, 1), table.element()));
  if (!n.has_input(default_index)) return sums;
  const Value row = n.size_input(default_index);
  const Value fallback = select(b, binary(b, BinaryKind::less, row, 0), nothing, gather(b, table, row, 0));
  return select(b, binary(b, BinaryKind::equal, counts, 0), fallback, sums);
}

// Indices before the first offset go to an extra bag in front, which is dropped.
Value offset_bags(Builder& b, IrNode& n) {
  const Value offsets = cast(b, n.input_of_rank(2, 1, 1), i64);
  const Value owners =
      b.emit(SearchSorted{.or_equal = true}, {offsets, positions(b, size_of(b, n.input_of_rank(1, 1, 1), 0))});
  return slice(b, summed_bags(b, n, owners, add(b, size_of(b, offsets, 0), 1), 3), 0, 1, INT64_MAX);
}

Value segment_bags(Builder& b, IrNode& n) {
  return summed_bags(b, n, cast(b, n.input_of_rank(2, 1, 1), i64), n.size_input(3), 4);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Bucketize",
     [](Builder& b, IrNode& n) {
       return search(b, n, n.input_of_rank(1, 1, 1), n.input(0), !n.flag("with_right_bound", true));
     }},
    {"EmbeddingBagOffsets", offset_bags},
    {"EmbeddingBagOffsetsSum", offset_bags},
    {"EmbeddingBagPacked", packed_bags},
    {"EmbeddingBagPackedSum", packed_bags},
    {"EmbeddingSegmentsSum", segment_bags},
    {"Gather", gather_slices},
    {"GatherElements",
     [](Builder& b, IrNode& n) {
       return b.emit(GatherElements{n.axis("axis", n.input(0).rank())}, {n.input(0), n.index_input(1)});
     }},
    {"GatherND", gather_nd},
    {"NonZero", non_zero},
    {"OneHot", one_hot_values},
    {"ScatterElementsUpdate", scatter_elements},
    {"ScatterNDUpdate", scatter_nd},
    {"ScatterUpdate", scatter_slices},
    {"SearchSorted", [](Builder& b, IrNode& n) { return search(b, n, n.input(0), n.input(1), n.flag("right_mode")); }},
    {"TopK", top_k},
    {"Unique", unique},
});

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace inferry::openvino
