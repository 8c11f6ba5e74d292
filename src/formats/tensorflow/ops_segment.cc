#include <limits>

#include "formats/tensorflow/sparse.h"
#include "ops/gather.h"
#include "ops/numbers.h"

namespace inferry::tensorflow {
namespace {

// What a segment is before anything is combined into it. An extreme is finite.
Value identity_of(Builder& b, ScatterKind kind, ElementType type) {
  Value value = scalar(b, type, kind == ScatterKind::mul ? 1 : 0);
  visit_number(type, [&]<class T>() {
    if (kind == ScatterKind::min) value = b.constant(Tensor::scalar(std::numeric_limits<T>::max()));
    if (kind == ScatterKind::max) value = b.constant(Tensor::scalar(std::numeric_limits<T>::lowest()));
  });
  return value;
}

// Slices, each with the number of the segment that it goes to.
struct Segments {
  Value slices;
  Value owners;
  Value count;

  Value combined(Builder& b, ScatterKind kind) const {
    return combine_rows(b, kind, slices, owners, count, identity_of(b, kind, slices.element()));
  }
  // Shaped to broadcast against the result.
  Value lengths(Builder& b) const {
    return with_trailing_rank(b, lengths_from_owners(b, owners, count), slices.rank());
  }
};

// The count is the input after the ids, or else just enough for them.
Segments segments_of(Builder& b, TfNode& n, Value slices, int ids_input) {
  const Value ids = as_int64(b, n.input_of_rank(ids_input, 1, 1));
  const Value steps = lengths_from_splits(b, concat(b, {integers(b, {0}), ids}, 0));
  const Value owners = unless(b, ids, is_negative(b, steps), "the segment ids are negative or not in order");
  if (n.input_count() > ids_input + 1) return {slices, owners, size_input(b, n, ids_input + 1)};
  return {slices, owners, add(b, maximum(b, reduce_axis(b, ReduceKind::max, owners, 0), -1), 1)};
}

// Without a count, the extreme of an empty segment is 0.
template <ScatterKind kKind>
Value sorted_segments(Builder& b, TfNode& n) {
  const Segments segments = segments_of(b, n, n.input_of_rank(0, 1), 1);
  const Value result = segments.combined(b, kKind);
  const bool is_extreme = kKind == ScatterKind::min || kKind == ScatterKind::max;
  return is_extreme && n.input_count() == 2 ? zero_with(b, segments.lengths(b), result) : result;
}

// The sum, divided by the length to this power.
Value averaged(Builder& b, const Segments& segments, double power) {
  const Value sum = segments.combined(b, ScatterKind::add);
  if (power == 0) return sum;
  const Value lengths = cast(b, maximum(b, segments.lengths(b), 1), sum.element());
  return div(b, sum, power == 1 ? lengths : binary(b, BinaryKind::pow, lengths, power));
}

template <int kHalfPowers>
Value sparse_segments(Builder& b, TfNode& n) {
  n.ignore("sparse_gradient");
  const Value slices = b.emit(Gather{.negative_from_end = false}, {n.input_of_rank(0, 1), n.input_of_rank(1, 1, 1)});
  return averaged(b, segments_of(b, n, slices, 2), kHalfPowers / 2.0);
}

// A negative id drops its slice.
template <ScatterKind kKind>
Value unsorted_segments(Builder& b, TfNode& n) {
  const Value owners = flattened(b, as_int64(b, n.input(1)));
  const Value slices = require_size(b, merge_axes(b, n.input(0), 0, n.input(1).rank()), 0, size_of(b, owners, 0));
  const Value kept = inverted(b, is_negative(b, owners));
  return Segments{compress(b, slices, kept, 0), compress(b, owners, kept, 0), size_input(b, n, 2)}.combined(b, kKind);
}

// Counts or weighs the values below a size, for each of `rows`. The last two inputs are that size and the weights,
// which are empty if there are none.
Value count_bins(Builder& b, TfNode& n, Value values, Value owners, Value rows) {
  const Value size = size_input(b, n, n.input_count() - 2);
  const Value given = flattened(b, n.input(n.input_count() - 1));
  const bool is_binary = n.flag("binary_output");
  values = non_negative(b, values);
  const Value weighed = size_of(b, given, 0);
  values = unless(b, values, inverted(b, either(b, is_zero(b, weighed), equal(b, weighed, size_of(b, values, 0)))),
                  "the weights do not match the values");
  const Value ones = filled(b, given.element(), 1, shape_of(b, values));
  const Value weights =
      is_binary ? ones : slice(b, concat(b, {given, ones}, 0), 0, integer(b, 0), size_of(b, values, 0));
  const Value kept = less(b, values, size);
  const Value counts = combine_rows(
      b, is_binary ? ScatterKind::replace : ScatterKind::add, compress(b, weights, kept, 0),
      compress(b, add(b, mul(b, owners, size), values), kept, 0), mul(b, rows, size), zero(b, given.element()));
  return reshape(b, counts, join_sizes(b, {rows, size}));
}

Value count_all(Builder& b, TfNode& n, Value values) {
  return squeeze(b, count_bins(b, n, flattened(b, values), integer(b, 0), integer(b, 1)), {0});
}

Value dense_bins(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 0, 2);
  if (x.rank() < 2) return count_all(b, n, x);
  const Value rows = size_of(b, x, 0);
  return count_bins(b, n, flattened(b, x), repeat(b, positions(b, rows), 0, size_of(b, x, 1)), rows);
}

Value sparse_bins(Builder& b, TfNode& n) {
  const Value shape = n.sizes_input(2);
  if (shape.dim(0) == 1) return count_all(b, n, n.input(1));
  return count_bins(b, n, n.input_of_rank(1, 1, 1), non_negative(b, pick(b, n.input_of_rank(0, 2, 2), 1, 0)),
                    pick(b, shape, 0, 0));
}

Value ragged_bins(Builder& b, TfNode& n) {
  const Value splits = splits_input(b, n, 0);
  return count_bins(b, n, n.input_of_rank(1, 1, 1), owners_from_splits(b, splits), sub(b, size_of(b, splits, 0), 1));
}

Value histogram(Builder& b, TfNode& n) {
  const Value range = cast(b, n.input_of_rank(1, 1, 1), ElementType::f64);
  const Value count = size_input(b, n, 2);
  const Value low = pick(b, range, 0, 0);
  const Value step = div(b, sub(b, pick(b, range, 0, 1), low), cast(b, count, ElementType::f64));
  const Value bins = as_int64(b, div(b, sub(b, cast(b, flattened(b, n.input(0)), ElementType::f64), low), step));
  return cast(b, lengths_from_owners(b, clip(b, bins, integer(b, 0), sub(b, count, 1)), count),
              n.type("dtype", ElementType::i32));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Bincount", [](Builder& b, TfNode& n) { return count_all(b, n, n.input(0)); }},
    {"DenseBincount", dense_bins},
    {"HistogramFixedWidth", histogram},
    {"RaggedBincount", ragged_bins},
    {"SegmentMax", sorted_segments<ScatterKind::max>},
    {"SegmentMaxV2", sorted_segments<ScatterKind::max>},
    {"SegmentMean", [](Builder& b, TfNode& n) { return averaged(b, segments_of(b, n, n.input_of_rank(0, 1), 1), 1); }},
    {"SegmentMin", sorted_segments<ScatterKind::min>},
    {"SegmentMinV2", sorted_segments<ScatterKind::min>},
    {"SegmentProd", sorted_segments<ScatterKind::mul>},
    {"SegmentProdV2", sorted_segments<ScatterKind::mul>},
    {"SegmentSum", sorted_segments<ScatterKind::add>},
    {"SegmentSumV2", sorted_segments<ScatterKind::add>},
    {"SparseBincount", sparse_bins},
    {"SparseSegmentMean", sparse_segments<2>},
    {"SparseSegmentMeanWithNumSegments", sparse_segments<2>},
    {"SparseSegmentSqrtN", sparse_segments<1>},
    {"SparseSegmentSqrtNWithNumSegments", sparse_segments<1>},
    {"SparseSegmentSum", sparse_segments<0>},
    {"SparseSegmentSumWithNumSegments", sparse_segments<0>},
    {"UnsortedSegmentMax", unsorted_segments<ScatterKind::max>},
    {"UnsortedSegmentMin", unsorted_segments<ScatterKind::min>},
    {"UnsortedSegmentProd", unsorted_segments<ScatterKind::mul>},
    {"UnsortedSegmentSum", unsorted_segments<ScatterKind::add>},
});

}  // namespace

Rules segment_rules() { return kRules; }

}  // namespace inferry::tensorflow
