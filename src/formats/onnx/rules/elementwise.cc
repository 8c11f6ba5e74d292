#include <limits>

#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/bit_cast.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

using U = UnaryKind;
using B = BinaryKind;

template <UnaryKind kKind>
Value apply(Builder& b, OnnxNode& n) {
  return unary(b, kKind, n.input(0));
}

template <BinaryKind kKind>
Value apply(Builder& b, OnnxNode& n) {
  return binary(b, kKind, n.input(0), n.input(1));
}

template <BinaryKind kKind>
Value swapped(Builder& b, OnnxNode& n) {
  return binary(b, kKind, n.input(1), n.input(0));
}

template <BinaryKind kKind>
Value combine_all(Builder& b, OnnxNode& n) {
  Value result = n.input(0);
  for (int index = 1; index < n.input_count(); ++index) result = binary(b, kKind, result, n.input(index));
  return result;
}

Value power(Builder& b, OnnxNode& n) {
  const Value base = n.input(0);
  const Value exponent = n.input(1);
  const bool keeps_type = is_float(base.element()) || is_integer(exponent.element());
  const ElementType type = keeps_type ? base.element() : ElementType::f64;
  return cast(b, binary(b, B::pow, cast(b, base, type), cast(b, exponent, type)), base.element());
}

Value clip_values(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const auto bound = [&](const char* name, int index) -> Value {
    if (n.opset() < 11) return n.has(name) ? scalar(b, x.element(), n.real(name)) : Value{};
    return n.has_input(index) ? n.scalar_input(index) : Value{};
  };
  return clip(b, x, bound("min", 1), bound("max", 2));
}

Value gelu(Builder& b, OnnxNode& n) {
  return unary(b, n.choice<U>("approximate", {{"none", U::gelu}, {"tanh", U::gelu_tanh}}), n.input(0));
}

Value celu(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const float alpha = n.real("alpha", 1);
  return select(b, binary(b, B::less, x, 0), mul(b, expm1(b, div(b, x, alpha)), alpha), x);
}

Value thresholded_relu(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  return select(b, less(b, scalar(b, x.element(), n.real("alpha", 1)), x), x, zero(b, x.element()));
}

Value shrink(Builder& b, OnnxNode& n) {
  const ElementType type = n.input(0).element();
  const Value x = is_float(type) ? n.input(0) : cast(b, n.input(0), ElementType::f64);
  const float bias = n.real("bias", 0);
  const float limit = n.real("lambd", 0.5F);
  const Value upper = select(b, less(b, scalar(b, x.element(), limit), x), sub(b, x, bias), zero(b, x.element()));
  return cast(b, select(b, binary(b, B::less, x, -limit), add(b, x, bias), upper), type);
}

