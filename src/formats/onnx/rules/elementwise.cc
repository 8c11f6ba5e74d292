#include <limits>

#include "formats/common_rules.h"
#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/bit_cast.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

using U = UnaryKind;
using B = BinaryKind;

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
    {"Abs", map_one<U::abs>},
    {"Acos", map_one<U::acos>},
    {"Acosh", map_one<U::acosh>},
    {"Add", map_two<B::add>},
    {"And", map_two<B::bit_and>},
    {"Asin", map_one<U::asin>},
    {"Asinh", map_one<U::asinh>},
    {"Atan", map_one<U::atan>},
    {"Atanh", map_one<U::atanh>},
    {"BitCast", [](Builder& b, OnnxNode& n) { return b.emit(BitCast{element_type(n.integer("to"))}, {n.input(0)}); }, Halves::kept},
    {"BitShift", [](Builder& b, OnnxNode& n) {
       return binary(b, n.choice<B>("direction", {{"LEFT", B::shift_left}, {"RIGHT", B::shift_right}}), n.input(0), n.input(1));
     }},
    {"BitwiseAnd", map_two<B::bit_and>},
    {"BitwiseNot", map_one<U::invert>},
    {"BitwiseOr", map_two<B::bit_or>},
    {"BitwiseXor", map_two<B::bit_xor>},
    {"Cast", [](Builder& b, OnnxNode& n) { return cast_to(b, n, element_type(n.integer("to"))); }, Halves::kept},
    {"CastLike", [](Builder& b, OnnxNode& n) { return cast_to(b, n, n.input(1).element()); }, Halves::kept},
    {"Ceil", map_one<U::ceil>},
    {"Celu", celu},
    {"Clip", clip_values},
    {"Cos", map_one<U::cos>},
    {"Cosh", map_one<U::cosh>},
    {"Div", map_two<B::div>},
    {"Dropout", dropout, Halves::kept},
    {"Elu", [](Builder& b, OnnxNode& n) { return activation(b, U::elu, n.input(0), n.real("alpha", 1), 1); }},
    {"Equal", map_two<B::equal>},
    {"Erf", map_one<U::erf>},
    {"Exp", map_one<U::exp>},
    {"Expm1", [](Builder& b, OnnxNode& n) { return expm1(b, n.input(0)); }},
    {"Floor", map_one<U::floor>},
    {"GeGLU", [](Builder& b, OnnxNode& n) { return mul(b, gelu(b, n), n.input(1)); }},
    {"Gelu", gelu},
    {"Greater", map_swapped<B::less>},
    {"GreaterOrEqual", map_swapped<B::less_equal>},
    {"HardSigmoid", [](Builder& b, OnnxNode& n) {
       return activation(b, U::hard_sigmoid, n.input(0), n.real("alpha", 0.2F), n.real("beta", 0.5F));
     }},
    {"HardSwish", map_one<U::hard_swish>},
    {"IsInf", is_inf},
    {"IsNaN", map_one<U::is_nan>},
    {"LeakyRelu", [](Builder& b, OnnxNode& n) { return activation(b, U::leaky_relu, n.input(0), n.real("alpha", 0.01F)); }},
    {"Less", map_two<B::less>},
    {"LessOrEqual", map_two<B::less_equal>},
    {"Log", map_one<U::log>},
    {"Log1p", [](Builder& b, OnnxNode& n) { return log1p(b, n.input(0)); }},
    {"Max", combine_all<B::max>},
    {"Mean", [](Builder& b, OnnxNode& n) { return div(b, combine_all<B::add>(b, n), n.input_count()); }},
    {"Min", combine_all<B::min>},
    {"Mish", [](Builder& b, OnnxNode& n) { return mul(b, n.input(0), unary(b, U::tanh, map_one<U::softplus>(b, n))); }},
    {"Mod", [](Builder& b, OnnxNode& n) { return n.flag("fmod") ? map_two<B::remainder>(b, n) : map_two<B::mod>(b, n); }},
    {"Mul", map_two<B::mul>},
    {"Neg", map_one<U::neg>},
    {"Not", map_one<U::invert>},
    {"Or", map_two<B::bit_or>},
    {"PRelu", [](Builder& b, OnnxNode& n) {
       if (n.opset() < 7) throw unsupported("its broadcasting before opset 7 is not supported");
       return map_two<B::prelu>(b, n);
     }},
    {"Pow", power},
    {"Reciprocal", map_one<U::reciprocal>},
    {"Relu", map_one<U::relu>},
    {"Round", map_one<U::round>},
    {"Selu", [](Builder& b, OnnxNode& n) {
       return activation(b, U::elu, n.input(0), n.real("alpha", 1.67326319F), n.real("gamma", 1.05070102F));
     }},
    {"Shrink", shrink},
    {"Sigmoid", map_one<U::sigmoid>},
    {"Sign", map_one<U::sign>},
    {"Sin", map_one<U::sin>},
    {"Sinh", map_one<U::sinh>},
    {"Softplus", map_one<U::softplus>},
    {"Softsign", [](Builder& b, OnnxNode& n) { return div(b, n.input(0), add(b, map_one<U::abs>(b, n), 1)); }},
    {"Sqrt", map_one<U::sqrt>},
    {"Sub", map_two<B::sub>},
    {"Sum", combine_all<B::add>},
    {"SwiGLU", [](Builder& b, OnnxNode& n) { return mul(b, swish(b, n.input(0), n.real("alpha", 1)), n.input(1)); }},
    {"Swish", [](Builder& b, OnnxNode& n) { return swish(b, n.input(0), n.real("alpha", 1)); }},
    {"Tan", map_one<U::tan>},
    {"Tanh", map_one<U::tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where, Halves::kept},
    {"Xor", map_two<B::bit_xor>},
});

}  // namespace

Rules elementwise_rules() { return kRules; }

}  // namespace inferry::onnx
