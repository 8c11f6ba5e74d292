#include "formats/tensorflow/ops_common.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/rules.h"
#include "ops/search.h"

namespace inferry::tensorflow {
namespace {

// Without an axis as input, it is the first one after the batch axes.
Value gather_slices(Builder& b, TfNode& n) {
  n.ignore("validate_indices");
  const Value x = n.input_of_rank(0, 1);
  const Value indices = is_index(n.input(1).element()) ? n.input(1) : as_int64(b, n.input(1));
  const int64_t given = n.integer("batch_dims", 0);
  const int shared = normalize_axis(given < 0 ? given - 1 : given, indices.rank() + 1);
  const int axis = n.input_count() > 2 ? axis_input(n, 2, x.rank()) : shared;
  if (shared == 0) return b.emit(Gather{.axis = axis, .negative_from_end = false}, {x, indices});
  return gather_batches(b, x, non_negative(b, indices), axis, shared);
}

// Rows of indices. A vector holds indices on the first axis if `may_be_flat`.
Value index_rows(Builder& b, TfNode& n, int index, bool may_be_flat) {
  n.choice<bool>("bad_indices_policy", {{"", true}, {"DEFAULT", true}, {"ERROR", true}});
  const Value indices = with_trailing_rank(b, n.input_of_rank(index, 1), may_be_flat ? 2 : 1);
  b.require_constant(size_of(b, indices, -1), "the length of an index");
  return non_negative(b, indices);
}

Value gather_nd(Builder& b, TfNode& n) { return b.emit(GatherND{}, {n.input(0), index_rows(b, n, 1, false)}); }

template <ScatterKind kKind>
Value scatter_into(Builder& b, TfNode& n) {
  return b.emit(ScatterND{kKind}, {n.input(0), index_rows(b, n, 1, true), n.input(2)});
}

Value scatter_subtract(Builder& b, TfNode& n) {
  return b.emit(ScatterND{ScatterKind::add}, {n.input(0), index_rows(b, n, 1, true), mul(b, n.input(2), -1)});
}

Value scatter_nd(Builder& b, TfNode& n) {
  const Value updates = n.input(1);
  const ScatterND op{updates.element() == ElementType::string ? ScatterKind::replace : ScatterKind::add};
  return b.emit(op, {expand(b, zero(b, updates.element()), n.sizes_input(2)), index_rows(b, n, 0, true), updates});
}

// The older op matches a vector of conditions with the first axis.
Value select_rows(Builder& b, TfNode& n) {
  const Value condition = n.input(0);
  const Value x = n.input(1);
  return select(b, condition.rank() == 1 ? with_trailing_rank(b, condition, x.rank()) : condition, x, n.input(2));
}

Value where(Builder& b, TfNode& n) {
  return transpose(b, b.emit(NonZero{}, {cast(b, n.input(0), ElementType::boolean)}), {1, 0});
}

Value one_hot_values(Builder& b, TfNode& n) {
  const Value indices = n.input(0);
  const int axis = normalize_axis(n.integer("axis", -1), indices.rank() + 1);
  return select(b, one_hot(b, indices, size_input(b, n, 1), axis), n.scalar_input(2), n.scalar_input(3));
}

Values unique(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1);
  const bool has_axis = n.input_count() > 1 && n.input_of_rank(1, 1, 1).dim(0) != 0;
  const int axis = has_axis ? axis_input(n, 1, x.rank()) : 0;
  const ElementType type = n.type("out_idx", ElementType::i32);
  const Values found = b.emit_all(Unique{.sorted = false}, {move_axis(b, x, axis, 0)});
  return {gather(b, x, found[0], axis), cast(b, found[1], type), cast(b, found[2], type)};
}

Values list_difference(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1, 1);
  const Value absent = equal(b, look_up(b, x, n.input(1)), size_of(b, n.input(1), 0));
  const Value kept = squeeze(b, b.emit(NonZero{}, {absent}), {0});
  return {gather(b, x, kept, 0), cast(b, kept, n.type("out_idx", ElementType::i32))};
}

