#include <utility>

#include "formats/mxnet/rules.h"
#include "ops/einsum.h"
#include "ops/matmul.h"

namespace inferry::mxnet {
namespace {

Value fully_connected(Builder& b, MxNode& n) {
  Value x = n.input_of_rank(0, 1);
  const bool flatten = n.flag("flatten", true);
  if (flatten) x = merge_axes(b, x, 1, x.rank());
  const int64_t units = n.count("num_hidden");
  const Value weights = n.weight(1, {units, x.dims().back()});
  const Value bias = n.flag("no_bias") ? Value{} : n.weight(2, {units});
  // The input's width is often not known until it is fed, and the error should still name the weight then.
  b.set_origin({b.origin().node, fmt::format("{} with weight '{}' of shape {}", b.origin().op, n.input_name(1),
                                             to_string(weights.dims()))});
  Value y = b.emit(MatMul{.transpose_b = true}, {with_rank(b, x, 2), weights});
  if (x.rank() == 1) y = squeeze(b, y, {0});
  return bias ? add(b, y, bias) : y;
}

// Sums the products over pairs of axes. The result has x's other axes, and then y's.
Value tensor_dot(Builder& b, Value x, Value y, const Integers& x_axes, const Integers& y_axes) {
  if (x_axes.size() != y_axes.size()) throw invalid("it sums over {} and {} axes", x_axes.size(), y_axes.size());
  std::string left;
  std::string right;
  for (int axis = 0; axis < x.rank(); ++axis) left += static_cast<char>('a' + axis);
  for (int axis = 0; axis < y.rank(); ++axis) right += static_cast<char>('A' + axis);
  std::string result = left + right;
  for (size_t pair = 0; pair < x_axes.size(); ++pair) {
    const char summed = left[normalize_axis(x_axes[pair], x.rank())];
    std::erase(result, summed);
    std::erase(result, std::exchange(right[normalize_axis(y_axes[pair], y.rank())], summed));
  }
  return einsum(b, fmt::format("{},{}->{}", left, right, result), {x, y});
}

Value dot(Builder& b, MxNode& n) {
  const int64_t x_axis = n.flag("transpose_a") ? 0 : -1;
  const int64_t y_axis = n.flag("transpose_b") ? -1 : 0;
  return in_style(b, n, tensor_dot(b, n.input(0), n.input(1), {x_axis}, {y_axis}));
}

Value numpy_dot(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const Value y = n.input(1);
  if (x.rank() == 0 || y.rank() == 0) return mul(b, x, y);
  return tensor_dot(b, x, y, {-1}, {std::max(y.rank() - 2, 0)});
}

Value tensor_dot_by_count(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const int64_t count = n.integer("axes");
  if (count < 0 || count > x.rank()) n.refuse_value("axes");
  return tensor_dot(b, x, n.input(1), axes_from(x.rank() - static_cast<int>(count), x.rank()),
                    axes_from(0, static_cast<int>(count)));
}

Value batch_dot(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  return b.emit(MatMul{n.flag("transpose_b")}, {n.flag("transpose_a") ? move_axis(b, x, -1, -2) : x, n.input(1)});
}

Value general_product(Builder& b, MxNode& n) {
  if (n.integer("axis", -2) != -2) n.refuse_value("axis");
  const Value product = scaled(b, batch_dot(b, n), n.number("alpha", 1));
  return n.op() == "_linalg_gemm" ? add(b, product, scaled(b, n.input(2), n.number("beta", 1))) : product;
}

// One of the projections in [steps, batch, heads * count * size], as [batch * heads, steps, size].
Value projection(Builder& b, MxNode& n, int input, int64_t count, int64_t which) {
  const Value heads = split_axis(b, n.input_of_rank(input, 3, 3), 2, n.count("heads"));
  return move_axis(b, merge_axes(b, pick(b, split_axis(b, heads, 3, count), 3, which), 1, 3), 0, 1);
}

Value attention_scores(Builder& b, Value queries, Value keys) {
  const Value root = unary(b, UnaryKind::sqrt, cast(b, size_of(b, queries, -1), queries.element()));
  return b.emit(MatMul{.transpose_b = true}, {div(b, queries, root), keys});
}

// The values are the last of the projections.
Value attended(Builder& b, MxNode& n, int64_t count) {
  const Value heads = move_axis(b, matmul(b, n.input_of_rank(1, 3, 3), projection(b, n, 0, count, count - 1)), 0, 1);
  return merge_axes(b, split_axis(b, heads, 1, {size_of(b, n.input(0), 1), integer(b, n.count("heads"))}), 2, 4);
}

constexpr auto kRules = std::to_array<Rule>({
    {"FullyConnected", fully_connected},
    {"_contrib_interleaved_matmul_encdec_qk",
     [](Builder& b, MxNode& n) { return attention_scores(b, projection(b, n, 0, 1, 0), projection(b, n, 1, 2, 0)); }},
    {"_contrib_interleaved_matmul_encdec_valatt", [](Builder& b, MxNode& n) { return attended(b, n, 2); }},
    {"_contrib_interleaved_matmul_selfatt_qk",
     [](Builder& b, MxNode& n) { return attention_scores(b, projection(b, n, 0, 3, 0), projection(b, n, 0, 3, 1)); }},
    {"_contrib_interleaved_matmul_selfatt_valatt", [](Builder& b, MxNode& n) { return attended(b, n, 3); }},
    {"_linalg_gemm", general_product},
    {"_linalg_gemm2", general_product},
    {"_np_dot", numpy_dot},
    {"_npi_einsum",
     [](Builder& b, MxNode& n) {
       n.ignore({"optimize"});
       return einsum(b, n.text("subscripts"), n.inputs());
     }},
    {"_npi_matmul", [](Builder& b, MxNode& n) { return matmul(b, n.input(0), n.input(1)); }},
    {"_npi_tensordot",
     [](Builder& b, MxNode& n) {
       return tensor_dot(b, n.input(0), n.input(1), n.integers("a_axes_summed"), n.integers("b_axes_summed"));
     }},
    {"_npi_tensordot_int_axes", tensor_dot_by_count},
    {"batch_dot", batch_dot},
    {"dot", dot},
});

}  // namespace

Rules product_rules() { return kRules; }

}  // namespace inferry::mxnet
