#include "backends/gpu/elementwise.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/gpu/lowering.h"
#include "ops/matmul.h"

namespace inferry::gpu {
namespace {

using enum ElementType;

std::string float_code(const Unary& op) {
  using enum UnaryKind;
  const std::string alpha = literal(op.alpha);
  const std::string beta = literal(op.beta);
  switch (op.kind) {
    case abs: return "fabs({0})";
    case neg: return "-{0}";
    case sign: return "{0} > 0 ? 1.0f : {0} < 0 ? -1.0f : {0}";
    case round: return "rint({0})";
    case reciprocal: return "1.0f / {0}";
    case relu: return "{0} < 0 ? 0.0f : {0}";
    case leaky_relu: return "{0} < 0 ? " + alpha + " * {0} : {0}";
    case elu: return beta + " * ({0} < 0 ? " + alpha + " * expm1({0}) : {0})";
    case sigmoid: return "logistic({0})";
    case hard_sigmoid: return "bounded(" + alpha + " * {0} + " + beta + ", 0.0f, 1.0f)";
    case hard_swish: return "{0} * bounded({0} / 6.0f + 0.5f, 0.0f, 1.0f)";
    case silu: return "{0} * logistic({0})";
    case softplus: return "LARGER({0}, 0.0f) + log1p(exp(-fabs({0})))";
    case gelu: return "0.5f * {0} * erfc(-0.70710678f * {0})";
    case gelu_tanh: return "{0} * logistic(1.59576912f * ({0} + 0.044715f * {0} * {0} * {0}))";
    case is_nan: return "{0} != {0}";
    case invert: return {};
    default: return std::string(to_string(op.kind)) + "({0})";  // The rest have C's names.
  }
}

// Integers wrap around, which C promises only for unsigned ones.
std::string wrapping(ElementType type) { return type == i64 ? "(u64)" : "(u32)"; }

std::string code_for(const Binary& op, ElementType type) {
  const bool is_real = type == f32;
  const auto arithmetic = [&](const char* sign) {
    return fmt::format("{0}{{0}} {1} {0}{{1}}", is_real ? "" : wrapping(type), sign);
  };
  switch (op.kind) {
    case BinaryKind::add: return arithmetic("+");
    case BinaryKind::sub: return arithmetic("-");
    case BinaryKind::mul: return arithmetic("*");
    case BinaryKind::div: return "{0} / {1}";
    case BinaryKind::mod: return is_real ? "floored(fmod({0}, {1}), {1})" : "{0} % {1} + ({0} % {1} < 0 ? {1} : 0)";
    case BinaryKind::remainder: return is_real ? "fmod({0}, {1})" : "{0} % {1}";
    case BinaryKind::pow: return is_real ? "pow({0}, {1})" : "";
    case BinaryKind::min: return "SMALLER({0}, {1})";
    case BinaryKind::max: return "LARGER({0}, {1})";
    case BinaryKind::prelu: return is_real ? "{0} < 0 ? {0} * {1} : {0}" : "";
    case BinaryKind::bit_and: return "{0} & {1}";
    case BinaryKind::bit_or: return "{0} | {1}";
    case BinaryKind::bit_xor: return "{0} ^ {1}";
    case BinaryKind::equal: return "{0} == {1}";
    case BinaryKind::less: return "{0} < {1}";
    case BinaryKind::less_equal: return "{0} <= {1}";
    default: return {};
  }
}

bool accepts_unary(const Node& node) { return !gpu::code_for(*node.op.as<Unary>(), node.inputs[0].element()).empty(); }

// Dividing integers can fail, unless the divisor is known to be positive.
bool accepts_binary(const Node& node) {
  const Binary& op = *node.op.as<Binary>();
  const Value divisor = node.inputs[1];
  const bool divides = op.kind == BinaryKind::div || op.kind == BinaryKind::mod || op.kind == BinaryKind::remainder;
  if (divides && divisor.element() != f32) {
    return divisor.constant() != nullptr &&
           std::ranges::all_of(to_integers(*divisor.constant()), [](int64_t value) { return value > 0; });
  }
  return !code_for(op, divisor.element()).empty();
}

Operands lower_unary(const Lowering& in) {
  const auto& op = in.op<Unary>();
  if (op.kind != UnaryKind::relu || in.inputs[0].sums() == nullptr) return {apply(in.writer, op, in.input(0))};
  Sums sums = *in.inputs[0].sums();
  sums.has_relu = true;
  return {std::move(sums)};
}

Operands lower_binary(const Lowering& in) {
  const auto& op = in.op<Binary>();
  for (const int side : {0, 1}) {
    const Sums* const given = in.inputs[side].sums();
    if (op.kind != BinaryKind::add || given == nullptr || given->shape != in.outputs[0]) continue;
    const bool is_bias = given->takes_bias(in.shape(1 - side));
    if (!is_bias && !given->takes_residual(in.shape(1 - side))) continue;
    Sums sums = *given;
    (is_bias ? sums.bias : sums.residual) = in.input(1 - side);
    return {std::move(sums)};
  }
  const Formula first = in.input(0);
  return {apply(in.writer, op, in.outputs[0], first, in.input(1))};
}

// The bias of a product in half precision.
Layout binary_layout(const Node& node, int input, bool allows_half) {
  const Value other = node.inputs[1 - input];
  if (node.op.as<Binary>()->kind != BinaryKind::add || other.made_by<MatMul>() == nullptr ||
      node.inputs[input].rank() != 1) {
    return {};
  }
  const DeviceRule* product = find_rule(*other.node);
  return {.is_half = product != nullptr && product->layout(*other.node, 1, allows_half).is_half};
}

Operands lower_select(const Lowering& in) {
  return {Formula::apply(in.writer, "select", "{0} ? {1} : {2}", in.inputs[1].element(), in.outputs[0],
                         {in.input(0), in.input(1), in.input(2)})};
}

Operands lower_cast(const Lowering& in) {
  const ElementType from = in.inputs[0].element();
  const ElementType to = in.op<Cast>().to;
  std::string code = "{0}";
  if (to == boolean) {
    code = "{0} != 0";
  } else if (from == f32 && to != f32) {
    code = to == i32 ? "to_i32({0})" : "to_i64({0})";
  }
  return {Formula::apply(in.writer, "cast", code, to, in.outputs[0], {in.input(0)})};
}

}  // namespace

std::string code_for(const Unary& op, ElementType type) {
  if (type == f32) return float_code(op);
  std::string negated = "-" + wrapping(type) + "{0}";
  switch (op.kind) {
    case UnaryKind::abs: return "{0} < 0 ? " + negated + " : " + wrapping(type) + "{0}";
    case UnaryKind::neg: return negated;
    case UnaryKind::sign: return "({0} > 0) - ({0} < 0)";
    case UnaryKind::relu: return "{0} < 0 ? 0 : {0}";
    case UnaryKind::invert: return type == boolean ? "!{0}" : "~{0}";
    default: return {};
  }
}

Formula apply(ScriptWriter& writer, const Unary& op, const Formula& x) {
  return Formula::apply(writer, op.describe(), code_for(op, x.element()),
                        op.kind == UnaryKind::is_nan ? boolean : x.element(), x.shape(), {x});
}

Formula apply(ScriptWriter& writer, const Binary& op, const Shape& shape, const Formula& a, const Formula& b) {
  return Formula::apply(writer, op.describe(), code_for(op, a.element()),
                        op.kind >= BinaryKind::equal ? boolean : a.element(), shape, {a, b});
}

Formula zero(ElementType type) { return Formula::scalar(Tensor::zeros(type, {})); }

std::vector<DeviceRule> elementwise_rules() {
  return {{Unary::name, lower_unary, accepts_unary},
          {.op = Binary::name, .lower = lower_binary, .accepts = accepts_binary, .layout = binary_layout},
          {Select::name, lower_select},
          {Cast::name, lower_cast}};
}

}  // namespace inferry::gpu
