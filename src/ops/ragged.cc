#include "ops/ragged.h"

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/search.h"
#include "ops/search_sorted.h"

namespace inferry {

Value splits_from_lengths(Builder& b, Value lengths) {
  return concat(b, {integers(b, {0}), b.emit(Cumulate{}, {lengths})}, 0);
}

Value lengths_from_splits(Builder& b, Value splits) {
  return sub(b, slice(b, splits, 0, 1, INT64_MAX), slice(b, splits, 0, 0, -1));
}

Value lengths_from_owners(Builder& b, Value owners, Value rows) {
  return combine_rows(b, ScatterKind::add, filled(b, ElementType::i64, 1, shape_of(b, owners)), owners, rows,
                      integer(b, 0));
}

Value owners_from_splits(Builder& b, Value splits) {
  return b.emit(SearchSorted{.or_equal = true},
                {slice(b, splits, 0, 1, INT64_MAX), positions(b, pick(b, splits, 0, -1))});
}

Value columns_from_splits(Builder& b, Value splits) {
  return sub(b, positions(b, pick(b, splits, 0, -1)), gather(b, splits, owners_from_splits(b, splits), 0));
}

Value longest_row(Builder& b, Value splits) {
  return squeeze(b, binary(b, BinaryKind::max, reduce(b, ReduceKind::max, lengths_from_splits(b, splits), {0}), 0),
                 {0});
}

Value sorting_order(Builder& b, Value keys, bool descending) {
  return b.emit_all(TopK{.largest = descending}, {keys, size_of(b, keys, 0)})[1];
}

Value combine_rows(Builder& b, ScatterKind kind, Value x, Value owners, Value rows, Value first) {
  const Value start = expand(b, first, join_sizes(b, {rows, sizes_of(b, x, 1, x.rank())}));
  return b.emit(ScatterND{kind}, {start, unsqueeze(b, owners, {1}), x});
}

Values ragged_indices(Builder& b, const Values& nested_splits) {
  Values indices{owners_from_splits(b, nested_splits.back()), columns_from_splits(b, nested_splits.back())};
  for (size_t level = nested_splits.size() - 1; level-- > 0;) {
    const Value rows = indices.front();
    indices.front() = gather(b, columns_from_splits(b, nested_splits[level]), rows, 0);
    indices.insert(indices.begin(), gather(b, owners_from_splits(b, nested_splits[level]), rows, 0));
  }
  return indices;
}

Value ragged_to_dense(Builder& b, Value values, const Values& nested_splits, const Values& sizes, Value fill) {
  Values columns = ragged_indices(b, nested_splits);
  for (Value& column : columns) column = unsqueeze(b, column, {1});
  const Value indices = concat(b, columns, 1);
  const Value fits = squeeze(b, reduce(b, ReduceKind::min, less(b, indices, join_sizes(b, sizes)), {1}), {1});
  const Value blank = expand(b, fill, join_sizes(b, {join_sizes(b, sizes), sizes_of(b, values, 1, values.rank())}));
  return b.emit(ScatterND{}, {blank, compress(b, indices, fits, 0), compress(b, values, fits, 0)});
}

void check_splits(std::span<const int64_t> splits, int64_t count) {
  if (splits.empty() || splits.front() != 0 || splits.back() != count || !std::ranges::is_sorted(splits)) {
    throw invalid("the row splits do not rise from 0 to {}", count).with_remedy("Check the ragged input.");
  }
}

}  // namespace inferry
