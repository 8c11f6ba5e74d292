#include <algorithm>
#include <cmath>

#include "formats/common_rules.h"
#include "formats/openvino/rules.h"
#include "formats/promotion.h"
#include "ops/special.h"

namespace inferry::openvino {
namespace {

using U = UnaryKind;
using B = BinaryKind;
using enum ElementType;

// Shapes that need no broadcasting give the same result with it.
void read_broadcast(IrNode& n) {
  n.choice<bool>("auto_broadcast", {{"numpy", true}, {"none", true}, {"explicit", true}});
}

// The number in a float32 constant of one element that adds no axes to x.
std::optional<float> single_number(Value value, Value x) {
  const Tensor* content = value.constant();
  const bool is_single = content != nullptr && content->type() == f32 && content->size() == 1;
  return is_single && value.rank() <= x.rank() ? std::optional(*content->data<float>()) : std::nullopt;
}

template <UnaryKind kKind>
Value rounded(Builder& b, IrNode& n) {
  return is_float(n.input(0).element()) ? map_one<kKind>(b, n) : n.input(0);
}

template <BinaryKind kKind>
Value apply(Builder& b, IrNode& n) {
  read_broadcast(n);
  return binary(b, kKind, n.input(0), n.input(1));
}

template <BinaryKind kKind>
Value swapped(Builder& b, IrNode& n) {
  read_broadcast(n);
  return binary(b, kKind, n.input(1), n.input(0));
}

// Rewrites and kernels look for a constant on the right.
template <BinaryKind kKind>
Value commutative(Builder& b, IrNode& n) {
  return n.input(0).constant() != nullptr ? swapped<kKind>(b, n) : apply<kKind>(b, n);
}

Value divide(Builder& b, IrNode& n) {
  const Value quotient = apply<B::div>(b, n);
  const Value x = n.input(0);
  const Value y = n.input(1);
  const auto is_size = [](Value value) {
    const std::optional<Dims> values = value.type().integers();
    return values && std::ranges::all_of(*values, &Dim::is_never_negative);
  };
  const bool rounds_down = n.flag("m_pythondiv", true);
  if (!rounds_down || is_float(x.element()) || (is_size(x) && is_size(y))) return quotient;
  return div(b, sub(b, x, binary(b, B::mod, x, y)), y);
}

// Model Optimizer writes divisions and roots as powers.
Value power(Builder& b, IrNode& n) {
  read_broadcast(n);
  const Value x = n.input(0);
  const std::optional<float> exponent = single_number(n.input(1), x);
  if (exponent == 1.0F) return x;
  if (exponent == -1.0F) return unary(b, U::reciprocal, x);
  if (exponent == 0.5F) return unary(b, U::sqrt, x);
  if (exponent == -0.5F) return unary(b, U::reciprocal, unary(b, U::sqrt, x));
  return apply<B::pow>(b, n);
}

Value squared_difference(Builder& b, IrNode& n) {
  const Value difference = apply<B::sub>(b, n);
  return mul(b, difference, difference);
}

Value clamp(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const double low = n.precise_real("min");
  const double high = n.precise_real("max");
  if (is_float(x.element())) return clip(b, x, low, high);
  // A bound beyond a narrow type's range would wrap around.
  const auto bound = [&](double value) { return scalar(b, i64, value); };
  return cast(b, clip(b, cast(b, x, i64), bound(std::ceil(low)), bound(std::floor(high))), x.element());
}

// A vector as long as the channels has one slope for each. Anything else is broadcast as usual.
Value prelu(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  Value slope = n.input(1);
  if (const std::optional<float> only = single_number(slope, x)) return activation(b, U::leaky_relu, x, *only);
  if (slope.rank() == 1 && x.rank() > 2) {
    const bool may_be_last = !differs(slope.dim(0), x.dims().back());
    const Value matches = binary(b, B::equal, size_of(b, slope, 0), size_of(b, x, 1));
    if (!may_be_last || *b.require_constant(matches, "the number of channels").data<bool>()) {
      slope = with_trailing_rank(b, slope, x.rank() - 1);
    }
  }
  return binary(b, B::prelu, x, slope);
}

float constant_real(IrNode& n, int index, std::string_view what) {
  const std::vector<float> values = n.constant_reals(index, what);
  if (values.size() != 1) throw invalid("{} must be one number, not {}", what, values.size());
  return values.front();
}

template <UnaryKind kKind>
Value with_two_parameters(Builder& b, IrNode& n) {
  return activation(b, kKind, n.input(0), constant_real(n, 1, "alpha"), constant_real(n, 2, "beta"));
}

Value round(Builder& b, IrNode& n) {
  const bool to_even = n.choice<bool>("mode", {{"half_to_even", true}, {"half_away_from_zero", false}});
  const Value x = n.input(0);
  if (to_even || !is_float(x.element())) return rounded<U::round>(b, n);
  const Value is_tie = binary(b, B::equal, sub(b, x, unary(b, U::floor, x)), 0.5);
  return select(b, is_tie, add(b, x, mul(b, unary(b, U::sign, x), 0.5)), unary(b, U::round, x));
}

Value is_inf(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const bool positive = n.flag("detect_positive", true);
  const bool negative = n.flag("detect_negative", true);
  if (positive && negative) return binary(b, B::equal, unary(b, U::abs, x), INFINITY);
  return positive || negative ? binary(b, B::equal, x, positive ? INFINITY : -INFINITY)
                              : filled(b, boolean, 0, shape_of(b, x));
}

Value select_by(Builder& b, IrNode& n) {
  read_broadcast(n);
  return select(b, cast(b, n.input(0), boolean), n.input(1), n.input(2));
}

Values promote_types(Builder& b, IrNode& n) {
  n.ignore("promote_unsafe");  // It only decides which pairs OpenVINO refuses.
  const Value x = n.input(0);
  const Value y = n.input(1);
  ElementType type = promoted(x.element(), y.element(), n.type("u64_integer_promotion_target", f32));
  const bool same_kind =
      is_float(x.element()) == is_float(y.element()) && is_integer(x.element()) == is_integer(y.element());
  if (n.flag("pytorch_scalar_promotion") && same_kind && (x.rank() == 0) != (y.rank() == 0)) {
    type = x.rank() == 0 ? y.element() : x.element();
  }
  return {cast(b, x, type), cast(b, y, type)};
}

// Rounds to `levels` even steps between the input limits, and maps those to the output limits.
Value fake_quantize(Builder& b, IrNode& n) {
  read_broadcast(n);
  const ElementType type = n.input(0).element();
  const auto real = [&](int index) { return cast(b, n.input(index), type == f64 ? f64 : f32); };
  const Value x = real(0);
  const Value low = real(1);
  const Value high = real(2);
  const Value out_low = real(3);
  const Value out_high = real(4);
  const double steps = static_cast<double>(n.integer("levels")) - 1;
  if (steps < 1) throw invalid("it needs at least 2 levels");
  const Value range = sub(b, high, low);
  const Value out_range = sub(b, out_high, out_low);

  // Which way a tie falls hangs on the order of operations. OpenVINO has one for activations, and one for weights.
  const Tensor* rising = less(b, low, high).constant();
  if (x.constant() == nullptr && rising != nullptr && std::ranges::all_of(rising->values<bool>(), std::identity())) {
    const Value scaled = mul(b, clip(b, x, low, high), div(b, scalar(b, x.element(), steps), range));
    const Value level = unary(b, U::round, add(b, scaled, div(b, mul(b, low, -steps), range)));
    return cast(b, add(b, mul(b, level, div(b, out_range, steps)), out_low), type);
  }
  const Value level = unary(b, U::round, mul(b, div(b, sub(b, x, low), range), steps));
  const Value between = add(b, mul(b, div(b, level, steps), out_range), out_low);
  const Value not_below = select(b, less(b, binary(b, B::max, low, high), x), out_high, between);
  return cast(b, select(b, binary(b, B::less_equal, x, binary(b, B::min, low, high)), out_low, not_below), type);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Abs", map_one<U::abs>},
    {"Acos", map_one<U::acos>},
    {"Acosh", map_one<U::acosh>},
    {"Add", commutative<B::add>},
    {"Asin", map_one<U::asin>},
    {"Asinh", map_one<U::asinh>},
    {"Atan", map_one<U::atan>},
    {"Atanh", map_one<U::atanh>},
    {"BitwiseAnd", apply<B::bit_and>},
    {"BitwiseLeftShift", apply<B::shift_left>},
    {"BitwiseNot", map_one<U::invert>},
    {"BitwiseOr", apply<B::bit_or>},
    {"BitwiseRightShift", apply<B::shift_right>},
    {"BitwiseXor", apply<B::bit_xor>},
    {"Ceiling", rounded<U::ceil>},
    {"Clamp", clamp},
    {"Convert", [](Builder& b, IrNode& n) { return cast(b, n.input(0), n.type("destination_type")); }},
    {"ConvertLike", [](Builder& b, IrNode& n) { return cast(b, n.input(0), n.input(1).element()); }},
    {"ConvertPromoteTypes", promote_types},
    {"Cos", map_one<U::cos>},
    {"Cosh", map_one<U::cosh>},
    {"Divide", divide},
    {"Elu", [](Builder& b, IrNode& n) { return activation(b, U::elu, n.input(0), n.real("alpha"), 1); }},
    {"Equal", apply<B::equal>},
    {"Erf", map_one<U::erf>},
    {"ErfInv", [](Builder& b, IrNode& n) { return b.emit(Special{SpecialKind::inverse_erf}, {n.input(0)}); }},
    {"Exp", map_one<U::exp>},
    {"FakeQuantize", fake_quantize},
    {"Floor", rounded<U::floor>},
    {"FloorMod", apply<B::mod>},
    {"Gelu",
     [](Builder& b, IrNode& n) {
       return unary(b, n.choice<U>("approximation_mode", {{"erf", U::gelu}, {"tanh", U::gelu_tanh}}), n.input(0));
     }},
    {"Greater", swapped<B::less>},
    {"GreaterEqual", swapped<B::less_equal>},
    {"HSigmoid", [](Builder& b, IrNode& n) { return activation(b, U::hard_sigmoid, n.input(0), 1.0F / 6, 0.5F); }},
    {"HSwish", map_one<U::hard_swish>},
    {"HardSigmoid", with_two_parameters<U::hard_sigmoid>},
    {"IsFinite", [](Builder& b, IrNode& n) { return is_finite(b, n.input(0)); }},
    {"IsInf", is_inf},
    {"IsNaN", map_one<U::is_nan>},
    {"Less", apply<B::less>},
    {"LessEqual", apply<B::less_equal>},
    {"Log", map_one<U::log>},
    {"LogicalAnd", apply<B::bit_and>},
    {"LogicalNot", map_one<U::invert>},
    {"LogicalOr", apply<B::bit_or>},
    {"LogicalXor", apply<B::bit_xor>},
    {"Maximum", commutative<B::max>},
    {"Minimum", commutative<B::min>},
    {"Mish", [](Builder& b, IrNode& n) { return mul(b, n.input(0), unary(b, U::tanh, map_one<U::softplus>(b, n))); }},
    {"Mod", apply<B::remainder>},
    {"Multiply", commutative<B::mul>},
    {"Negative", map_one<U::neg>},
    {"NotEqual", [](Builder& b, IrNode& n) { return unary(b, U::invert, apply<B::equal>(b, n)); }},
    {"PReLU", prelu},
    {"Power", power},
    {"ReLU", map_one<U::relu>},
    {"Round", round},
    {"Select", select_by},
    {"Selu", with_two_parameters<U::elu>},
    {"Sigmoid", map_one<U::sigmoid>},
    {"Sign", map_one<U::sign>},
    {"Sin", map_one<U::sin>},
    {"Sinh", map_one<U::sinh>},
    {"SoftPlus", map_one<U::softplus>},
    {"SoftSign", [](Builder& b, IrNode& n) { return div(b, n.input(0), add(b, map_one<U::abs>(b, n), 1)); }},
    {"Sqrt", map_one<U::sqrt>},
    {"SquaredDifference", squared_difference},
    {"Subtract", apply<B::sub>},
    {"Swish",
     [](Builder& b, IrNode& n) { return swish(b, n.input(0), n.has_input(1) ? constant_real(n, 1, "beta") : 1); }},
    {"Tan", map_one<U::tan>},
    {"Tanh", map_one<U::tanh>},
    {"Xor", apply<B::bit_xor>},
});

}  // namespace

Rules elementwise_rules() { return kRules; }

}  // namespace inferry::openvino
