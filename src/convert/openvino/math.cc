#include <cmath>

#include "convert/formulas.h"
#include "convert/openvino/rules.h"
#include "formats/openvino/element_types.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/fourier.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/spectrum.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

using enum ElementType;

Values broadcasting(const Site& s, Spelling spelling) { return s.as(spelling, {{"auto_broadcast", "numpy"}}); }

Values spell(const Site& s, const Unary& op) {
  using enum UnaryKind;
  const bool is_whole = is_integer(s.input(0).element());
  if (is_whole && (op.kind == relu || op.kind == floor || op.kind == ceil || op.kind == round))
    return spelled_out(s, op);
  switch (op.kind) {
    case round: return s.as({"Round", 5}, {{"mode", "half_to_even"}});
    case reciprocal:
    case leaky_relu: return spelled_out(s, op);
    case elu: return op.beta == 1 ? s.as("Elu", {{"alpha", op.alpha}}) : spelled_out(s, op);
    case sigmoid: return s.as("Sigmoid");
    case hard_sigmoid: return op == Unary{hard_sigmoid, 1.0F / 6, 0.5F} ? s.as({"HSigmoid", 5}) : spelled_out(s, op);
    case hard_swish: return s.as({"HSwish", 4});
    case silu: return s.as({"Swish", 4});
    case softplus: return s.as({"SoftPlus", 4});
    case gelu: return s.as({"Gelu", 7}, {{"approximation_mode", "ERF"}});
    case gelu_tanh: return s.as({"Gelu", 7}, {{"approximation_mode", "TANH"}});
    case invert: return is_whole ? s.as({"BitwiseNot", 13}) : s.as("LogicalNot");
    case is_nan: return s.as({"IsNaN", 10});
    default: break;
  }
  if (op.kind > relu) return {};
  return s.as({word_for(op.kind, {"Abs",  "Negative", "Sign", "Floor", "Ceiling", "",      "Sqrt",  "",
                                  "Exp",  "Log",      "Erf",  "Sin",   "Cos",     "Tan",   "Asin",  "Acos",
                                  "Atan", "Sinh",     "Cosh", "Tanh",  "Asinh",   "Acosh", "Atanh", "ReLU"}),
               op.kind >= asinh && op.kind <= atanh ? 4 : 1});
}

// OpenVINO leaves a count outside the type's width undefined.
Values shift(const Site& s, bool is_left) {
  Builder& b = s.builder();
  const ElementType type = s.output().element;
  const Value count = s.input(1);
  const Value is_past = binary(b, BinaryKind::bit_or, less(b, count, zero(b, type)),
                               less(b, scalar(b, type, static_cast<double>(8 * size_of(type) - 1)), count));
  const Value sign =
      is_left ? zero(b, type) : select(b, less(b, s.input(0), zero(b, type)), scalar(b, type, -1), zero(b, type));
  return {select(b, is_past, sign, broadcasting(s, {is_left ? "BitwiseLeftShift" : "BitwiseRightShift", 15})[0])};
}

Values spell(const Site& s, const Binary& op) {
  using enum BinaryKind;
  const Value x = s.input(0);
  const auto bitwise = [&](Spelling logical, const char* on_bits) {
    return broadcasting(s, x.element() == boolean ? logical : Spelling(on_bits, 13));
  };
  switch (op.kind) {
    case add: return broadcasting(s, "Add");
    case sub: return broadcasting(s, "Subtract");
    case mul: return broadcasting(s, "Multiply");
    case div: return s.as("Divide", {{"auto_broadcast", "numpy"}, {"m_pythondiv", false}});
    case mod: return broadcasting(s, "FloorMod");
    case remainder: return broadcasting(s, {"Mod", 2});
    case pow: return broadcasting(s, "Power");
    case min: return broadcasting(s, "Minimum");
    case max: return broadcasting(s, "Maximum");
    case prelu:
      if (!is_float(x.element()) || s.output().dims != x.dims() || x.rank() == 0) return spelled_out(s, op);
      // A slope that is a vector would lie along the channels.
      return s.on({x, with_rank(s.builder(), s.input(1), x.rank())}, "PReLU");
    case bit_and: return bitwise("LogicalAnd", "BitwiseAnd");
    case bit_or: return bitwise("LogicalOr", "BitwiseOr");
    case bit_xor: return bitwise({"LogicalXor", 2}, "BitwiseXor");
    case shift_left: return shift(s, true);
    case shift_right: return shift(s, false);
    case equal: return broadcasting(s, "Equal");
    case less: return broadcasting(s, "Less");
    case less_equal: return broadcasting(s, "LessEqual");
  }
  return {};
}

