#include "formats/keras/layers/activation.h"
#include "formats/promotion.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"
#include "ops/einsum.h"
#include "ops/formulas.h"
#include "ops/search.h"

namespace inferry::keras {
namespace {

using U = UnaryKind;
using B = BinaryKind;

Value operand(LayerCall& n) { return n.tensor(n.require({"x", 0})); }

Value as_real(Builder& b, Value x) { return is_float(x.element()) ? x : cast(b, x, ElementType::f32); }

// Two arguments in one type: that of a tensor rather than of a plain number, but a float rather than an integer.
// Two tensors of integers get a type that holds both.
std::pair<Value, Value> operands(Builder& b, LayerCall& n, Key left = {"x x1", 0}, Key right = {"y x2 bias b", 1}) {
  const Json& first = n.require(left);
  const Json& second = n.require(right);
  const ElementType x = n.tensor(first).element();
  const ElementType y = n.tensor(second).element();
  ElementType type = x == ElementType::boolean || (!first.is_object() && second.is_object()) ? y : x;
  if (is_float(x) != is_float(y)) type = is_float(x) ? x : y;
  if (is_integer(x) && is_integer(y) && first.is_object() && second.is_object()) {
    type = promoted(x, y, ElementType::f32);
  }
  return {cast(b, n.tensor(first, type), type), cast(b, n.tensor(second, type), type)};
}

template <U kKind>
Value unary_op(Builder& b, LayerCall& n) {
  return unary(b, kKind, operand(n));
}

template <U kKind>
Value real_op(Builder& b, LayerCall& n) {
  return unary(b, kKind, as_real(b, operand(n)));
}

template <B kKind, bool kSwapped = false>
Value binary_op(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n);
  return kSwapped ? binary(b, kKind, y, x) : binary(b, kKind, x, y);
}

template <B kKind>
Value logical_op(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n);
  return binary(b, kKind, cast(b, x, ElementType::boolean), cast(b, y, ElementType::boolean));
}

Value square(Builder& b, Value x) { return mul(b, x, x); }

Value divide(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n);
  // TensorFlow divides the wider integers in float64.
  const bool is_wide = !n.version().at_least(3) && is_integer(x.element()) && inferry::size_of(x.element()) > 2;
  return is_wide ? div(b, cast(b, x, ElementType::f64), cast(b, y, ElementType::f64))
                 : div(b, as_real(b, x), as_real(b, y));
}

Value floor_divide(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n);
  return is_float(x.element()) ? unary(b, U::floor, div(b, x, y)) : div(b, sub(b, x, binary(b, B::mod, x, y)), y);
}

Value bias_add(Builder& b, LayerCall& n) {
  if (n.text("data_format", "NHWC") != "NHWC") n.refuse("data_format");
  return binary_op<B::add>(b, n);
}

Value clip_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  const auto bound = [&](Key key) {
    return n.has(key) ? cast(b, n.tensor(n.find(key), x.element()), x.element()) : Value{};
  };
  return clip(b, x, bound({"clip_value_min x_min", 1}), bound({"clip_value_max x_max", 2}));
}

Value where(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n, {"x x1", 1}, {"y x2", 2});
  return select(b, cast(b, n.tensor(n.require({"condition", 0})), ElementType::boolean), x, y);
}

Integers reduced_axes(LayerCall& n, Value x) {
  return n.has({"axis", 1}) ? n.integers({"axis", 1}) : axes_from(0, x.rank());
}

Value without_reduced(Builder& b, LayerCall& n, Value y) {
  return n.flag("keepdims keep_dims") ? y : squeeze(b, y, reduced_axes(n, y));
}

template <ReduceKind kKind>
Value reduction(Builder& b, LayerCall& n) {
  Value x = operand(n);
  if (kKind == ReduceKind::mean && n.version().at_least(3)) x = as_real(b, x);
  const bool accumulates = kKind == ReduceKind::sum || (kKind == ReduceKind::product && !n.has("dtype"));
  if (accumulates && n.version().at_least(3) && !is_float(x.element()) && size_of(x.element()) < 4) {
    const bool is_unsigned = x.element() == ElementType::u8 || x.element() == ElementType::u16;
    x = cast(b, x, is_unsigned ? ElementType::u32 : ElementType::i32);
  }
  return without_reduced(b, n, reduce(b, kKind, x, reduced_axes(n, x)));
}

template <ReduceKind kKind>
Value logical_reduction(Builder& b, LayerCall& n) {
  const Value x = cast(b, operand(n), ElementType::boolean);
  return without_reduced(b, n, reduce(b, kKind, x, reduced_axes(n, x)));
}

Value variance(Builder& b, LayerCall& n) {
  const Value x = as_real(b, operand(n));
  const Integers axes = reduced_axes(n, x);
  const Value centred = sub(b, x, reduce(b, ReduceKind::mean, x, axes));
  return without_reduced(b, n, reduce(b, ReduceKind::mean, square(b, centred), axes));
}

