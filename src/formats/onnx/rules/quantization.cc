#include "formats/onnx/rules.h"
#include "formats/onnx/rules/codes.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"

namespace inferry::onnx {
namespace {

using enum ElementType;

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

// A left operand's vector has one number for each row.
Value per_row(Builder& b, Value parameter) {
  return parameter && parameter.rank() == 1 && parameter.dim(0) != 1 ? unsqueeze(b, parameter, {1}) : parameter;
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
    {"DynamicQuantizeLinear", [](Builder& b, OnnxNode& n) { return dynamic_codes(b, n.input(0)); }},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize},
    {"com.microsoft.DequantizeLinear", dequantize, Halves::kept},
    {"com.microsoft.QuantizeLinear", quantize},
});

}  // namespace

Rules quantization_rules() { return kRules; }

}  // namespace inferry::onnx
