#include <limits>

#include "formats/openvino/rules.h"
#include "ops/einsum.h"
#include "ops/matmul.h"

namespace inferry::openvino {
namespace {

// A vector is never transposed.
Value matrix_product(Builder& b, IrNode& n) {
  Value x = n.input_of_rank(0, 1);
  const Value y = n.input_of_rank(1, 1);
  if (n.flag("transpose_a") && x.rank() > 1) x = move_axis(b, x, -1, -2);
  if (!n.flag("transpose_b") || y.rank() == 1) return matmul(b, x, y);
  const Value product = b.emit(MatMul{.transpose_b = true}, {with_rank(b, x, 2), y});
  return x.rank() == 1 ? squeeze(b, product, {-2}) : product;
}

// A causal node does not heed its mask. Masked scores are finite, so that a query that sees nothing gives no NaN.
Value masked_scores(Builder& b, IrNode& n, Value scores) {
  const Value mask = n.has_input(3) ? n.input(3) : Value{};
  const Value masked = scalar(b, scores.element(), std::numeric_limits<float>::lowest());
  const auto allowing = [&](Value allowed) {
    return add(b, scores, select(b, allowed, zero(b, scores.element()), masked));
  };
  if (n.flag("causal")) return allowing(binary(b, BinaryKind::less_equal, diagonal_offsets(b, scores), 0));
  if (!mask || (mask.rank() == 0 && mask.constant() != nullptr)) return scores;
  return mask.element() == ElementType::boolean ? allowing(mask) : add(b, scores, cast(b, mask, scores.element()));
}

Value attention(Builder& b, IrNode& n) {
  const Value queries = n.input_of_rank(0, 2);
  const Value width = cast(b, size_of(b, queries, -1), queries.element());
  const Value scale = n.has_input(4) ? cast(b, n.scalar_input(4), queries.element())
                                     : unary(b, UnaryKind::reciprocal, unary(b, UnaryKind::sqrt, width));
  const Value scores =
      masked_scores(b, n, b.emit(MatMul{.transpose_b = true}, {mul(b, queries, scale), n.input_of_rank(1, 2)}));
  const Softmax softmax{.axis = scores.rank() - 1};
  if (!n.has_input(5)) return matmul(b, b.emit(softmax, {scores}), n.input(2));
  // A sink takes its share of the weights, and has no value.
  const Value sinks = expand(b, n.input(5), join_sizes(b, {sizes_of(b, scores, 0, softmax.axis), integer(b, 1)}));
  return matmul(b, slice(b, b.emit(softmax, {concat(b, {scores, sinks}, -1)}), -1, 0, -1), n.input(2));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Einsum", [](Builder& b, IrNode& n) { return einsum(b, n.text("equation"), n.inputs()); }},
    {"MatMul", matrix_product},
    {"ScaledDotProductAttention", attention},
});

}  // namespace

Rules product_rules() { return kRules; }

}  // namespace inferry::openvino