Value invert_permutation(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1, 1);
  return b.emit(ScatterElements{}, {x, non_negative(b, x), cast(b, positions(b, size_of(b, x, 0)), x.element())});
}

Value unravel_index(Builder& b, TfNode& n) {
  const Value indices = non_negative(b, n.input_of_rank(0, 0, 1));
  const Value sizes = as_int64(b, n.input_of_rank(1, 1, 1));
  const auto column = [&](Value vector) { return with_trailing_rank(b, vector, indices.rank() + 1); };
  const Value beyond = inverted(b, less(b, indices, reduce_axis(b, ReduceKind::product, sizes, 0)));
  const Value steps = div(b, unless(b, indices, beyond, "an index is beyond the shape"), column(strides_of(b, sizes)));
  return cast(b, binary(b, BinaryKind::mod, steps, column(sizes)), n.input(0).element());
}

Values dynamic_partition(Builder& b, TfNode& n) {
  const int64_t count = output_count_attribute(n, "num_partitions");
  const Value rows = merge_axes(b, n.input(0), 0, n.input(1).rank());
  Value owners = require_size(b, flattened(b, non_negative(b, n.input(1))), 0, size_of(b, rows, 0));
  owners = unless(b, owners, less(b, integer(b, count - 1), owners), "a partition's number is too large");
  Values parts;
  for (int64_t part = 0; part < count; ++part)
    parts.push_back(compress(b, rows, equal(b, owners, integer(b, part)), 0));
  return parts;
}

Value dynamic_stitch(Builder& b, TfNode& n) {
  const int count = n.input_count() / 2;
  Values places;
  Values parts;
  for (int part = 0; part < count; ++part) {
    places.push_back(flattened(b, n.input(part)));
    parts.push_back(merge_axes(b, n.input(count + part), 0, n.input(part).rank()));
  }
  const Value indices = non_negative(b, concat(b, places, 0));
  const Value rows = concat(b, parts, 0);
  const Value length = add(b, maximum(b, reduce(b, ReduceKind::max, indices, {0}), -1), 1);
  const Value blank = expand(b, zero(b, rows.element()), join_sizes(b, {length, sizes_of(b, rows, 1, rows.rank())}));
  return b.emit(ScatterND{}, {blank, unsqueeze(b, indices, {1}), rows});
}

constexpr auto kRules = std::to_array<Rule>({
    {"DynamicPartition", dynamic_partition, Halves::kept},
    {"DynamicStitch", dynamic_stitch, Halves::kept},
    {"Gather", gather_slices, Halves::kept},
    {"GatherNd", gather_nd, Halves::kept},
    {"GatherV2", gather_slices, Halves::kept},
    {"InvertPermutation", invert_permutation},
    {"ListDiff", list_difference},
    {"OneHot", one_hot_values, Halves::kept},
    {"ParallelDynamicStitch", dynamic_stitch, Halves::kept},
    {"ResourceGather", gather_slices, Halves::kept},
    {"ResourceGatherNd", gather_nd, Halves::kept},
    {"ScatterNd", scatter_nd},
    {"Select", select_rows, Halves::kept},
    {"SelectV2", [](Builder& b, TfNode& n) { return select(b, n.input(0), n.input(1), n.input(2)); }, Halves::kept},
    {"TensorScatterAdd", scatter_into<ScatterKind::add>},
    {"TensorScatterMax", scatter_into<ScatterKind::max>},
    {"TensorScatterMin", scatter_into<ScatterKind::min>},
    {"TensorScatterSub", scatter_subtract},
    {"TensorScatterUpdate", scatter_into<ScatterKind::replace>, Halves::kept},
    {"Unique", unique},
    {"UniqueV2", unique},
    {"UniqueWithCounts", unique},
    {"UniqueWithCountsV2", unique},
    {"UnravelIndex", unravel_index},
    {"Where", where},
});

}  // namespace

Rules indexing_rules() { return kRules; }

}  // namespace inferry::tensorflow