Value is_inf(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  // Nothing equals NaN.
  const auto equals = [&](const char* flag, double infinity) {
    return binary(b, B::equal, x, n.flag(flag, true) ? infinity : std::numeric_limits<double>::quiet_NaN());
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value positive = equals("detect_positive", kInfinity);
  return binary(b, B::bit_or, positive, equals("detect_negative", -kInfinity));
}

Value cast_to(Builder& b, OnnxNode& n, ElementType to) {
  // These two are about float8.
  n.ignore("saturate");
  n.ignore("round_mode");
  const Value x = n.input(0);
  const bool rounded_on_purpose = x.node->origin.op.starts_with("ONNX Cast");
  return cast(b, to == ElementType::f32 && !rounded_on_purpose ? unrounded(b, x) : x, to);
}

Value where(Builder& b, OnnxNode& n) {
  return cast(b, select(b, n.input(0), unrounded(b, n.input(1)), unrounded(b, n.input(2))), n.input(1).element());
}

Value dropout_mask(Builder& b, OnnxNode& n) {
  return filled(b, n.opset() < 10 ? n.input(0).element() : ElementType::boolean, 1, shape_of(b, n.input(0)));
}

Values dropout(Builder& b, OnnxNode& n) {
  n.ignore("ratio");
  n.ignore("seed");
  const Value ratio = n.optional_input(1);
  if (n.has_input(2) && n.constant_integer(2, "the training mode") != 0 &&
      (!ratio || n.constant_reals(1, "the ratio") != std::vector{0.0F})) {
    throw unsupported("training mode is not supported").with_remedy("Export the model for inference.");
  }
  return n.has_output(1) ? Values{n.input(0), dropout_mask(b, n)} : Values{n.input(0)};
}

constexpr auto kRules = std::to_array<Rule>({
    {"Abs", apply<U::abs>},
    {"Acos", apply<U::acos>},
    {"Acosh", apply<U::acosh>},
    {"Add", apply<B::add>},
    {"And", apply<B::bit_and>},
    {"Asin", apply<U::asin>},
    {"Asinh", apply<U::asinh>},
    {"Atan", apply<U::atan>},
    {"Atanh", apply<U::atanh>},
    {"BitCast", [](Builder& b, OnnxNode& n) { return b.emit(BitCast{element_type(n.integer("to"))}, {n.input(0)}); }, Halves::kept},
    {"BitShift", [](Builder& b, OnnxNode& n) {
       return binary(b, n.choice<B>("direction", {{"LEFT", B::shift_left}, {"RIGHT", B::shift_right}}), n.input(0), n.input(1));
     }},
    {"BitwiseAnd", apply<B::bit_and>},
    {"BitwiseNot", apply<U::invert>},
    {"BitwiseOr", apply<B::bit_or>},
    {"BitwiseXor", apply<B::bit_xor>},
    {"Cast", [](Builder& b, OnnxNode& n) { return cast_to(b, n, element_type(n.integer("to"))); }, Halves::kept},
    {"CastLike", [](Builder& b, OnnxNode& n) { return cast_to(b, n, n.input(1).element()); }, Halves::kept},
    {"Ceil", apply<U::ceil>},
    {"Celu", celu},
    {"Clip", clip_values},
    {"Cos", apply<U::cos>},
    {"Cosh", apply<U::cosh>},
    {"Div", apply<B::div>},
    {"Dropout", dropout, Halves::kept},
    {"Elu", [](Builder& b, OnnxNode& n) { return activation(b, U::elu, n.input(0), n.real("alpha", 1), 1); }},
    {"Equal", apply<B::equal>},
    {"Erf", apply<U::erf>},
    {"Exp", apply<U::exp>},
    {"Expm1", [](Builder& b, OnnxNode& n) { return expm1(b, n.input(0)); }},
    {"Floor", apply<U::floor>},
    {"GeGLU", [](Builder& b, OnnxNode& n) { return mul(b, gelu(b, n), n.input(1)); }},
    {"Gelu", gelu},
    {"Greater", swapped<B::less>},
    {"GreaterOrEqual", swapped<B::less_equal>},
    {"HardSigmoid", [](Builder& b, OnnxNode& n) {
       return activation(b, U::hard_sigmoid, n.input(0), n.real("alpha", 0.2F), n.real("beta", 0.5F));
     }},
    {"HardSwish", apply<U::hard_swish>},
    {"IsInf", is_inf},
    {"IsNaN", apply<U::is_nan>},
    {"LeakyRelu", [](Builder& b, OnnxNode& n) { return activation(b, U::leaky_relu, n.input(0), n.real("alpha", 0.01F)); }},
    {"Less", apply<B::less>},
    {"LessOrEqual", apply<B::less_equal>},
    {"Log", apply<U::log>},
    {"Log1p", [](Builder& b, OnnxNode& n) { return log1p(b, n.input(0)); }},
    {"Max", combine_all<B::max>},
    {"Mean", [](Builder& b, OnnxNode& n) { return div(b, combine_all<B::add>(b, n), n.input_count()); }},
    {"Min", combine_all<B::min>},
    {"Mish", [](Builder& b, OnnxNode& n) { return mul(b, n.input(0), unary(b, U::tanh, apply<U::softplus>(b, n))); }},
    {"Mod", [](Builder& b, OnnxNode& n) { return n.flag("fmod") ? apply<B::remainder>(b, n) : apply<B::mod>(b, n); }},
    {"Mul", apply<B::mul>},
    {"Neg", apply<U::neg>},
    {"Not", apply<U::invert>},
    {"Or", apply<B::bit_or>},
    {"PRelu", [](Builder& b, OnnxNode& n) {
       if (n.opset() < 7) throw unsupported("its broadcasting before opset 7 is not supported");
       return apply<B::prelu>(b, n);
     }},
    {"Pow", power},
    {"Reciprocal", apply<U::reciprocal>},
    {"Relu", apply<U::relu>},
    {"Round", apply<U::round>},
    {"Selu", [](Builder& b, OnnxNode& n) {
       return activation(b, U::elu, n.input(0), n.real("alpha", 1.67326319F), n.real("gamma", 1.05070102F));
     }},
    {"Shrink", shrink},
    {"Sigmoid", apply<U::sigmoid>},
    {"Sign", apply<U::sign>},
    {"Sin", apply<U::sin>},
    {"Sinh", apply<U::sinh>},
    {"Softplus", apply<U::softplus>},
    {"Softsign", [](Builder& b, OnnxNode& n) { return div(b, n.input(0), add(b, apply<U::abs>(b, n), 1)); }},
    {"Sqrt", apply<U::sqrt>},
    {"Sub", apply<B::sub>},
    {"Sum", combine_all<B::add>},
    {"SwiGLU", [](Builder& b, OnnxNode& n) { return mul(b, swish(b, n.input(0), n.real("alpha", 1)), n.input(1)); }},
    {"Swish", [](Builder& b, OnnxNode& n) { return swish(b, n.input(0), n.real("alpha", 1)); }},
    {"Tan", apply<U::tan>},
    {"Tanh", apply<U::tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where, Halves::kept},
    {"Xor", apply<B::bit_xor>},
});

}  // namespace

Rules elementwise_rules() { return kRules; }

}  // namespace inferry::onnx