template <bool kLargest>
Value arg_extreme(Builder& b, LayerCall& n) {
  const bool is_keras3 = n.version().at_least(3);
  const Value x = operand(n);
  if (is_keras3 && !n.has("axis")) n.refuse("axis");
  const int axis = normalize_axis(n.integer({"axis", 1}, 0), x.rank());
  ElementType type = is_keras3 ? ElementType::i32 : ElementType::i64;
  if (n.has("output_type")) type = parse_type(n.find("output_type"));
  const Value y = cast(b, b.emit(ArgExtreme{axis, kLargest}, {x}), type);
  return n.flag("keepdims") ? y : squeeze(b, y, {axis});
}

Value cumulative_sum(Builder& b, LayerCall& n) {
  Value x = operand(n);
  if (n.version().at_least(3)) {
    if (!n.has("axis")) n.refuse("axis");
    if (n.has("dtype")) x = cast(b, x, widened(parse_type(n.find("dtype"))));
    if (x.element() == ElementType::boolean) x = cast(b, x, ElementType::i32);
  }
  return b.emit(Cumulate{CumulateKind::sum, normalize_axis(n.integer({"axis", 1}, 0), x.rank()), n.flag("exclusive"),
                         n.flag("reverse")},
                {x});
}

Value matmul_op(Builder& b, LayerCall& n) {
  const auto [x, y] = operands(b, n);
  const std::array transposes{n.flag("transpose_a"), n.flag("transpose_b")};
  const std::array adjoints{n.flag("adjoint_a adj_x"), n.flag("adjoint_b adj_y")};
  return matmul(b, transposes[0] || adjoints[0] ? move_axis(b, x, -1, -2) : x,
                transposes[1] || adjoints[1] ? move_axis(b, y, -1, -2) : y);
}

Value einsum_op(Builder& b, LayerCall& n) {
  Values inputs;
  for (const Json& argument : n.call().arguments) inputs.push_back(n.tensor(argument));
  return einsum(b, n.text("subscripts equation"), inputs);
}

Value normalize(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  if (n.integer("order", 2) != 2) n.refuse("order");
  const double least_length = n.real("epsilon", 1e-7);
  return unit_length(b, x, reduced_axes(n, x),
                     n.version().at_least(3) ? least_length * least_length : n.real("epsilon", 1e-12));
}

Value cast_op(Builder& b, LayerCall& n) {
  const Value x = operand(n);
  const ElementType to = n.has("dtype DstT") ? parse_type(n.find("dtype DstT")) : x.element();
  return cast(b, cast(b, x, to), widened(to));
}

