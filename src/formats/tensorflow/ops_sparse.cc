#include "formats/tensorflow/sparse.h"
#include "ops/hash.h"
#include "ops/search.h"
#include "ops/strings.h"

namespace inferry::tensorflow {
namespace {

// The three inputs from `first` on, `step` apart.
Sparse sparse_input(Builder& b, TfNode& n, int first, int step = 1) {
  const Value shape = n.sizes_input(first + 2 * step);
  const Value indices = require_size(b, n.input_of_rank(first, 2, 2), 1, size_of(b, shape, 0));
  return {non_negative(b, indices), require_size(b, n.input_of_rank(first + step, 1, 1), 0, size_of(b, indices, 0)),
          shape};
}

// Where each index falls in the flattened dense form.
Value offsets_of(Builder& b, Value indices, Value shape) {
  return reduce_axis(b, ReduceKind::sum, mul(b, indices, strides_of(b, shape)), 1);
}

Sparse in_order(Builder& b, const Sparse& x) {
  const Value order = sorting_order(b, offsets_of(b, x.indices, x.shape));
  return {gather(b, x.indices, order, 0), gather(b, x.values, order, 0), x.shape};
}

Value to_dense(Builder& b, TfNode& n) {
  n.ignore("validate_indices");
  const Value shape = n.sizes_input(1);
  const Value indices = require_size(b, with_trailing_rank(b, n.input_of_rank(0, 0, 2), 2), 1, size_of(b, shape, 0));
  const Value values = expand(b, n.input_of_rank(2, 0, 1), sizes_of(b, indices, 0, 1));
  return b.emit(ScatterND{}, {expand(b, n.scalar_input(3), shape), non_negative(b, indices), values});
}

Values reshape_sparse(Builder& b, TfNode& n) {
  const Value old_shape = n.sizes_input(1);
  const Value wanted = n.sizes_input(2);
  const Value count = reduce(b, ReduceKind::product, old_shape, {0});
  const Value is_open = is_negative(b, wanted);
  const Value given = reduce(b, ReduceKind::product, select(b, is_open, integer(b, 1), wanted), {0});
  Value shape = select(b, is_open, div(b, count, maximum(b, given, 1)), wanted);
  shape = unless(b, shape, inverted(b, equal(b, reduce(b, ReduceKind::product, shape, {0}), count)),
                 "the sparse tensor does not fit its new shape");
  const Value offsets = unsqueeze(b, offsets_of(b, n.input_of_rank(0, 2, 2), old_shape), {1});
  return {binary(b, BinaryKind::mod, div(b, offsets, strides_of(b, shape)), shape), shape};
}

// Gives the indices, the values, which rows were empty, and where each old value went.
Values fill_rows(Builder& b, Value indices, Value values, Value rows, Value fill) {
  const Value was_empty = is_zero(b, lengths_from_owners(b, pick(b, indices, 1, 0), rows));
  const Value empty_rows = transpose(b, b.emit(NonZero{}, {was_empty}), {1, 0});
  const Value added = pad(b, empty_rows, 1, integer(b, 0), sub(b, size_of(b, indices, 1), 1), integer(b, 0));
  const Value all = concat(b, {indices, added}, 0);
  const Value order = sorting_order(b, pick(b, all, 1, 0));
  const Value filled_values = pad(b, values, 0, integer(b, 0), size_of(b, added, 0), fill);
  return {gather(b, all, order, 0), gather(b, filled_values, order, 0), was_empty,
          slice(b, sorting_order(b, order), 0, integer(b, 0), size_of(b, values, 0))};
}

Values fill_sparse_rows(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  return fill_rows(b, x.indices, x.values, pick(b, x.shape, 0, 0), n.scalar_input(3));
}

Values fill_ragged_rows(Builder& b, TfNode& n) {
  const Value owners = unsqueeze(b, non_negative(b, n.input_of_rank(0, 1, 1)), {1});
  Values outputs = fill_rows(b, owners, n.input_of_rank(1, 1, 1), size_input(b, n, 2), n.scalar_input(3));
  outputs[0] = squeeze(b, outputs[0], {1});
  return outputs;
}

Values concat_sparse(Builder& b, TfNode& n) {
  const int count = n.input_count() / 3;
  Sparse all = sparse_input(b, n, 0, count);
  const int axis = normalize_axis(n.integer("concat_dim"), static_cast<int>(all.shape.dim(0).value()));
  const Value on_axis = as_int64(b, one_hot(b, integer(b, axis), size_of(b, all.shape, 0), 0));
  for (int index = 1; index < count; ++index) {
    const Sparse part = sparse_input(b, n, index, count);
    all = {concat(b, {all.indices, add(b, part.indices, mul(b, all.shape, on_axis))}, 0),
           concat(b, {all.values, part.values}, 0), add(b, all.shape, mul(b, part.shape, on_axis))};
  }
  return in_order(b, all).all();
}

Sparse sliced(Builder& b, const Sparse& x, Value start, Value sizes) {
  const Value shape = maximum(b, minimum(b, sizes, sub(b, x.shape, start)), 0);
  const Value indices = sub(b, x.indices, start);
  const Value inside =
      reduce_axis(b, ReduceKind::min, both(b, inverted(b, is_negative(b, indices)), less(b, indices, shape)), 1);
  return {compress(b, indices, inside, 0), compress(b, x.values, inside, 0), shape};
}

Values slice_sparse(Builder& b, TfNode& n) {
  return sliced(b, sparse_input(b, n, 0), n.sizes_input(3), n.sizes_input(4)).all();
}

// Where the axis does not divide evenly, the first parts are one longer.
Values split_sparse(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 1);
  const int axis = axis_input(n, 0, static_cast<int>(x.shape.dim(0).value()));
  const Value on_axis = one_hot(b, integer(b, axis), size_of(b, x.shape, 0), 0);
  std::vector<Sparse> parts(output_count_attribute(n, "num_split"));
  Value start = integer(b, 0);
  for (int64_t after = std::ssize(parts); Sparse & part : parts) {
    const Value size = div(b, add(b, pick(b, x.shape, 0, axis), integer(b, --after)), integer(b, std::ssize(parts)));
    part = sliced(b, x, select(b, on_axis, start, integer(b, 0)), select(b, on_axis, size, x.shape));
    start = add(b, start, size);
  }
  return by_part(parts);
}

// A sum of two values is dropped if it is smaller than the last input.
Values add_sparse(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  const Sparse y = sparse_input(b, n, 3);
  const Value indices = concat(b, {x.indices, y.indices}, 0);
  const Values cells = b.emit_all(Unique{}, {offsets_of(b, indices, x.shape)});
  const Value sums = combine_rows(b, ScatterKind::add, concat(b, {x.values, y.values}, 0), cells[1],
                                  size_of(b, cells[0], 0), zero(b, x.values.element()));
  const Value kept = inverted(
      b, both(b, less(b, integer(b, 1), cells[2]), less(b, unary(b, UnaryKind::abs, sums), n.scalar_input(6))));
  return {gather(b, indices, compress(b, cells[0], kept, 0), 0), compress(b, sums, kept, 0), x.shape};
}

Value sum_sparse(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  const auto rank = static_cast<int>(x.shape.dim(0).value());
  const Integers axes = n.constant_integers(3, "the axes");
  Integers is_kept(rank, 1);
  for (const int axis : normalize_axes(axes, rank)) is_kept[axis] = 0;
  const Value shape = select(b, is_zero(b, integers(b, is_kept)), integer(b, 1), x.shape);
  const Value sums = b.emit(ScatterND{ScatterKind::add}, {expand(b, zero(b, x.values.element()), shape),
                                                          mul(b, x.indices, integers(b, is_kept)), x.values});
  return without_reduced(b, n, sums, axes);
}

Value multiply_dense(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  const int rows = n.flag("adjoint_a") ? 1 : 0;
  const Value y = n.flag("adjoint_b") ? transpose(b, n.input(3), {1, 0}) : n.input_of_rank(3, 2, 2);
  const Value terms = mul(b, gather(b, y, pick(b, x.indices, 1, 1 - rows), 0), unsqueeze(b, x.values, {1}));
  return combine_rows(b, ScatterKind::add, terms, pick(b, x.indices, 1, rows), pick(b, x.shape, 0, rows),
                      zero(b, y.element()));
}

Value add_dense(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  return b.emit(ScatterND{ScatterKind::add}, {n.input(3), x.indices, x.values});
}

// The dense operand is broadcast to the sparse one, and only the values come back.
template <BinaryKind kKind>
Value combine_dense(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n, 0);
  const Value y = with_rank(b, n.input(3), static_cast<int>(x.shape.dim(0).value()));
  const Value indices = select(b, binary(b, BinaryKind::equal, shape_of(b, y), 1), integer(b, 0), x.indices);
  return binary(b, kKind, x.values, b.emit(GatherND{}, {y, indices}));
}

