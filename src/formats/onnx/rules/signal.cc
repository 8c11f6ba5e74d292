#include <numbers>

#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/formulas.h"
#include "ops/spectrum.h"

namespace inferry::onnx {
namespace {

Value dft(Builder& b, OnnxNode& n) {
  const int rank = n.input_of_rank(0, 2).rank();
  int64_t given_axis = n.opset() < 20 ? n.integer("axis", 1) : -2;
  if (n.has_input(2)) given_axis = n.constant_integer(2, "the axis");
  const int axis = normalize_axis(given_axis, rank);
  if (axis == rank - 1) throw invalid("the last axis holds real and imaginary parts, and cannot be transformed");
  const Value x = move_axis(b, n.input(0), axis, -2);
  const bool inverse = n.flag("inverse");
  const bool one_sided = n.flag("onesided");
  Value length = inverse && one_sided ? mul(b, sub(b, size_of(b, x, -2), 1), 2) : size_of(b, x, -2);
  if (n.has_input(1)) length = cast(b, n.scalar_input(1), ElementType::i64);
  const Value y = inverse && one_sided ? real_signal(b, x, length)
                                       : fourier_transform(b, with_length(b, x, rank - 2, length), inverse, one_sided);
  return move_axis(b, y, -2, axis);
}

Value stft(Builder& b, OnnxNode& n) {
  const Value signal = with_trailing_rank(b, n.input_of_rank(0, 2, 3), 3);
  const Value step = cast(b, n.scalar_input(1), ElementType::i64);
  const Value window = n.has_input(2) ? n.input_of_rank(2, 1, 1) : Value{};
  Value length = window ? size_of(b, window, 0) : size_of(b, signal, 1);
  if (n.has_input(3)) length = cast(b, n.scalar_input(3), ElementType::i64);
  const Value count = add(b, div(b, sub(b, size_of(b, signal, 1), length), step), 1);
  Value frames = gather(b, signal, add(b, mul(b, positions(b, count, 0, 2), step), positions(b, length)), 1);
  if (window) frames = mul(b, frames, unsqueeze(b, require_size(b, window, 0, length), {1}));
  return fourier_transform(b, frames, false, n.flag("onesided", true));
}

// The sum of coefficient k times cos(2 pi k i / period).
Value cosine_window(Builder& b, OnnxNode& n, std::initializer_list<double> coefficients) {
  const Value size = cast(b, n.scalar_input(0), ElementType::i64);
  const Value period = cast(b, n.flag("periodic", true) ? size : sub(b, size, 1), ElementType::f64);
  const Value phase = div(b, mul(b, cast(b, positions(b, size), ElementType::f64), 2 * std::numbers::pi), period);
  Value window = zero(b, ElementType::f64);
  for (int k = 0; const double coefficient : coefficients) {
    window = add(b, window, mul(b, unary(b, UnaryKind::cos, mul(b, phase, k++)), coefficient));
  }
  return cast(b, window, element_type(n.integer("output_datatype", 1)));
}

Value hamming_window(Builder& b, OnnxNode& n) {
  if (n.opset() < 29) return cosine_window(b, n, {25.0 / 46, -21.0 / 46});
  return cosine_window(b, n, {n.real("alpha", 0.54F), -n.real("beta", 0.46F)});
}

// Triangles whose corners are evenly spaced in mels, and then moved down to a bin.
Value mel_weight_matrix(Builder& b, OnnxNode& n) {
  const auto real = [&](Value x) { return cast(b, x, ElementType::f64); };
  const auto in_mels = [&](int index) { return log1p(b, div(b, real(n.scalar_input(index)), 700)); };
  const Value corner_count = add(b, cast(b, n.scalar_input(0), ElementType::i64), 2);
  const Value length = cast(b, n.scalar_input(1), ElementType::i64);
  const Value step = div(b, sub(b, in_mels(4), in_mels(3)), real(corner_count));
  const Value hertz = mul(b, expm1(b, add(b, mul(b, real(positions(b, corner_count)), step), in_mels(3))), 700);
  const Value corners =
      unary(b, UnaryKind::floor, div(b, mul(b, hertz, real(add(b, length, 1))), real(n.scalar_input(2))));

  const Value centre = slice(b, corners, 0, 1, -1);
  const Value distance = sub(b, real(positions(b, half_spectrum_length(b, length), 0, 2)), centre);
  const Value edge = select(b, binary(b, BinaryKind::less, distance, 0), slice(b, corners, 0, 0, -2),
                            slice(b, corners, 0, 2, INT64_MAX));
  const Value reach = binary(b, BinaryKind::max, unary(b, UnaryKind::abs, sub(b, edge, centre)), 1);
  const Value weights = unary(b, UnaryKind::relu, div(b, sub(b, reach, unary(b, UnaryKind::abs, distance)), reach));
  return cast(b, weights, element_type(n.integer("output_datatype", 1)));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BlackmanWindow", [](Builder& b, OnnxNode& n) { return cosine_window(b, n, {0.42, -0.5, 0.08}); }},
    {"DFT", dft},
    {"HammingWindow", hamming_window},
    {"HannWindow", [](Builder& b, OnnxNode& n) { return cosine_window(b, n, {0.5, -0.5}); }},
    {"MelWeightMatrix", mel_weight_matrix},
    {"STFT", stft},
});

}  // namespace

Rules signal_rules() { return kRules; }

}  // namespace inferry::onnx