constexpr auto kRules = std::to_array<Rule>({
    {"tf.math.abs tf.raw_ops.Abs keras.ops.Abs keras.ops.Absolute", unary_op<U::abs>},
    {"tf.math.negative tf.raw_ops.Neg keras.ops.Negative", unary_op<U::neg>},
    {"tf.math.sign tf.raw_ops.Sign keras.ops.Sign", unary_op<U::sign>},
    {"tf.math.floor tf.raw_ops.Floor keras.ops.Floor", real_op<U::floor>},
    {"tf.math.ceil tf.raw_ops.Ceil keras.ops.Ceil", real_op<U::ceil>},
    {"tf.math.round tf.raw_ops.Round keras.ops.Round",
     [](Builder& b, LayerCall& n) {
       if (n.integer("decimals", 0) != 0) n.refuse("decimals");
       return unary(b, U::round, operand(n));
     }},
    {"tf.math.sqrt tf.raw_ops.Sqrt keras.ops.Sqrt", real_op<U::sqrt>},
    {"tf.math.reciprocal tf.raw_ops.Reciprocal keras.ops.Reciprocal", real_op<U::reciprocal>},
    {"tf.math.rsqrt tf.raw_ops.Rsqrt keras.ops.Rsqrt",
     [](Builder& b, LayerCall& n) { return unary(b, U::reciprocal, real_op<U::sqrt>(b, n)); }},
    {"tf.math.square tf.raw_ops.Square keras.ops.Square",
     [](Builder& b, LayerCall& n) { return square(b, operand(n)); }},
    {"tf.math.exp tf.raw_ops.Exp keras.ops.Exp", real_op<U::exp>},
    {"tf.math.log tf.raw_ops.Log keras.ops.Log", real_op<U::log>},
    {"tf.math.log1p tf.raw_ops.Log1p keras.ops.Log1p",
     [](Builder& b, LayerCall& n) { return log1p(b, as_real(b, operand(n))); }},
    {"tf.math.erf tf.raw_ops.Erf keras.ops.Erf", real_op<U::erf>},
    {"tf.math.sin tf.raw_ops.Sin keras.ops.Sin", real_op<U::sin>},
    {"tf.math.cos tf.raw_ops.Cos keras.ops.Cos", real_op<U::cos>},
    {"tf.math.tanh tf.raw_ops.Tanh keras.ops.Tanh", real_op<U::tanh>},
    {"tf.math.logical_not tf.raw_ops.LogicalNot keras.ops.LogicalNot",
     [](Builder& b, LayerCall& n) { return unary(b, U::invert, cast(b, operand(n), ElementType::boolean)); }},
    {"tf.cast tf.convert_to_tensor tf.raw_ops.Cast keras.ops.Cast keras.ops.ConvertToTensor", cast_op},

    {"tf.__operators__.add tf.math.add tf.raw_ops.Add tf.raw_ops.AddV2 keras.ops.Add", binary_op<B::add>},
    {"tf.nn.bias_add tf.raw_ops.BiasAdd", bias_add},
    {"tf.math.subtract tf.raw_ops.Sub keras.ops.Subtract", binary_op<B::sub>},
    {"tf.math.multiply tf.raw_ops.Mul keras.ops.Multiply", binary_op<B::mul>},
    {"tf.math.divide tf.math.truediv tf.realdiv tf.raw_ops.RealDiv keras.ops.Divide keras.ops.TrueDivide", divide},
    {"tf.compat.v1.floor_div tf.math.floordiv tf.raw_ops.FloorDiv keras.ops.FloorDivide", floor_divide},
    {"tf.math.floormod tf.raw_ops.FloorMod keras.ops.Mod", binary_op<B::mod>},
    {"tf.math.pow tf.raw_ops.Pow keras.ops.Power", binary_op<B::pow>},
    {"tf.math.maximum tf.raw_ops.Maximum keras.ops.Maximum", binary_op<B::max>},
    {"tf.math.minimum tf.raw_ops.Minimum keras.ops.Minimum", binary_op<B::min>},
    {"tf.math.squared_difference tf.raw_ops.SquaredDifference",
     [](Builder& b, LayerCall& n) { return square(b, binary_op<B::sub>(b, n)); }},
    {"tf.math.less tf.raw_ops.Less keras.ops.Less", binary_op<B::less>},
    {"tf.math.less_equal tf.raw_ops.LessEqual keras.ops.LessEqual", binary_op<B::less_equal>},
    {"tf.math.greater tf.raw_ops.Greater keras.ops.Greater", binary_op<B::less, true>},
    {"tf.math.greater_equal tf.raw_ops.GreaterEqual keras.ops.GreaterEqual", binary_op<B::less_equal, true>},
    {"tf.__operators__.eq tf.math.equal tf.raw_ops.Equal keras.ops.Equal", binary_op<B::equal>},
    {"tf.__operators__.ne tf.math.not_equal tf.raw_ops.NotEqual keras.ops.NotEqual",
     [](Builder& b, LayerCall& n) { return unary(b, U::invert, binary_op<B::equal>(b, n)); }},
    {"tf.math.logical_and tf.raw_ops.LogicalAnd keras.ops.LogicalAnd", logical_op<B::bit_and>},
    {"tf.math.logical_or tf.raw_ops.LogicalOr keras.ops.LogicalOr", logical_op<B::bit_or>},
    {"tf.clip_by_value keras.ops.Clip", clip_op},
    {"tf.where tf.raw_ops.SelectV2 keras.ops.Where", where},

    {"tf.math.reduce_sum tf.raw_ops.Sum keras.ops.Sum", reduction<ReduceKind::sum>},
    {"tf.math.reduce_mean tf.raw_ops.Mean keras.ops.Mean", reduction<ReduceKind::mean>},
    {"tf.math.reduce_prod tf.raw_ops.Prod keras.ops.Prod", reduction<ReduceKind::product>},
    {"tf.math.reduce_max tf.raw_ops.Max keras.ops.Max keras.ops.Amax", reduction<ReduceKind::max>},
    {"tf.math.reduce_min tf.raw_ops.Min keras.ops.Min keras.ops.Amin", reduction<ReduceKind::min>},
    {"tf.math.reduce_all tf.raw_ops.All keras.ops.All", logical_reduction<ReduceKind::min>},
    {"tf.math.reduce_any tf.raw_ops.Any keras.ops.Any", logical_reduction<ReduceKind::max>},
    {"tf.math.reduce_variance keras.ops.Var", variance},
    {"tf.math.reduce_std keras.ops.Std", [](Builder& b, LayerCall& n) { return unary(b, U::sqrt, variance(b, n)); }},
    {"tf.math.argmax tf.raw_ops.ArgMax keras.ops.Argmax", arg_extreme<true>},
    {"tf.math.argmin tf.raw_ops.ArgMin keras.ops.Argmin", arg_extreme<false>},
    {"tf.math.cumsum tf.raw_ops.Cumsum keras.ops.Cumsum", cumulative_sum},
    {"tf.math.l2_normalize keras.ops.Normalize", normalize},
    {"tf.linalg.matmul tf.raw_ops.MatMul tf.raw_ops.BatchMatMul tf.raw_ops.BatchMatMulV2 keras.ops.Matmul", matmul_op},
    {"tf.raw_ops.Einsum keras.ops.Einsum", einsum_op},
});

}  // namespace

Rules math_op_rules() { return kRules; }

}  // namespace inferry::keras
