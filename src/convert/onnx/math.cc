#include <algorithm>

#include "convert/formulas.h"
#include "convert/onnx/rules.h"
#include "formats/onnx/tensors.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"
#include "ops/determinant.h"
#include "ops/fourier.h"
#include "ops/matmul.h"
#include "ops/search.h"
#include "ops/spectrum.h"
#include "ops/strings.h"
#include "ops/text.h"

namespace inferry::conversion {
namespace {

using enum ElementType;

// Whether ONNX Runtime has a float64 kernel.
bool takes_float64(UnaryKind kind) {
  using enum UnaryKind;
  constexpr std::array kKinds{abs, neg, sign, floor, ceil, round,   sqrt, reciprocal, exp,
                              log, sin, cos,  tanh,  relu, sigmoid, silu, is_nan};
  return std::ranges::count(kKinds, kind) > 0;
}

class MathSpeller {
 public:
  explicit MathSpeller(int opset) : opset_(opset) {}

  Values operator()(const Site& s, const Unary& op) const {
    using enum UnaryKind;
    const ElementType type = s.input(0).element();
    if (type == f64 && !takes_float64(op.kind)) return computed_in(s, f64, f32);
    if (is_integer(type) && (op.kind == relu || op.kind == floor || op.kind == ceil || op.kind == round))
      return spelled_out(s, op);
    switch (op.kind) {
      case leaky_relu: return s.as("LeakyRelu", {{"alpha", op.alpha}});
      case elu:
        return op.beta == 1 ? s.as("Elu", {{"alpha", op.alpha}})
                            : s.as("Selu", {{"alpha", op.alpha}, {"gamma", op.beta}});
      case hard_sigmoid: return s.as("HardSigmoid", {{"alpha", op.alpha}, {"beta", op.beta}});
      case sigmoid: return s.as("Sigmoid");
      case hard_swish: return s.as("HardSwish");
      case softplus: return s.as("Softplus");
      case invert: return type == boolean ? s.as("Not") : s.as({"BitwiseNot", 18});
      case is_nan: return s.as("IsNaN");
      default: break;
    }
    if (op.kind > relu) return spelled_out(s, op);
    return s.as(word_for(op.kind, {"Abs",  "Neg",  "Sign", "Floor", "Ceil",  "Round", "Sqrt",  "Reciprocal",
                                   "Exp",  "Log",  "Erf",  "Sin",   "Cos",   "Tan",   "Asin",  "Acos",
                                   "Atan", "Sinh", "Cosh", "Tanh",  "Asinh", "Acosh", "Atanh", "Relu"}));
  }

  Values operator()(const Site& s, const Binary& op) const {
    using enum BinaryKind;
    const ElementType type = s.input(0).element();
    const auto bitwise = [&](const char* logical, const char* on_bits) {
      return type == boolean ? s.as(logical) : s.as({on_bits, 18});
    };
    switch (op.kind) {
      case add: return s.as("Add");
      case sub: return s.as("Sub");
      case mul: return s.as("Mul");
      case div: return s.as("Div");
      case mod: return is_float(type) ? spelled_out(s, op) : s.as("Mod");
      case remainder: return is_float(type) ? s.as("Mod", {{"fmod", 1}}) : integer_remainder(s);
      case pow: return type == u64 ? computed_in(s, u64, i64) : s.as("Pow");
      case min: return s.as("Min");
      case max: return s.as("Max");
      case prelu: return type == f32 && s.output().dims == s.input(0).dims() ? s.as("PRelu") : spelled_out(s, op);
      case bit_and: return bitwise("And", "BitwiseAnd");
      case bit_or: return bitwise("Or", "BitwiseOr");
      case bit_xor: return bitwise("Xor", "BitwiseXor");
      case shift_left:
      case shift_right: return shift(s, op.kind == shift_left);
      case equal: return s.as({"Equal", type == string ? 19 : 1});
      case less: return s.as("Less");
      case less_equal: return s.as("LessOrEqual");
    }
    return {};
  }

  Values operator()(const Site& s, const Select& /*op*/) const {
    return s.output().element == u64 ? computed_in(s, u64, i64) : s.as("Where");
  }

  // ONNX Runtime prints floats and booleans differently.
  Values operator()(const Site& s, const Cast& op) const {
    if (op.to == string && !is_integer(s.input(0).element())) return {};
    return s.as("Cast", {{"to", onnx::type_code(op.to)}});
  }

  Values operator()(const Site& s, const MatMul& op) const {
    if (!op.transpose_b) return s.as("MatMul");
    if (s.output().rank() == 2 && s.output().element == f32) return s.as("Gemm", {{"transB", 1}});
    return s.on({s.input(0), move_axis(s.builder(), s.input(1), -1, -2)}, "MatMul");
  }

