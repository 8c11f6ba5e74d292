#include <cmath>
#include <limits>
#include <numbers>

#include "formats/common_rules.h"
#include "formats/mxnet/rules.h"
#include "ops/special.h"

namespace inferry::mxnet {
namespace {

using enum UnaryKind;
using Function = Value (*)(Builder&, Value);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <UnaryKind Kind>
Value real(Builder& b, MxNode& n) {
  return unary(b, Kind, as_real(b, n.input(0)));
}

template <Function Formula>
Value formula(Builder& b, MxNode& n) {
  return Formula(b, as_real(b, n.input(0)));
}

// An integer is whole already.
template <Function Formula>
Value rounding(Builder& b, MxNode& n) {
  return is_float(n.input(0).element()) ? Formula(b, n.input(0)) : n.input(0);
}

template <SpecialKind Kind>
Value special(Builder& b, Value x) {
  return b.emit(Special{Kind}, {x});
}

Value same(Builder& /*b*/, MxNode& n) { return n.input(0); }
Value truncated(Builder& b, Value x) { return mul(b, unary(b, sign, x), unary(b, floor, unary(b, abs, x))); }

Value round_half_away(Builder& b, Value x) {
  const Value whole = truncated(b, x);
  return select(b, binary(b, BinaryKind::less, unary(b, abs, sub(b, x, whole)), 0.5), whole,
                add(b, whole, unary(b, sign, x)));
}

Value round_half_down(Builder& b, Value x) {
  const Value below = unary(b, floor, x);
  const Value above = unary(b, ceil, x);
  return select(b, less(b, sub(b, above, x), sub(b, x, below)), above, below);
}

Value cube_root(Builder& b, Value x) {
  return mul(b, unary(b, sign, x), binary(b, BinaryKind::pow, unary(b, abs, x), 1.0 / 3));
}

// The sign alternates between the poles below zero.
Value gamma_function(Builder& b, Value x) {
  const Value odd = binary(b, BinaryKind::mod, unary(b, floor, binary(b, BinaryKind::min, x, 0)), 2);
  return mul(b, unary(b, exp, special<SpecialKind::log_gamma>(b, x)), add(b, mul(b, odd, -2), 1));
}

Value softsign(Builder& b, Value x) { return div(b, x, add(b, unary(b, abs, x), 1)); }
Value inverse_root(Builder& b, Value x) { return unary(b, reciprocal, unary(b, sqrt, x)); }
Value inverse_cube_root(Builder& b, Value x) { return unary(b, reciprocal, cube_root(b, x)); }
Value log_2(Builder& b, Value x) { return div(b, unary(b, log, x), std::numbers::ln2); }
Value log_10(Builder& b, Value x) { return div(b, unary(b, log, x), std::numbers::ln10); }
Value degrees(Builder& b, Value x) { return mul(b, x, 180 / std::numbers::pi); }
Value radians(Builder& b, Value x) { return mul(b, x, std::numbers::pi / 180); }
Value is_infinite(Builder& b, Value x) { return binary(b, BinaryKind::equal, unary(b, abs, x), kInfinity); }
Value square(Builder& b, MxNode& n) { return mul(b, n.input(0), n.input(0)); }

Value logical_not(Builder& b, MxNode& n) {
  const Value result = unary(b, invert, cast(b, n.input(0), ElementType::boolean));
  return is_numpy(n) ? result : cast(b, result, n.input(0).element());
}

Value activate(Builder& b, MxNode& n) {
  if (n.text("act_type") == "softsign") return softsign(b, n.input(0));
  return unary(
      b,
      n.choice<UnaryKind>("act_type", {{"relu", relu}, {"sigmoid", sigmoid}, {"tanh", tanh}, {"softrelu", softplus}}),
      n.input(0));
}

Value leaky(Builder& b, MxNode& n) {
  constexpr float kSeluAlpha = 1.6732632F;
  constexpr float kSeluScale = 1.0507010F;
  const Value x = n.input(0);
  const float slope = n.real("slope", 0.25F);
  const float mean_slope = (n.real("lower_bound", 0.125F) + n.real("upper_bound", 0.334F)) / 2;
  if (n.text("act_type", "leaky") != "prelu") {
    return b.emit(n.choice<Unary>("act_type", {{"leaky", {leaky_relu, slope}},
                                               {"rrelu", {leaky_relu, mean_slope}},
                                               {"elu", {elu, slope, 1}},
                                               {"selu", {elu, kSeluAlpha, kSeluScale}},
                                               {"gelu", {gelu}}}),
                  {x});
  }
  // A vector has one slope for all the channels, or one for each. More axes line up with the input's first.
  const Value slopes = n.input_of_rank(1, 1, x.rank());
  if (slopes.rank() > 1 || x.rank() == 1)
    return binary(b, BinaryKind::prelu, x, with_trailing_rank(b, slopes, x.rank()));
  const Value checked = n.weight(1, {slopes.dim(0) == 1 ? Dim(1) : x.dim(1)});
  return binary(b, BinaryKind::prelu, x, with_trailing_rank(b, checked, x.rank() - 1));
}

// Ties go to the even digit.
Value around(Builder& b, MxNode& n) {
  const double scale = std::pow(10.0, n.number("decimals", 0));
  const Value x = n.input(0);
  return cast(b, div(b, unary(b, round, mul(b, as_real(b, x), scale)), scale), x.element());
}

Value smooth_l1(Builder& b, MxNode& n) {
  const double sigma = n.number("scalar");
  const double steepness = sigma * sigma;
  const Value size = unary(b, abs, n.input(0));
  return select(b, binary(b, BinaryKind::less_equal, size, 1 / steepness), mul(b, mul(b, size, size), steepness / 2),
                sub(b, size, 0.5 / steepness));
}

Value dropout(Builder& /*b*/, MxNode& n) {
  n.ignore({"p", "axes"});
  if (n.text("mode", "training") != "training" && n.real("p", 0.5F) > 0) n.refuse_value("mode");
  return n.input(0);
}

// Its attributes only shape the gradient.
Value loss_output(Builder& /*b*/, MxNode& n) {
  n.ignore({"grad_scale", "is_int", "margin", "momentum", "normalization", "penalty", "regularization_coefficient",
            "scalar", "sparseness_target", "use_linear", "valid_thresh"});
  return n.input(0);
}

// Mixed precision converts only floats.
Value amp_cast(Builder& b, MxNode& n) {
  const ElementType type = n.element_type("dtype");
  return is_float(n.input(0).element()) ? cast(b, n.input(0), type) : n.input(0);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Activation", activate},
    {"BlockGrad", same},
    {"Cast", [](Builder& b, MxNode& n) { return cast(b, n.input(0), n.element_type("dtype")); }, Halves::kept},
    {"Dropout", dropout},
    {"IdentityAttachKLSparseReg", loss_output},
    {"LeakyReLU", leaky},
    {"LinearRegressionOutput", loss_output},
    {"LogisticRegressionOutput", [](Builder& b, MxNode& n) { return unary(b, sigmoid, loss_output(b, n)); }},
    {"MAERegressionOutput", loss_output},
    {"MakeLoss", loss_output},
    {"SVMOutput", loss_output},
    {"_contrib_div_sqrt_dim",
     [](Builder& b, MxNode& n) {
       return div(b, n.input(0), unary(b, sqrt, cast(b, size_of(b, n.input(0), -1), n.input(0).element())));
     }},
    {"_contrib_gradientmultiplier", loss_output},
    {"_contrib_round_ste", rounding<round_half_away>},
    {"_contrib_sign_ste", map_one<sign>},
    {"_copy", same},
    {"_identity_with_attr_like_rhs", same},
    {"_np_copy", same},
    {"_npi_absolute", map_one<abs>},
    {"_npi_arccos", real<acos>},
    {"_npi_arccosh", real<acosh>},
    {"_npi_arcsin", real<asin>},
    {"_npi_arcsinh", real<asinh>},
    {"_npi_arctan", real<atan>},
    {"_npi_arctanh", real<atanh>},
    {"_npi_around", around},
    {"_npi_bitwise_not", map_one<invert>},
    {"_npi_cbrt", formula<cube_root>},
    {"_npi_ceil", map_one<ceil>},
    {"_npi_cos", real<cos>},
    {"_npi_cosh", real<cosh>},
    {"_npi_degrees", formula<degrees>},
    {"_npi_exp", real<exp>},
    {"_npi_expm1", formula<expm1>},
    {"_npi_fix", rounding<truncated>},
    {"_npi_floor", map_one<floor>},
    {"_npi_isfinite", formula<is_finite>},
    {"_npi_isinf", formula<is_infinite>},
    {"_npi_isnan", map_one<is_nan>},
    {"_npi_log", real<log>},
    {"_npi_log10", formula<log_10>},
    {"_npi_log1p", formula<log1p>},
    {"_npi_log2", formula<log_2>},
    {"_npi_logical_not", logical_not},
    {"_npi_negative", map_one<neg>},
    {"_npi_radians", formula<radians>},
    {"_npi_reciprocal", map_one<reciprocal>},
    {"_npi_rint", rounding<round_half_down>},
    {"_npi_sign", map_one<sign>},
    {"_npi_sin", real<sin>},
    {"_npi_sinh", real<sinh>},
    {"_npi_sqrt", real<sqrt>},
    {"_npi_square", square},
    {"_npi_tan", real<tan>},
    {"_npi_tanh", real<tanh>},
    {"_npi_trunc", rounding<truncated>},
    {"_npx_relu", map_one<relu>},
    {"_npx_sigmoid", real<sigmoid>},
    {"abs", map_one<abs>},
    {"amp_cast", amp_cast, Halves::kept},
    {"amp_multicast", [](Builder& /*b*/, MxNode& n) { return n.inputs(); }, Halves::kept},
    {"arccos", real<acos>},
    {"arccosh", real<acosh>},
    {"arcsin", real<asin>},
    {"arcsinh", real<asinh>},
    {"arctan", real<atan>},
    {"arctanh", real<atanh>},
    {"cast_storage", same},
    {"cbrt", formula<cube_root>},
    {"ceil", map_one<ceil>},
    {"clip", [](Builder& b, MxNode& n) { return clip(b, n.input(0), n.number("a_min"), n.number("a_max")); }},
    {"cos", real<cos>},
    {"cosh", real<cosh>},
    {"degrees", formula<degrees>},
    {"erf", real<erf>},
    {"erfinv", formula<special<SpecialKind::inverse_erf>>},
    {"exp", real<exp>},
    {"expm1", formula<expm1>},
    {"fix", rounding<truncated>},
    {"floor", map_one<floor>},
    {"gamma", formula<gamma_function>},
    {"gammaln", formula<special<SpecialKind::log_gamma>>},
    {"hard_sigmoid",
     [](Builder& b,
        MxNode& n) { return activation(b, hard_sigmoid, n.input(0), n.real("alpha", 0.2F), n.real("beta", 0.5F)); }},
    {"log", real<log>},
    {"log10", formula<log_10>},
    {"log1p", formula<log1p>},
    {"log2", formula<log_2>},
    {"logical_not", logical_not},
    {"make_loss", same},
    {"negative", map_one<neg>},
    {"radians", formula<radians>},
    {"rcbrt", formula<inverse_cube_root>},
    {"reciprocal", map_one<reciprocal>},
    {"relu", map_one<relu>},
    {"rint", rounding<round_half_down>},
    {"round", rounding<round_half_away>},
    {"rsqrt", formula<inverse_root>},
    {"sigmoid", real<sigmoid>},
    {"sign", map_one<sign>},
    {"sin", real<sin>},
    {"sinh", real<sinh>},
    {"smooth_l1", smooth_l1},
    {"softsign", formula<softsign>},
    {"sqrt", real<sqrt>},
    {"square", square},
    {"tan", real<tan>},
    {"tanh", real<tanh>},
    {"trunc", rounding<truncated>},
});

}  // namespace

Rules unary_rules() { return kRules; }

}  // namespace inferry::mxnet
