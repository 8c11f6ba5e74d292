#include "formats/mxnet/rules.h"
#include "ops/special.h"

namespace inferry::mxnet {
namespace {

using Kind = BinaryKind;
using Function = Value (*)(Builder&, Value, Value);

template <Kind Which>
Value plain(Builder& b, Value x, Value y) {
  return binary(b, Which, x, y);
}

template <Function Original>
Value swapped(Builder& b, Value x, Value y) {
  return Original(b, y, x);
}

template <Kind Which>
Value logical(Builder& b, Value x, Value y) {
  return binary(b, Which, cast(b, x, ElementType::boolean), cast(b, y, ElementType::boolean));
}

Value not_equal(Builder& b, Value x, Value y) { return unary(b, UnaryKind::invert, binary(b, Kind::equal, x, y)); }
Value true_divide(Builder& b, Value x, Value y) { return div(b, as_real(b, x), as_real(b, y)); }
Value angle(Builder& b, Value x, Value y) { return b.emit(Atan2{}, {as_real(b, x), as_real(b, y)}); }

// In float64 the squares of float32 neither overflow nor vanish.
Value hypotenuse(Builder& b, Value x, Value y) {
  const Value wide_x = cast(b, x, ElementType::f64);
  const Value wide_y = cast(b, y, ElementType::f64);
  return cast(b, unary(b, UnaryKind::sqrt, add(b, mul(b, wide_x, wide_x), mul(b, wide_y, wide_y))), x.element());
}

// Anything modulo 0 is 0.
Value modulo(Builder& b, Value x, Value y) {
  const Value by_zero = binary(b, Kind::equal, y, 0);
  const Value rest = binary(b, Kind::mod, x, select(b, by_zero, scalar(b, y.element(), 1), y));
  return select(b, by_zero, zero(b, x.element()), rest);
}

constexpr Function kAdd = plain<Kind::add>;
constexpr Function kSub = plain<Kind::sub>;
constexpr Function kMul = plain<Kind::mul>;
constexpr Function kDiv = plain<Kind::div>;
constexpr Function kPow = plain<Kind::pow>;
constexpr Function kMin = plain<Kind::min>;
constexpr Function kMax = plain<Kind::max>;
constexpr Function kEqual = plain<Kind::equal>;
constexpr Function kLess = plain<Kind::less>;
constexpr Function kLessEqual = plain<Kind::less_equal>;
constexpr Function kGreater = swapped<kLess>;
constexpr Function kGreaterEqual = swapped<kLessEqual>;
constexpr Function kAnd = logical<Kind::bit_and>;
constexpr Function kOr = logical<Kind::bit_or>;
constexpr Function kXor = logical<Kind::bit_xor>;

// A float goes before an integer, and that before a boolean; then the wider goes first.
ElementType common_type(ElementType x, ElementType y) {
  const auto standing = [](ElementType type) { return std::tuple(is_float(type), is_integer(type), size_of(type)); };
  return standing(x) < standing(y) ? y : x;
}

// Only NumPy-style ops mix types, and give booleans.
Value combine(Builder& b, const MxNode& n, Function function, Value x, Value y) {
  if (!is_numpy(n)) return cast(b, function(b, x, y), x.element());
  const ElementType type = common_type(x.element(), y.element());
  return function(b, cast(b, x, type), cast(b, y, type));
}

Value combine_with_scalar(Builder& b, MxNode& n, Function function) {
  Value x = n.input(0);
  const bool is_whole = n.flag("is_int", true);
  if (!is_float(x.element()) && !is_whole) x = cast(b, x, ElementType::f64);
  if (x.element() == ElementType::boolean) x = cast(b, x, ElementType::i64);
  return combine(b, n, function, x, scalar(b, x.element(), n.number("scalar", 1)));
}

template <Function Combine>
Value pair(Builder& b, MxNode& n) {
  return combine(b, n, Combine, n.input(0), n.input(1));
}

template <Function Combine>
Value by_scalar(Builder& b, MxNode& n) {
  return combine_with_scalar(b, n, Combine);
}

// Unlike the other ops, this one makes integers float32 whatever the scalar is.
template <Function Divide>
Value true_divide_by_scalar(Builder& b, MxNode& n) {
  n.ignore({"is_int"});
  const Value x = as_real(b, n.input(0));
  return Divide(b, x, scalar(b, x.element(), n.number("scalar", 1)));
}

// The result has the tensor's own type, even if it was widened to meet the scalar.
template <Function Compare>
Value compare_to_scalar(Builder& b, MxNode& n) {
  const Value result = combine_with_scalar(b, n, Compare);
  return is_numpy(n) ? result : cast(b, result, n.input(0).element());
}

Value sum_of(Builder& b, MxNode& n) {
  Value sum = n.input(0);
  for (int index = 1; index < n.input_count(); ++index) sum = add(b, sum, n.input(index));
  return sum;
}

// A vector of conditions picks whole rows, unless the op is NumPy's.
Value choose(Builder& b, MxNode& n, Value if_true, Value if_false) {
  const Value condition = cast(b, n.input(0), ElementType::boolean);
  return select(b, is_numpy(n) ? condition : with_trailing_rank(b, condition, if_true.rank()), if_true, if_false);
}

Value scalar_like(Builder& b, MxNode& n) { return scalar(b, n.input(1).element(), n.number("scalar", 0)); }

constexpr auto kRules = std::to_array<Rule>({
    {"_div_scalar", by_scalar<kDiv>},
    {"_equal", pair<kEqual>},
    {"_equal_scalar", compare_to_scalar<kEqual>},
    {"_greater", pair<kGreater>},
    {"_greater_equal", pair<kGreaterEqual>},
    {"_greater_equal_scalar", compare_to_scalar<kGreaterEqual>},
    {"_greater_scalar", compare_to_scalar<kGreater>},
    {"_hypot", pair<hypotenuse>},
    {"_hypot_scalar", by_scalar<hypotenuse>},
    {"_lesser", pair<kLess>},
    {"_lesser_equal", pair<kLessEqual>},
    {"_lesser_equal_scalar", compare_to_scalar<kLessEqual>},
    {"_lesser_scalar", compare_to_scalar<kLess>},
    {"_logical_and", pair<kAnd>},
    {"_logical_and_scalar", compare_to_scalar<kAnd>},
    {"_logical_or", pair<kOr>},
    {"_logical_or_scalar", compare_to_scalar<kOr>},
    {"_logical_xor", pair<kXor>},
    {"_logical_xor_scalar", compare_to_scalar<kXor>},
    {"_maximum", pair<kMax>},
    {"_maximum_scalar", by_scalar<kMax>},
    {"_minimum", pair<kMin>},
    {"_minimum_scalar", by_scalar<kMin>},
    {"_minus_scalar", by_scalar<kSub>},
    {"_mod", pair<modulo>},
    {"_mod_scalar", by_scalar<modulo>},
    {"_mul_scalar", by_scalar<kMul>},
    {"_not_equal", pair<not_equal>},
    {"_not_equal_scalar", compare_to_scalar<not_equal>},
    {"_npi_add", pair<kAdd>},
    {"_npi_add_scalar", by_scalar<kAdd>},
    {"_npi_arctan2", pair<angle>},
    {"_npi_bitwise_and", pair<plain<Kind::bit_and>>},
    {"_npi_bitwise_or", pair<plain<Kind::bit_or>>},
    {"_npi_bitwise_xor", pair<plain<Kind::bit_xor>>},
    {"_npi_equal", pair<kEqual>},
    {"_npi_equal_scalar", compare_to_scalar<kEqual>},
    {"_npi_greater", pair<kGreater>},
    {"_npi_greater_equal", pair<kGreaterEqual>},
    {"_npi_greater_equal_scalar", compare_to_scalar<kGreaterEqual>},
    {"_npi_greater_scalar", compare_to_scalar<kGreater>},
    {"_npi_hypot", pair<hypotenuse>},
    {"_npi_less", pair<kLess>},
    {"_npi_less_equal", pair<kLessEqual>},
    {"_npi_less_equal_scalar", compare_to_scalar<kLessEqual>},
    {"_npi_less_scalar", compare_to_scalar<kLess>},
    {"_npi_mod", pair<modulo>},
    {"_npi_mod_scalar", by_scalar<modulo>},
    {"_npi_multiply", pair<kMul>},
    {"_npi_multiply_scalar", by_scalar<kMul>},
    {"_npi_not_equal", pair<not_equal>},
    {"_npi_not_equal_scalar", compare_to_scalar<not_equal>},
    {"_npi_power", pair<kPow>},
    {"_npi_power_scalar", by_scalar<kPow>},
    {"_npi_rmod_scalar", by_scalar<swapped<modulo>>},
    {"_npi_rpower_scalar", by_scalar<swapped<kPow>>},
    {"_npi_rsubtract_scalar", by_scalar<swapped<kSub>>},
    {"_npi_rtrue_divide_scalar", true_divide_by_scalar<swapped<kDiv>>},
    {"_npi_subtract", pair<kSub>},
    {"_npi_subtract_scalar", by_scalar<kSub>},
    {"_npi_true_divide", pair<true_divide>},
    {"_npi_true_divide_scalar", true_divide_by_scalar<kDiv>},
    {"_npi_where", [](Builder& b, MxNode& n) { return choose(b, n, n.input(1), n.input(2)); }},
    {"_npi_where_lscalar", [](Builder& b, MxNode& n) { return choose(b, n, scalar_like(b, n), n.input(1)); }},
    {"_npi_where_rscalar", [](Builder& b, MxNode& n) { return choose(b, n, n.input(1), scalar_like(b, n)); }},
    {"_plus_scalar", by_scalar<kAdd>},
    {"_power", pair<kPow>},
    {"_power_scalar", by_scalar<kPow>},
    {"_rdiv_scalar", by_scalar<swapped<kDiv>>},
    {"_rminus_scalar", by_scalar<swapped<kSub>>},
    {"_rmod_scalar", by_scalar<swapped<modulo>>},
    {"_rpower_scalar", by_scalar<swapped<kPow>>},
    {"add_n", sum_of},
    {"broadcast_add", pair<kAdd>},
    {"broadcast_div", pair<kDiv>},
    {"broadcast_equal", pair<kEqual>},
    {"broadcast_greater", pair<kGreater>},
    {"broadcast_greater_equal", pair<kGreaterEqual>},
    {"broadcast_hypot", pair<hypotenuse>},
    {"broadcast_lesser", pair<kLess>},
    {"broadcast_lesser_equal", pair<kLessEqual>},
    {"broadcast_logical_and", pair<kAnd>},
    {"broadcast_logical_or", pair<kOr>},
    {"broadcast_logical_xor", pair<kXor>},
    {"broadcast_maximum", pair<kMax>},
    {"broadcast_minimum", pair<kMin>},
    {"broadcast_mod", pair<modulo>},
    {"broadcast_mul", pair<kMul>},
    {"broadcast_not_equal", pair<not_equal>},
    {"broadcast_power", pair<kPow>},
    {"broadcast_sub", pair<kSub>},
    {"elemwise_add", pair<kAdd>},
    {"elemwise_div", pair<kDiv>},
    {"elemwise_mul", pair<kMul>},
    {"elemwise_sub", pair<kSub>},
    {"where", [](Builder& b, MxNode& n) { return choose(b, n, n.input(1), n.input(2)); }},
});

}  // namespace

Rules binary_rules() { return kRules; }

}  // namespace inferry::mxnet