  Values operator()(const Site& s, const Reduce& op) const {
    const Value x = s.input(0);
    if (x.element() == u64) return op.kind == ReduceKind::sum ? computed_in(s, u64, i64) : Values{};
    const Integers axes = to_list(op.axes);
    if (op.kind == ReduceKind::mean && x.element() == f32 && x.rank() == 4 && axes == Integers{2, 3})
      return s.as("GlobalAveragePool");
    const char* type = word_for(op.kind, {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"});
    if (op.kind != ReduceKind::sum && opset_ < 18) return s.as(type, {{"axes", axes}});
    return s.on({x, integers(s.builder(), axes)}, type);
  }

  Values operator()(const Site& s, const Softmax& op) const {
    return s.as(op.logarithm ? "LogSoftmax" : "Softmax", {{"axis", op.axis}});
  }

  Values operator()(const Site& s, const Normalize& op) const {
    Builder& b = s.builder();
    const Value x = s.input(0);
    const int first = x.rank() - static_cast<int>(op.axes.size());
    if (!op.centred || x.element() != f32 || op.axes.empty() || op.axes.front() != first) return spelled_out(s, op);
    if (first == 2 && x.rank() > 3 && x.dim(1).is_fixed()) {
      const Value channels = sizes_of(b, x, 1, 2);
      return s.on({x, filled(b, f32, 1, channels), filled(b, f32, 0, channels)}, "InstanceNormalization",
                  {{"epsilon", op.epsilon}});
    }
    return s.on({x, filled(b, f32, 1, sizes_of(b, x, first, x.rank()))}, "LayerNormalization",
                {{"axis", first}, {"epsilon", op.epsilon}});
  }

  Values operator()(const Site& s, const Cumulate& op) const {
    if (op.kind != CumulateKind::sum) return {};
    if (s.output().element == u64) return computed_in(s, u64, i64);
    return s.on({s.input(0), integer(s.builder(), op.axis)}, "CumSum",
                {{"exclusive", op.exclusive}, {"reverse", op.backwards}});
  }

  Values operator()(const Site& s, const ArgExtreme& op) const {
    if (!is_plain(s.input(0).element()) || s.input(0).element() == u64) return {};
    return s.as(op.largest ? "ArgMax" : "ArgMin", {{"axis", op.axis}, {"select_last_index", op.last_of_ties}});
  }

  Values operator()(const Site& s, const TopK& op) const {
    if (s.input(0).element() == u64) return {};
    return s.on({s.input(0), with_rank(s.builder(), s.input(1), 1)}, "TopK",
                {{"axis", op.axis}, {"largest", op.largest}});
  }

  Values operator()(const Site& s, const Determinant& /*op*/) const {
    return s.output().element == f32 ? s.as("Det") : computed_in(s, s.output().element, f32);
  }

  Values operator()(const Site& s, const Fourier& op) const {
    if (s.input(0).dims().back() == 1) return {s.builder().emit(op, {as_complex(s.builder(), s.input(0))})};
    if (s.input(0).rank() == 2)
      return {squeeze(s.builder(), s.builder().emit(op, {with_rank(s.builder(), s.input(0), 3)}), {0})};
    if (opset_ >= 20) return s.on({s.input(0), omitted(s), integer(s.builder(), -2)}, "DFT", {{"inverse", op.inverse}});
    return s.as("DFT", {{"axis", s.input(0).rank() - 2}, {"inverse", op.inverse}});
  }

  Values operator()(const Site& s, const StringJoin& /*op*/) const { return s.as({"StringConcat", 20}); }

  Values operator()(const Site& s, const RegexMatch& op) const {
    return s.as({"RegexFullMatch", 20}, {{"pattern", op.pattern()}});
  }

 private:
  // ONNX Runtime's fmod goes through float64.
  static Values integer_remainder(const Site& s) {
    Builder& b = s.builder();
    return {sub(b, s.input(0), mul(b, div(b, s.input(0), s.input(1)), s.input(1)))};
  }

  static Values shift(const Site& s, bool is_left) {
    const ElementType type = s.input(0).element();
    if (type == u8 || type == u32 || type == u64)
      return s.as("BitShift", {{"direction", std::string(is_left ? "LEFT" : "RIGHT")}});
    return is_left || type == u16 ? computed_in(s, type, u64) : Values{};
  }

  int opset_;
};

}  // namespace

Rule onnx_math_rule(int opset) {
  return rule_for<Unary, Binary, Select, Cast, MatMul, Reduce, Softmax, Normalize, Cumulate, ArgExtreme, TopK,
                  Determinant, Fourier, StringJoin, RegexMatch>(MathSpeller(opset));
}

}  // namespace inferry::conversion
