#include "ops/matmul.h"
#include "formats/onnx/rules.h"
#include "ops/determinant.h"
#include "ops/einsum.h"
#include "ops/formulas.h"
#include "ops/gather.h"

namespace inferry::onnx {
namespace {

Value gemm(Builder& b, OnnxNode& n) {
  const Value given = n.input_of_rank(0, 1);
  const Value a =
      n.integer("transA", 0) != 0 && given.rank() > 1 ? move_axis(b, given, -1, -2) : with_rank(b, given, 2);
  Value y = b.emit(MatMul{.transpose_b = n.integer("transB", 0) != 0}, {a, n.input_of_rank(1, 2, 2)});
  if (given.rank() == 1) y = squeeze(b, y, {0});

  const float alpha = n.real("alpha", 1);
  const float beta = n.real("beta", 1);
  const bool is_scaled = alpha != 1 || (beta != 1 && beta != 0);
  const ElementType type = is_scaled && is_integer(y.element()) ? ElementType::f64 : y.element();
  y = scaled(b, cast(b, y, type), alpha);
  if (n.has_input(2) && beta != 0) y = add(b, y, scaled(b, cast(b, n.input_of_rank(2, 0, y.rank()), type), beta));
  return cast(b, y, given.element());
}

Value grouped_matmul(Builder& b, OnnxNode& n) {
  const Value groups = n.input_of_rank(2, 2, 2);
  const auto chosen = [&](Value table) { return b.emit(Gather{.negative_from_end = false}, {table, groups}); };
  const Value rows = unsqueeze(b, n.input_of_rank(0, 2, 2), {1, 2});
  const Value y = squeeze(
      b, b.emit(MatMul{.transpose_b = n.integer("transB", 0) != 0}, {rows, chosen(n.input_of_rank(1, 3, 3))}), {2});
  return n.has_input(3) ? add(b, y, chosen(n.input_of_rank(3, 2, 2))) : y;
}

constexpr auto kRules = std::to_array<Rule>({
    {"Det", [](Builder& b, OnnxNode& n) { return b.emit(Determinant{}, {n.input(0)}); }},
    {"Einsum", [](Builder& b, OnnxNode& n) { return einsum(b, n.text("equation"), n.inputs()); }},
    {"Gemm", gemm},
    {"GroupedMatMul", grouped_matmul},
    {"MatMul", [](Builder& b, OnnxNode& n) { return matmul(b, n.input(0), n.input(1)); }},
});

}  // namespace

Rules matmul_rules() { return kRules; }

}  // namespace inferry::onnx