Values spell(const Site& s, const Select& /*op*/) { return broadcasting(s, "Select"); }

Values spell(const Site& s, const Cast& op) {
  Builder& b = s.builder();
  Value x = s.input(0);
  if (op.to == boolean) return s.on({x, zero(b, x.element())}, "NotEqual", {{"auto_broadcast", "numpy"}});
  // Convert saturates, where a Cast wraps around.
  if (is_integer(x.element()) && is_integer(op.to) && size_of(op.to) <= 2) {
    const double count = size_of(op.to) == 1 ? 256 : 65536;
    const double lowest = op.to < u8 ? -count / 2 : 0;
    const Value low_bits = binary(b, BinaryKind::bit_and, sub(b, cast(b, x, i32), lowest), count - 1);
    x = add(b, low_bits, lowest);
  }
  return s.on({x}, "Convert", {{"destination_type", std::string(openvino::name_of(op.to))}});
}

Values spell(const Site& s, const MatMul& op) {
  return s.as("MatMul", {{"transpose_a", false}, {"transpose_b", op.transpose_b}});
}

Values spell(const Site& s, const Reduce& op) {
  Builder& b = s.builder();
  const Value x = s.input(0);
  const Integers axes = to_list(op.axes);
  if (op.kind == ReduceKind::mean && is_integer(x.element())) {
    const Value count = reduce(b, ReduceKind::product, gather(b, shape_of(b, x), integers(b, axes), 0), {0});
    return {div(b, reduce(b, ReduceKind::sum, x, axes), cast(b, count, x.element()))};
  }
  return s.on({x, integers(b, axes)},
              word_for(op.kind, {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"}),
              {{"keep_dims", true}});
}

Values spell(const Site& s, const Softmax& op) {
  return s.as(op.logarithm ? Spelling("LogSoftmax", 5) : Spelling("SoftMax", 8), {{"axis", op.axis}});
}

Values spell(const Site& s, const Normalize& op) {
  if (!op.centred || op.axes.empty()) return spelled_out(s, op);
  return s.on({s.input(0), integers(s.builder(), to_list(op.axes))}, {"MVN", 6},
              {{"eps", op.epsilon}, {"normalize_variance", true}, {"eps_mode", "INSIDE_SQRT"}});
}

Values spell(const Site& s, const Cumulate& op) {
  if (op.kind != CumulateKind::sum) return {};
  return s.on({s.input(0), integer(s.builder(), op.axis)}, {"CumSum", 3},
              {{"exclusive", op.exclusive}, {"reverse", op.backwards}});
}

Values spell(const Site& s, const ArgExtreme& op) {
  Builder& b = s.builder();
  const Value x = op.last_of_ties ? reverse(b, s.input(0), op.axis) : s.input(0);
  const Value position = b.emit_all(TopK{op.axis, op.largest}, {x, integer(b, 1)})[1];
  return {op.last_of_ties ? sub(b, sub(b, size_of(b, x, op.axis), 1), position) : position};
}

Values spell(const Site& s, const TopK& op) {
  return s.as({"TopK", 11}, {{"axis", op.axis},
                             {"mode", op.largest ? "max" : "min"},
                             {"sort", "value"},
                             {"index_element_type", "i64"},
                             {"stable", true}});
}

Values spell(const Site& s, const Fourier& op) {
  const Value x = s.input(0).dims().back() == 1 ? as_complex(s.builder(), s.input(0)) : s.input(0);
  return s.on({x, integers(s.builder(), {x.rank() - 2})}, {op.inverse ? "IDFT" : "DFT", 7});
}

}  // namespace

Values fuse_openvino_clamp(const Patch& p) {
  const std::optional<Clamp> clamp = as_clamp(p.op(), p.inputs());
  if (!clamp || !std::isfinite(clamp->low) || !std::isfinite(clamp->high)) return {};
  return Site(p).on({clamp->x}, "Clamp", {{"min", clamp->low}, {"max", clamp->high}});
}

Rule openvino_math_rule() {
  return rule_for<Unary, Binary, Select, Cast, MatMul, Reduce, Softmax, Normalize, Cumulate, ArgExtreme, TopK, Fourier>(
      [](const Site& s, const auto& op) { return spell(s, op); });
}

}  // namespace inferry::conversion
