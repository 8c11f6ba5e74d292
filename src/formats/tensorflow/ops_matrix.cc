#include "formats/tensorflow/ops_common.h"
#include "ops/determinant.h"
#include "ops/einsum.h"
#include "ops/matmul.h"

namespace inferry::tensorflow {
namespace {

Value multiply(Builder& b, Value x, Value y, bool transpose_x, bool transpose_y) {
  return b.emit(MatMul{transpose_y}, {transpose_x ? move_axis(b, x, -1, -2) : x, y});
}

Value matrix_product(Builder& b, TfNode& n) {
  for (const char* hint : {"a_is_sparse", "b_is_sparse"}) n.ignore(hint);
  return multiply(b, n.input_of_rank(0, 2, 2), n.input_of_rank(1, 2, 2), n.flag("transpose_a"), n.flag("transpose_b"));
}

Value batch_product(Builder& b, TfNode& n) {
  return multiply(b, n.input_of_rank(0, 2), n.input_of_rank(1, 2), n.flag("adj_x"), n.flag("adj_y"));
}

Value mixed_batch_product(Builder& b, TfNode& n) {
  const ElementType type = n.type("Tout");
  const auto operand = [&](int index) { return widened(b, cast(b, n.input_of_rank(index, 2), type)); };
  return cast(b, multiply(b, operand(0), operand(1), n.flag("adj_x"), n.flag("adj_y")), type);
}

Value cross(Builder& b, TfNode& n) {
  const auto turned = [&](int index, const Integers& order) {
    const Value x = n.input_of_rank(index, 1);
    return gather(b, require_size(b, x, x.rank() - 1, integer(b, 3)), integers(b, order), -1);
  };
  return sub(b, mul(b, turned(0, {1, 2, 0}), turned(1, {2, 0, 1})), mul(b, turned(0, {2, 0, 1}), turned(1, {1, 2, 0})));
}

Values log_determinant(Builder& b, TfNode& n) {
  const ElementType type = n.input(0).element();
  const Value value = b.emit(Determinant{}, {cast(b, n.input(0), ElementType::f64)});
  return {cast(b, unary(b, UnaryKind::sign, value), type),
          cast(b, unary(b, UnaryKind::log, unary(b, UnaryKind::abs, value)), type)};
}

// A negative limit keeps its whole triangle.
Value band_part(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value offsets = diagonal_offsets(b, x);
  const auto within = [&](Value distance, int index) {
    const Value limit = size_input(b, n, index);
    return either(b, is_negative(b, limit), binary(b, BinaryKind::less_equal, distance, limit));
  };
  return select(b, both(b, within(mul(b, offsets, -1), 1), within(offsets, 2)), x, zero(b, x.element()));
}

// Which diagonal the later versions of an op name. 0 is the main one, and those above it are positive.
int64_t diagonal_input(TfNode& n, int index) {
  n.ignore("align");  // It concerns bands.
  if (n.input_count() <= index) return 0;
  const Integers range = n.constant_integers(index, "the diagonal");
  if (range.empty() || range.front() != range.back()) throw unsupported("a band of several diagonals is not supported");
  return std::clamp<int64_t>(range.front(), -INT32_MAX, INT32_MAX);
}

Value diagonal_length(Builder& b, Value matrix, int64_t k) {
  return minimum(b, add(b, size_of(b, matrix, -2), integer(b, std::min<int64_t>(k, 0))),
                 sub(b, size_of(b, matrix, -1), integer(b, std::max<int64_t>(k, 0))));
}

Value diagonal_of(Builder& b, Value x, int64_t k) {
  const Value columns = size_of(b, x, -1);
  const Value first = k >= 0 ? integer(b, k) : mul(b, columns, integer(b, -k));
  const Value cells = add(b, mul(b, positions(b, diagonal_length(b, x, k)), add(b, columns, 1)), first);
  return gather(b, merge_axes(b, x, x.rank() - 2, x.rank()), cells, -1);
}

Value with_diagonal(Builder& b, Value x, Value diagonal, int64_t k) {
  const int axis = diagonal.rank() - 1;
  const Value length = diagonal_length(b, x, k);
  const Value before = integer(b, std::max<int64_t>(k, 0));
  const Value after = sub(b, sub(b, size_of(b, x, -1), length), before);
  const Value row = pad(b, require_size(b, diagonal, axis, length), axis, before, after, zero(b, x.element()));
  return select(b, equal(b, diagonal_offsets(b, x), integer(b, k)), unsqueeze(b, row, {axis}), x);
}

Value diagonal_matrix(Builder& b, TfNode& n) {
  const Value diagonal = n.input_of_rank(0, 1);
  const int64_t k = diagonal_input(n, 1);
  const bool sized = n.input_count() > 1;
  const int64_t rows = sized ? n.constant_integer(2, "the number of rows") : -1;
  const int64_t columns = sized ? n.constant_integer(3, "the number of columns") : -1;
  const auto side = [&](int64_t given, int64_t offset) {
    if (given != -1) return integer(b, given);
    return add(b, size_of(b, diagonal, -1), integer(b, rows == columns ? std::abs(k) : std::max<int64_t>(offset, 0)));
  };
  const Value sizes = join_sizes(b, {sizes_of(b, diagonal, 0, diagonal.rank() - 1), side(rows, -k), side(columns, k)});
  return with_diagonal(b, expand(b, sized ? n.scalar_input(4) : zero(b, diagonal.element()), sizes), diagonal, k);
}

Value diagonal_part(Builder& b, TfNode& n) { return diagonal_of(b, n.input_of_rank(0, 2), diagonal_input(n, 1)); }

Value set_diagonal(Builder& b, TfNode& n) {
  return with_diagonal(b, n.input_of_rank(0, 2), n.input_of_rank(1, 1), diagonal_input(n, 2));
}

// These two treat the first half of the axes as rows, and the second as columns.
Value diagonal_tensor(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1);
  const Value flat = flattened(b, x);
  const Value blank = expand(b, zero(b, x.element()), tile(b, shape_of(b, flat), 0, integer(b, 2)));
  return reshape(b, with_diagonal(b, blank, flat, 0), tile(b, shape_of(b, x), 0, integer(b, 2)));
}

Value tensor_diagonal(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const int half = x.rank() / 2;
  const Value count = reduce(b, ReduceKind::product, sizes_of(b, x, 0, half), {0});
  return reshape(b, diagonal_of(b, reshape(b, x, join_sizes(b, {count, count})), 0), sizes_of(b, x, 0, half));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchMatMul", batch_product},
    {"BatchMatMulV2", batch_product},
    {"BatchMatMulV3", mixed_batch_product, Halves::kept},
    {"Cross", cross},
    {"Diag", diagonal_tensor, Halves::kept},
    {"DiagPart", tensor_diagonal, Halves::kept},
    {"Einsum", [](Builder& b, TfNode& n) { return einsum(b, n.text("equation"), n.inputs()); }},
    {"LogMatrixDeterminant", log_determinant},
    {"MatMul", matrix_product},
    {"MatrixBandPart", band_part, Halves::kept},
    {"MatrixDeterminant", [](Builder& b, TfNode& n) { return b.emit(Determinant{}, {n.input(0)}); }},
    {"MatrixDiag", diagonal_matrix, Halves::kept},
    {"MatrixDiagPart", diagonal_part, Halves::kept},
    {"MatrixDiagPartV2", diagonal_part, Halves::kept},
    {"MatrixDiagPartV3", diagonal_part, Halves::kept},
    {"MatrixDiagV2", diagonal_matrix, Halves::kept},
    {"MatrixDiagV3", diagonal_matrix, Halves::kept},
    {"MatrixSetDiag", set_diagonal, Halves::kept},
    {"MatrixSetDiagV2", set_diagonal, Halves::kept},
    {"MatrixSetDiagV3", set_diagonal, Halves::kept},
    {"SparseMatMul", matrix_product},
});

}  // namespace

Rules matrix_rules() { return kRules; }

}  // namespace inferry::tensorflow