// Every way of taking one value from each feature of a row, the last feature changing fastest.
struct Crosses {
  Values features;  // What each feature gives to each cross.
  Value splits;

  Crosses(Builder& b, TfNode& n, int input_count) {
    const auto sparse_count = static_cast<int>(count_attribute(n, "N", 0));
    Values lengths;
    for (int index = 0; index < sparse_count; ++index) {
      const Sparse x = sparse_input(b, n, index, sparse_count);
      features.push_back(x.values);
      lengths.push_back(lengths_from_owners(b, pick(b, x.indices, 1, 0), pick(b, x.shape, 0, 0)));
    }
    for (int index = 3 * sparse_count; index < input_count; ++index) {
      const Value x = n.input_of_rank(index, 2, 2);
      features.push_back(flattened(b, x));
      lengths.push_back(expand(b, size_of(b, x, 1), sizes_of(b, x, 0, 1)));
    }
    splits = splits_from_lengths(b, reduce_axis(b, ReduceKind::product, stack(b, lengths, 0), 0));
    const Value owners = owners_from_splits(b, splits);
    Value rest = columns_from_splits(b, splits);
    for (size_t index = features.size(); index-- > 0;) {
      const Value length = gather(b, lengths[index], owners, 0);
      const Value start = gather(b, splits_from_lengths(b, lengths[index]), owners, 0);
      features[index] = gather(b, features[index], add(b, start, binary(b, BinaryKind::mod, rest, length)), 0);
      rest = div(b, rest, length);
    }
  }

