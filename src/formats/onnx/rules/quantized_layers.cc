#include "formats/onnx/rules/quantized_layers.h"

#include "formats/onnx/rules/codes.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

using enum ElementType;

// The real numbers of the codes at `index`, whose scale and zero point come next.
Value real_input(Builder& b, OnnxNode& n, int index) {
  return mul(b, centred(b, n.input(index), n.optional_input(index + 2)), n.scalar_input(index + 1));
}

// The codes of y, by the scale at `index` and the zero point after it. Without that they have input `like`'s type.
Value coded_output(Builder& b, OnnxNode& n, Value y, int index, int like = 0) {
  return to_codes(b, div(b, y, n.scalar_input(index)),
                  n.has_input(index + 1) ? n.scalar_input(index + 1) : zero(b, n.input(like).element()));
}

template <BinaryKind kKind>
Value arithmetic(Builder& b, OnnxNode& n) {
  return coded_output(b, n, binary(b, kKind, real_input(b, n, 0), real_input(b, n, 3)), 6);
}

Value sigmoid(Builder& b, OnnxNode& n) {
  return coded_output(b, n, unary(b, UnaryKind::sigmoid, real_input(b, n, 0)), 3);
}

Value leaky_relu(Builder& b, OnnxNode& n) {
  return coded_output(b, n, activation(b, UnaryKind::leaky_relu, real_input(b, n, 0), n.real("alpha", 0.01F)), 3);
}

// Before opset 13, a Softmax spans every axis from its own on.
Value softmax(Builder& b, OnnxNode& n) {
  const Value x = real_input(b, n, 0);
  const int axis = n.axis("axis", x.rank(), -1);
  const Value rows = n.integer("opset") < 13 ? merge_axes(b, x, axis, x.rank()) : x;
  return coded_output(b, n, reshape(b, b.emit(Softmax{axis}, {rows}), shape_of(b, x)), 3);
}

Value where(Builder& b, OnnxNode& n) {
  return coded_output(b, n, select(b, n.input(0), real_input(b, n, 1), real_input(b, n, 4)), 7, 1);
}

Value join(Builder& b, OnnxNode& n) {
  Values parts;
  for (int index = 2; index < n.input_count(); index += 3) parts.push_back(real_input(b, n, index));
  return coded_output(b, n, concat(b, parts, n.integer("axis")), 0, 2);
}

template <bool kIsGlobal>
Value pool(Builder& b, OnnxNode& n) {
  const bool channels_last = n.flag("channels_last");
  const Value given = real_input(b, n, 0);
  const Value x = channels_last ? to_channels_first(b, given) : given;
  const Value y = kIsGlobal ? reduce(b, ReduceKind::mean, x, axes_from(2, x.rank())) : average_pool_of(b, n, x);
  return coded_output(b, n, channels_last ? to_channels_last(b, y) : y, 3);
}

Value gemm(Builder& b, OnnxNode& n) {
  const auto matrix = [&](int index, const char* transposed) {
    const Value codes = n.input_of_rank(index, 2, 2);
    return centred(b, n.flag(transposed) ? transpose(b, codes, {1, 0}) : codes, n.optional_input(index + 2));
  };
  const Value product = exact_product(b, matrix(0, "transA"), matrix(3, "transB"));
  const Value sums = cast(b, n.has_input(6) ? add(b, product, n.input(6)) : product, f32);
  const Value y = mul(b, sums, mul(b, scaled(b, n.input(1), n.real("alpha", 1)), n.input(4)));
  return n.has_input(7) ? coded_output(b, n, y, 7) : y;
}

Value real_product(Builder& b, Value x, Value weights, Value scale, Value bias) {
  const Value y = mul(b, cast(b, exact_product(b, x, weights), f32), scale);
  return bias ? add(b, y, bias) : y;
}

Value integer_product_to_float(Builder& b, OnnxNode& n) {
  return real_product(b, centred(b, n.input(0), n.optional_input(4)), centred(b, n.input(1), n.optional_input(5)),
                      mul(b, n.input(2), n.input(3)), n.optional_input(6));
}

Value dynamic_product(Builder& b, OnnxNode& n) {
  const Values x = dynamic_codes(b, n.input(0));
  return real_product(b, centred(b, x[0], x[2]), centred(b, n.input(1), n.optional_input(3)), mul(b, x[1], n.input(2)),
                      n.optional_input(4));
}

// The first `count` codes in each of `rows` rows of bytes, lowest bits first.
Value unpacked(Builder& b, Value bytes, int64_t bits, int64_t rows, int64_t count) {
  bytes = reshape(b, bytes, {rows, -1, 1});
  Values parts;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    const Value shifted = binary(b, BinaryKind::shift_right, bytes, static_cast<double>(shift));
    parts.push_back(binary(b, BinaryKind::bit_and, shifted, (1 << bits) - 1));
  }
  return slice(b, merge_axes(b, concat(b, parts, 2), 1, 3), 1, 0, count);
}

// Weights of a few bits, with a scale for each block of a column.
Value narrow_product(Builder& b, OnnxNode& n) {
  n.ignore("accuracy_level");  // It allows narrower arithmetic.
  const int64_t bits = n.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) throw unsupported("weights of {} bits are not supported", bits);
  if (n.has_input(4)) throw unsupported("g_idx is not supported");
  const int64_t columns = n.count("N");
  const int64_t block = n.count("block_size");
  const int64_t blocks = (n.count("K") + block - 1) / block;
  Value zero_points = n.has_input(3) ? n.input(3) : scalar(b, f32, 1 << (bits - 1));
  if (zero_points.element() == u8) zero_points = unpacked(b, zero_points, bits, columns, blocks);
  const auto by_block = [&](Value x) { return x.rank() == 0 ? x : reshape(b, x, {columns, blocks, -1}); };
  const Value codes = by_block(unpacked(b, n.input(1), bits, columns, blocks * block));
  const Value weights = merge_axes(b, mul(b, centred(b, codes, by_block(zero_points)), by_block(n.input(2))), 1, 3);
  const Value y = matmul(b, n.input(0), transpose(b, slice(b, weights, 1, 0, n.count("K")), {1, 0}));
  return n.has_input(5) ? add(b, y, n.input(5)) : y;
}

constexpr auto kRules = std::to_array<Rule>({
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_product},
    {"com.microsoft.MatMulIntegerToFloat", integer_product_to_float},
    {"com.microsoft.MatMulNBits", narrow_product},
    {"com.microsoft.QGemm", gemm},
    {"com.microsoft.QLinearAdd", arithmetic<BinaryKind::add>},
    {"com.microsoft.QLinearAveragePool", pool<false>},
    {"com.microsoft.QLinearConcat", join},
    {"com.microsoft.QLinearGlobalAveragePool", pool<true>},
    {"com.microsoft.QLinearLeakyRelu", leaky_relu},
    {"com.microsoft.QLinearMul", arithmetic<BinaryKind::mul>},
    {"com.microsoft.QLinearSigmoid", sigmoid},
    {"com.microsoft.QLinearSoftmax", softmax},
    {"com.microsoft.QLinearWhere", where},
});

}  // namespace

Rules quantized_layer_rules() { return kRules; }

}  // namespace inferry::onnx
