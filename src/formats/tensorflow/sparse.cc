#include "formats/tensorflow/sparse.h"

namespace inferry::tensorflow {

Sparse sparse_from_ragged(Builder& b, Value values, const Values& nested_splits) {
  Values sizes{sub(b, size_of(b, nested_splits.front(), 0), 1)};
  for (const Value splits : nested_splits) sizes.push_back(longest_row(b, splits));
  return {stack(b, ragged_indices(b, nested_splits), 1), values, join_sizes(b, sizes)};
}

Values by_part(const std::vector<Sparse>& tensors) {
  Values outputs;
  for (const auto part : {&Sparse::indices, &Sparse::values, &Sparse::shape}) {
    for (const Sparse& tensor : tensors) outputs.push_back(tensor.*part);
  }
  return outputs;
}

Value even_splits(Builder& b, Value x, int axis) {
  const Value rows = reduce(b, ReduceKind::product, sizes_of(b, x, 0, axis), {0});
  return mul(b, positions(b, add(b, rows, 1)), size_of(b, x, axis));
}

Value bucket_of(Builder& b, Value hashes, int64_t buckets) {
  if (buckets < 1) throw invalid("there cannot be {} buckets", buckets);
  return as_int64(b, binary(b, BinaryKind::mod, hashes, cast(b, integer(b, buckets), ElementType::u64)));
}

Value splits_input(Builder& b, TfNode& n, int index) {
  const Value splits = as_int64(b, n.input_of_rank(index, 1, 1));
  const Value misplaced = inverted(b, is_zero(b, slice(b, splits, 0, 0, 1)));
  return unless(b, splits, concat(b, {misplaced, is_negative(b, lengths_from_splits(b, splits))}, 0),
                "the row splits do not rise from 0");
}

}  // namespace inferry::tensorflow
