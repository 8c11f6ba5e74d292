#include "formats/tensorflow/sparse.h"

namespace inferry::tensorflow {
namespace {

// The inputs from 3 on, which describe each level by its splits or by the row of each element.
Values partition_inputs(Builder& b, TfNode& n) {
  Values nested;
  Value rows;
  for (int index = 3; const std::string& kind : n.texts("row_partition_types")) {
    if (kind == "FIRST_DIM_SIZE") {
      rows = size_input(b, n, index++);
      continue;
    }
    if (kind == "ROW_SPLITS") {
      nested.push_back(splits_input(b, n, index));
    } else if (kind == "VALUE_ROWIDS" && rows) {
      nested.push_back(
          splits_from_lengths(b, lengths_from_owners(b, non_negative(b, n.input_of_rank(index, 1, 1)), rows)));
    } else {
      throw unsupported("rows cannot be partitioned by {} here", kind);
    }
    rows = pick(b, nested.back(), 0, -1);
    ++index;
  }
  if (nested.empty()) throw invalid("the ragged tensor has no partitions");
  return nested;
}

// A size of -1, or a scalar for the whole shape, asks for what the values need.
Value to_tensor(Builder& b, TfNode& n) {
  n.ignore("num_row_partition_tensors");
  const Values nested = partition_inputs(b, n);
  const int ragged_axes = static_cast<int>(nested.size());
  Value values = n.input_of_rank(1, 1);
  const auto size = [&](int axis, Value needed) {
    const Value given = n.input(0).rank() == 0 ? integer(b, -1) : element_at(b, n.input(0), axis);
    if (known(given)) return *known(given) < 0 ? needed : given;
    return select(b, is_negative(b, given), needed, given);
  };
  Values sizes{size(0, sub(b, size_of(b, nested.front(), 0), 1))};
  for (const Value splits : nested) sizes.push_back(size(static_cast<int>(sizes.size()), longest_row(b, splits)));
  for (int axis = 1; axis < values.rank(); ++axis) {
    values = require_size(b, values, axis, size(ragged_axes + axis, size_of(b, values, axis)));
  }
  return ragged_to_dense(b, values, nested, sizes, n.input(2));
}

// Each dense axis of the values is one more level of rows, of equal lengths.
Values to_sparse(Builder& b, TfNode& n) {
  const auto levels = static_cast<int>(count_attribute(n, "RAGGED_RANK", 1));
  const Value values = n.input_of_rank(levels, 1);
  Values nested;
  for (int level = 0; level < levels; ++level) nested.push_back(splits_input(b, n, level));
  for (int axis = 1; axis < values.rank(); ++axis) nested.push_back(even_splits(b, values, axis));
  Sparse sparse = sparse_from_ragged(b, flattened(b, values), nested);
  sparse.shape = concat(b, {slice(b, sparse.shape, 0, 0, levels + 1), sizes_of(b, values, 1, values.rank())}, 0);
  return sparse.all();
}

Values gather_rows(Builder& b, TfNode& n) {
  n.ignore("OUTPUT_RAGGED_RANK");
  const auto levels = static_cast<int>(count_attribute(n, "PARAMS_RAGGED_RANK", 1));
  const ElementType type = n.input(0).element();
  const Value values = n.input_of_rank(levels, 1);
  const Value indices = n.input_of_rank(levels + 1, 1);
  Values outputs;
  for (int axis = 1; axis < indices.rank(); ++axis) outputs.push_back(cast(b, even_splits(b, indices, axis), type));
  Value rows = non_negative(b, flattened(b, indices));
  for (int level = 0; level < levels; ++level) {
    const Value splits = splits_input(b, n, level);
    const Value taken = splits_from_lengths(b, gather(b, lengths_from_splits(b, splits), rows, 0));
    rows =
        add(b, gather(b, gather(b, splits, rows, 0), owners_from_splits(b, taken), 0), columns_from_splits(b, taken));
    outputs.push_back(cast(b, taken, type));
  }
  outputs.push_back(gather(b, values, rows, 0));
  return outputs;
}

Values ranges(Builder& b, TfNode& n) {
  const Value starts = n.input_of_rank(0, 0, 1);
  const Value steps = unless(b, n.input_of_rank(2, 0, 1), is_zero(b, n.input(2)), "a range's step is 0");
  const Value spans = sub(b, n.input_of_rank(1, 0, 1), starts);
  const ElementType real = is_float(starts.element()) ? starts.element() : ElementType::f64;
  const Value counts = unary(b, UnaryKind::ceil, div(b, cast(b, spans, real), cast(b, steps, real)));
  const Value lengths = with_rank(b, as_int64(b, clip(b, counts, 0, INT32_MAX)), 1);
  const Value splits = splits_from_lengths(b, lengths);
  const auto of_each = [&](Value x) {
    return gather(b, expand(b, x, shape_of(b, lengths)), owners_from_splits(b, splits), 0);
  };
  return {cast(b, splits, n.type("Tsplits", ElementType::i64)),
          add(b, of_each(starts), mul(b, cast(b, columns_from_splits(b, splits), starts.element()), of_each(steps)))};
}

constexpr auto kRules = std::to_array<Rule>({
    {"RaggedGather", gather_rows, Halves::kept},
    {"RaggedRange", ranges},
    {"RaggedTensorToSparse", to_sparse, Halves::kept},
    {"RaggedTensorToTensor", to_tensor, Halves::kept},
});

}  // namespace

Rules ragged_rules() { return kRules; }

}  // namespace inferry::tensorflow
