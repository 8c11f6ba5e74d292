#include <numbers>

#include "formats/common_rules.h"
#include "formats/tensorflow/ops_common.h"
#include "ops/bit_cast.h"
#include "ops/search_sorted.h"
#include "ops/special.h"
#include "ops/strings.h"

namespace inferry::tensorflow {
namespace {

template <SpecialKind kKind>
Value special(Builder& b, TfNode& n) {
  return b.emit(Special{kKind}, {n.input(0)});
}

template <UnaryKind kKind>
Value rounded(Builder& b, TfNode& n) {
  return is_integer(n.input(0).element()) ? n.input(0) : unary(b, kKind, n.input(0));
}

// Sizes are followed through a product, but not through a Unary.
Value negate(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return x.type().symbols ? mul(b, x, -1) : unary(b, UnaryKind::neg, x);
}

Value square(Builder& b, Value x) { return mul(b, x, x); }

Value add_or_join(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return x.element() == ElementType::string ? b.emit(StringJoin{}, {x, n.input(1)}) : add(b, x, n.input(1));
}

Value add_n(Builder& b, TfNode& n) {
  n.ignore("shape");
  Value sum = n.input(0);
  for (const Value term : n.inputs(1, n.input_count() - 1)) sum = add(b, sum, term);
  return sum;
}

Value floor_divide(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const Value y = n.input(1);
  if (is_float(x.element())) return unary(b, UnaryKind::floor, div(b, x, y));
  if (x.type().symbols) return div(b, sub(b, x, binary(b, BinaryKind::mod, x, y)), y);
  // The two remainders differ just where rounding towards zero went up.
  const Value exact = equal(b, binary(b, BinaryKind::mod, x, y), binary(b, BinaryKind::remainder, x, y));
  return sub(b, div(b, x, y), cast(b, inverted(b, exact), x.element()));
}

Value truncate_divide(Builder& b, TfNode& n) {
  const Value ratio = div(b, n.input(0), n.input(1));
  if (is_integer(ratio.element())) return ratio;
  return select(b, is_negative(b, ratio), unary(b, UnaryKind::ceil, ratio), unary(b, UnaryKind::floor, ratio));
}

// Without `incompatible_shape_error`, shapes that cannot be broadcast are simply unequal.
Value are_equal(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const Value y = n.input(1);
  if (!n.flag("incompatible_shape_error", true)) {
    for (int back = 1; back <= std::min(x.rank(), y.rank()); ++back) {
      const Dim& left = x.dim(x.rank() - back);
      const Dim& right = y.dim(y.rank() - back);
      if (differs(left, right) && left != 1 && right != 1) return zero(b, ElementType::boolean);
    }
  }
  return equal(b, x, y);
}

// A count is clamped to the width of the type.
template <BinaryKind kKind>
Value shift(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return binary(b, kKind, x, clip(b, n.input(1), 0, 8 * static_cast<double>(size_of(x.element())) - 1));
}

// GELU is written with erfc(-x / sqrt(2)). There the form with erf is exact enough, and it has fast kernels.
Value complementary_erf(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  if (const auto* product = x.made_by<Binary>(); product != nullptr && product->kind == BinaryKind::mul) {
    const auto* inner = x.operand(0).made_by<Unary>();
    const Tensor* factor = x.operand(1).constant();
    if (inner != nullptr && inner->kind == UnaryKind::neg && factor != nullptr && factor->rank() == 0 &&
        factor->type() == ElementType::f32 && *factor->data<float>() == std::numbers::sqrt2_v<float> / 2) {
      return add(b, unary(b, UnaryKind::erf, mul(b, x.operand(0).operand(0), x.operand(1))), 1);
    }
  }
  return special<SpecialKind::erfc>(b, n);
}

Value normal_quantile(Builder& b, TfNode& n) {
  const Value centred = sub(b, mul(b, cast(b, n.input(0), ElementType::f64), 2), 1);
  return cast(b, mul(b, b.emit(Special{SpecialKind::inverse_erf}, {centred}), std::numbers::sqrt2),
              n.input(0).element());
}

Value approximately_equal(Builder& b, TfNode& n) {
  return binary(b, BinaryKind::less, unary(b, UnaryKind::abs, sub(b, n.input(0), n.input(1))),
                n.real("tolerance", 1e-5F));
}

Value convert(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const ElementType to = n.type("DstT");
  if (n.flag("Truncate") && is_float(x.element()) && is_float(to) && size_of(to) < size_of(x.element())) {
    throw unsupported("a cast that truncates floats is not supported");
  }
  return cast(b, x, to);
}

Value bucketize(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const ElementType common = x.element() == ElementType::f64 ? ElementType::f64 : ElementType::f32;
  const Value bounds = cast(b, b.constant(Tensor::vector(n.reals("boundaries"))), common);
  const Value buckets = b.emit(SearchSorted{.or_equal = true}, {bounds, flattened(b, cast(b, x, common))});
  return cast(b, reshape(b, buckets, shape_of(b, x)), ElementType::i32);
}

template <bool kOrEqual>
Value search_sorted(Builder& b, TfNode& n) {
  return cast(b, b.emit(SearchSorted{kOrEqual}, {n.input(0), n.input(1)}), n.type("out_type", ElementType::i32));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Abs", map_one<UnaryKind::abs>},
    {"AccumulateNV2", add_n},
    {"Acos", map_one<UnaryKind::acos>},
    {"Acosh", map_one<UnaryKind::acosh>},
    {"Add", add_or_join},
    {"AddN", add_n},
    {"AddV2", map_two<BinaryKind::add>},
    {"ApproximateEqual", approximately_equal},
    {"Asin", map_one<UnaryKind::asin>},
    {"Asinh", map_one<UnaryKind::asinh>},
    {"Atan", map_one<UnaryKind::atan>},
    {"Atan2", [](Builder& b, TfNode& n) { return b.emit(Atan2{}, {n.input(0), n.input(1)}); }},
    {"Atanh", map_one<UnaryKind::atanh>},
    {"Bitcast", [](Builder& b, TfNode& n) { return b.emit(BitCast{n.type("type")}, {n.input(0)}); }, Halves::kept},
    {"BitwiseAnd", map_two<BinaryKind::bit_and>},
    {"BitwiseOr", map_two<BinaryKind::bit_or>},
    {"BitwiseXor", map_two<BinaryKind::bit_xor>},
    {"Bucketize", bucketize},
    {"Cast", convert, Halves::kept},
    {"Ceil", rounded<UnaryKind::ceil>},
    {"ClipByValue", [](Builder& b, TfNode& n) { return maximum(b, minimum(b, n.input(0), n.input(2)), n.input(1)); }},
    {"Cos", map_one<UnaryKind::cos>},
    {"Cosh", map_one<UnaryKind::cosh>},
    {"Digamma", special<SpecialKind::digamma>},
    {"Div", map_two<BinaryKind::div>},
    {"DivNoNan", [](Builder& b, TfNode& n) { return zero_with(b, n.input(1), div(b, n.input(0), n.input(1))); }},
    {"Equal", are_equal},
    {"Erf", map_one<UnaryKind::erf>},
    {"Erfc", complementary_erf},
    {"Erfinv", special<SpecialKind::inverse_erf>},
    {"Exp", map_one<UnaryKind::exp>},
    {"Expm1", [](Builder& b, TfNode& n) { return expm1(b, n.input(0)); }},
    {"Floor", rounded<UnaryKind::floor>},
    {"FloorDiv", floor_divide},
    {"FloorMod", map_two<BinaryKind::mod>},
    {"Greater", map_swapped<BinaryKind::less>},
    {"GreaterEqual", map_swapped<BinaryKind::less_equal>},
    {"Inv", map_one<UnaryKind::reciprocal>},
    {"Invert", map_one<UnaryKind::invert>},
    {"IsFinite", [](Builder& b, TfNode& n) { return is_finite(b, n.input(0)); }},
    {"IsInf",
     [](Builder& b, TfNode& n) { return binary(b, BinaryKind::equal, map_one<UnaryKind::abs>(b, n), INFINITY); }},
    {"IsNan", map_one<UnaryKind::is_nan>},
    {"LeftShift", shift<BinaryKind::shift_left>},
    {"Less", map_two<BinaryKind::less>},
    {"LessEqual", map_two<BinaryKind::less_equal>},
    {"Lgamma", special<SpecialKind::log_gamma>},
    {"Log", map_one<UnaryKind::log>},
    {"Log1p", [](Builder& b, TfNode& n) { return log1p(b, n.input(0)); }},
    {"LogicalAnd", map_two<BinaryKind::bit_and>},
    {"LogicalNot", map_one<UnaryKind::invert>},
    {"LogicalOr", map_two<BinaryKind::bit_or>},
    {"LowerBound", search_sorted<false>},
    {"Maximum", map_two<BinaryKind::max>},
    {"Minimum", map_two<BinaryKind::min>},
    {"Mod", map_two<BinaryKind::remainder>},
    {"Mul", map_two<BinaryKind::mul>},
    {"MulNoNan", [](Builder& b, TfNode& n) { return zero_with(b, n.input(1), mul(b, n.input(0), n.input(1))); }},
    {"Ndtri", normal_quantile},
    {"Neg", negate},
    {"NotEqual", [](Builder& b, TfNode& n) { return inverted(b, are_equal(b, n)); }},
    {"Pow", map_two<BinaryKind::pow>},
    {"RealDiv", map_two<BinaryKind::div>},
    {"Reciprocal", map_one<UnaryKind::reciprocal>},
    {"RightShift", shift<BinaryKind::shift_right>},
    {"Rint", rounded<UnaryKind::round>},
    {"Round", rounded<UnaryKind::round>},
    {"Rsqrt", [](Builder& b, TfNode& n) { return unary(b, UnaryKind::reciprocal, map_one<UnaryKind::sqrt>(b, n)); }},
    {"Sigmoid", map_one<UnaryKind::sigmoid>},
    {"Sign", map_one<UnaryKind::sign>},
    {"Sin", map_one<UnaryKind::sin>},
    {"Sinh", map_one<UnaryKind::sinh>},
    {"Sqrt", map_one<UnaryKind::sqrt>},
    {"Square", [](Builder& b, TfNode& n) { return square(b, n.input(0)); }},
    {"SquaredDifference", [](Builder& b, TfNode& n) { return square(b, sub(b, n.input(0), n.input(1))); }},
    {"Sub", map_two<BinaryKind::sub>},
    {"Tan", map_one<UnaryKind::tan>},
    {"Tanh", map_one<UnaryKind::tanh>},
    {"TruncateDiv", truncate_divide},
    {"TruncateMod", map_two<BinaryKind::remainder>},
    {"UpperBound", search_sorted<true>},
    {"Xdivy", [](Builder& b, TfNode& n) { return zero_with(b, n.input(0), div(b, n.input(0), n.input(1))); }},
    {"Xlog1py",
     [](Builder& b, TfNode& n) { return zero_with(b, n.input(0), mul(b, n.input(0), log1p(b, n.input(1)))); }},
    {"Xlogy",
     [](Builder& b,
        TfNode& n) { return zero_with(b, n.input(0), mul(b, n.input(0), unary(b, UnaryKind::log, n.input(1)))); }},
});

}  // namespace

Rules math_rules() { return kRules; }

}  // namespace inferry::tensorflow
