#include "formats/onnx/rules.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

using enum ElementType;

// Products of 8-bit differences are below 2^16, so float32 sums this many of them exactly.
constexpr int64_t kExactTerms = 256;
constexpr int64_t kMaxExactSums = 64;

// Rounds x, which is in units of the scale, and stores it as the zero point's type.
Value to_codes(Builder& b, Value x, Value zero_point) {
  const ElementType type = zero_point.element();
  if (!is_integer(type) || size_of(type) > 2) throw unsupported("it cannot quantise to {}", to_string(type));
  const double count = size_of(type) == 1 ? 256 : 65536;
  const double lowest = type == i8 || type == i16 ? -count / 2 : 0;
  const Value shifted = add(b, unary(b, UnaryKind::round, x), cast(b, zero_point, x.element()));
  return cast(b, clip(b, shifted, lowest, lowest + count - 1), type);
}

// The zero point may be absent.
Value centred(Builder& b, Value codes, Value zero_point) {
  if (!is_integer(codes.element())) throw unsupported("it cannot dequantise {}", to_string(codes.element()));
  return zero_point ? sub(b, cast(b, codes, f32), cast(b, zero_point, f32)) : cast(b, codes, f32);
}

// A scale or zero point for the whole of x, for each slice along the node's axis, or for each block along it.
Value spread(Builder& b, OnnxNode& n, Value parameter, Value x) {
  const int64_t block = n.integer("block_size", 0);
  n.ignore("axis");
  if (!parameter) return parameter;
  if (block == 0 && product(parameter.dims()) == 1) return reshape(b, parameter, Integers{});
  const int axis = n.axis("axis", x.rank(), 1);
  if (parameter.rank() != (block > 0 ? x.rank() : 1)) {
    throw invalid("a scale of shape {} does not fit shape {}", to_string(parameter.dims()), to_string(x.dims()));
  }
  if (block > 0) return gather(b, parameter, div(b, positions(b, size_of(b, x, axis)), integer(b, block)), axis);
  return with_trailing_rank(b, parameter, x.rank() - axis);
}

// The type that an attribute names, unless it is absent or 0.
ElementType type_or(OnnxNode& n, const char* name, ElementType fallback) {
  const int64_t code = n.integer(name, 0);
  return code != 0 ? element_type(code) : fallback;
}

Value quantize(Builder& b, OnnxNode& n) {
  n.ignore("saturate");  // It is about float8.
  const Value x = cast(b, n.input(0), f32);
  const Value fallback = zero(b, type_or(n, "output_dtype", u8));
  const Value ratio = div(b, x, spread(b, n, cast(b, n.input(1), f32), x));
  const Value rounded = cast(b, cast(b, ratio, type_or(n, "precision", f32)), f32);
  return to_codes(b, rounded, n.has_input(2) ? spread(b, n, n.input(2), x) : fallback);
}

Value dequantize(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value y =
      mul(b, centred(b, x, spread(b, n, n.optional_input(2), x)), spread(b, n, cast(b, n.input(1), f32), x));
  return cast(b, y, type_or(n, "output_dtype", n.input(1).element()));
}

Values dynamic_quantize(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Integers axes = axes_from(0, x.rank());
  const Value low = binary(b, BinaryKind::min, squeeze(b, reduce(b, ReduceKind::min, x, axes), axes), 0);
  const Value high = binary(b, BinaryKind::max, squeeze(b, reduce(b, ReduceKind::max, x, axes), axes), 0);
  const Value scale =
      select(b, binary(b, BinaryKind::equal, low, high), scalar(b, f32, 1), div(b, sub(b, high, low), 255));
  const Value zero_point = to_codes(b, unary(b, UnaryKind::neg, div(b, low, scale)), zero(b, u8));
  return {to_codes(b, div(b, x, scale), zero_point), scale, zero_point};
}

// A left operand's vector has one number for each row.
Value per_row(Builder& b, Value parameter) {
  return parameter && parameter.rank() == 1 && parameter.dim(0) != 1 ? unsqueeze(b, parameter, {1}) : parameter;
}

// The exact int32 product of two matrices of small whole numbers, on the float32 kernels where they can give it.
Value exact_product(Builder& b, Value x, Value y) {
  const int64_t terms = x.rank() > 0 && y.rank() > 1 ? y.dim(y.rank() - 2).fixed().value_or(0) : 0;
  if (terms == 0 || terms > kExactTerms * kMaxExactSums) return matmul(b, cast(b, x, i32), cast(b, y, i32));
  x = require_size(b, x, x.rank() - 1, integer(b, terms));
  Value sum;
  for (int64_t first = 0; first < terms; first += kExactTerms) {
    const int64_t last = first + kExactTerms;
    const Value part = cast(b, matmul(b, slice(b, x, -1, first, last), slice(b, y, -2, first, last)), i32);
    sum = sum ? add(b, sum, part) : part;
  }
  return sum;
}

Value matmul_integer(Builder& b, OnnxNode& n) {
  const Value x = centred(b, n.input(0), per_row(b, n.optional_input(2)));
  return exact_product(b, x, centred(b, n.input(1), n.optional_input(3)));
}

Value qlinear_matmul(Builder& b, OnnxNode& n) {
  const Value x = centred(b, n.input(0), per_row(b, n.input(2)));
  const Value sums = cast(b, exact_product(b, x, centred(b, n.input(3), n.input(5))), f32);
  const Value scale = div(b, mul(b, per_row(b, n.input(1)), n.input(4)), per_row(b, n.input(6)));
  return to_codes(b, mul(b, sums, scale), per_row(b, n.input(7)));
}

Value centred_filters(Builder& b, Value weights, Value zero_point) {
  return centred(b, weights, zero_point ? with_trailing_rank(b, zero_point, weights.rank()) : zero_point);
}

// The sums must be exact, which float32 and Winograd's transforms are not.
Value conv_integer(Builder& b, OnnxNode& n) {
  const Value x = cast(b, centred(b, n.input(0), n.optional_input(2)), f64);
  const Value weights = cast(b, centred_filters(b, n.input(1), n.optional_input(3)), f64);
  return cast(b, convolve(b, n, x, weights, {}), i32);
}

Value qlinear_conv(Builder& b, OnnxNode& n) {
  const Value x = centred(b, n.input(0), n.input(2));
  const Value weights = centred_filters(b, n.input(3), n.input(5));
  const Value sums = convolve(b, n, x, weights, n.has_input(8) ? cast(b, n.input(8), f32) : Value{});
  const Value scale = div(b, mul(b, n.input(1), with_trailing_rank(b, n.input(4), x.rank() - 1)), n.input(6));
  return to_codes(b, mul(b, unary(b, UnaryKind::round, sums), scale), n.input(7));
}

constexpr auto kRules = std::to_array<Rule>({
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize, Halves::kept},
    {"DynamicQuantizeLinear", dynamic_quantize},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize},
});

}  // namespace

Rules quantization_rules() { return kRules; }

}  // namespace inferry::onnx