  Values joined(Builder& b, Value separator) const {
    Value text = cast(b, features.front(), ElementType::string);
    for (const Value feature : std::span(features).subspan(1)) {
      text = b.emit(StringJoin{}, {b.emit(StringJoin{}, {text, separator}), cast(b, feature, ElementType::string)});
    }
    return sparse_from_ragged(b, text, {splits}).all();
  }
};

// TensorFlow's FingerprintCat64.
Value chain_hashes(Builder& b, Value first, Value second) {
  const Value factor = b.constant(Tensor::scalar(uint64_t{0xC6A4A7935BD1E995}));
  const auto mixed = [&](Value x, Value y) { return binary(b, BinaryKind::bit_xor, x, y); };
  const auto stirred = [&](Value x) {
    x = mul(b, x, factor);
    return mixed(x, binary(b, BinaryKind::shift_right, x, 47));
  };
  return stirred(stirred(mixed(mixed(first, factor), mul(b, stirred(second), factor))));
}

Values cross(Builder& b, TfNode& n) {
  const Crosses crosses(b, n, n.input_count());
  const int64_t buckets = n.integer("num_buckets");
  Value hash = cast(b, integer(b, n.integer("hash_key")), ElementType::u64);
  if (!n.flag("hashed_output")) return crosses.joined(b, b.constant(Tensor::scalar<std::string>("_X_")));
  for (const Value feature : crosses.features) {
    const bool is_text = feature.element() == ElementType::string;
    hash = chain_hashes(b, hash, is_text ? b.emit(HashStrings{}, {feature}) : cast(b, feature, ElementType::u64));
  }
  return sparse_from_ragged(b, bucket_of(b, hash, buckets > 0 ? buckets : INT64_MAX), {crosses.splits}).all();
}

Values cross_with_separator(Builder& b, TfNode& n) {
  return Crosses(b, n, n.input_count() - 1).joined(b, n.scalar_input(n.input_count() - 1));
}

constexpr auto kRules = std::to_array<Rule>({
    {"RaggedFillEmptyRows", fill_ragged_rows, Halves::kept},
    {"SparseAdd", add_sparse},
    {"SparseConcat", concat_sparse, Halves::kept},
    {"SparseCross", cross},
    {"SparseCrossV2", cross_with_separator},
    {"SparseDenseCwiseAdd", combine_dense<BinaryKind::add>},
    {"SparseDenseCwiseDiv", combine_dense<BinaryKind::div>},
    {"SparseDenseCwiseMul", combine_dense<BinaryKind::mul>},
    {"SparseFillEmptyRows", fill_sparse_rows, Halves::kept},
    {"SparseReduceSum", sum_sparse},
    {"SparseReorder", [](Builder& b, TfNode& n) { return in_order(b, sparse_input(b, n, 0)).all(); }, Halves::kept},
    {"SparseReshape", reshape_sparse},
    {"SparseSlice", slice_sparse, Halves::kept},
    {"SparseSplit", split_sparse, Halves::kept},
    {"SparseTensorDenseAdd", add_dense},
    {"SparseTensorDenseMatMul", multiply_dense},
    {"SparseToDense", to_dense, Halves::kept},
});

}  // namespace

Rules sparse_rules() { return kRules; }

}  // namespace inferry::tensorflow
