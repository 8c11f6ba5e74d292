#include <numbers>

#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/formulas.h"
#include "ops/fourier.h"

namespace inferry::onnx {
namespace {

Value half_spectrum_length(Builder& b, Value length) { return add(b, div(b, length, 2), 1); }

// Pads with zeros, or crops.
Value with_length(Builder& b, Value x, int axis, Value length) {
  return pad(b, x, axis, integer(b, 0), sub(b, length, size_of(b, x, axis)), zero(b, x.element()));
}

// The signal is [..., n, 1 or 2].
Value transform(Builder& b, Value signal, bool inverse, bool one_sided) {
  const int axis = signal.rank() - 2;
  if (signal.dims().back().fixed().value_or(1) > 2) throw invalid("the signal's last axis must have size 1 or 2");
  const Value spectrum = b.emit(Fourier{inverse}, {with_length(b, signal, axis + 1, integer(b, 2))});
  return one_sided ? slice(b, spectrum, axis, integer(b, 0), half_spectrum_length(b, size_of(b, signal, axis)))
                   : spectrum;
}

// The missing half of a real signal's spectrum is the conjugate of the other, backwards.
Value real_signal(Builder& b, Value half, Value length) {
  const int axis = half.rank() - 2;
  half = with_length(b, half, axis, half_spectrum_length(b, length));
  const Value mirrored = reverse(b, slice(b, half, axis, integer(b, 1), div(b, add(b, length, 1), 2)), axis);
  const Value conjugate = mul(b, mirrored, cast(b, integers(b, {1, -1}), half.element()));
  return slice(b, transform(b, concat(b, {half, conjugate}, axis), true, false), -1, 0, 1);
}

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
                                       : transform(b, with_length(b, x, rank - 2, length), inverse, one_sided);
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
  return transform(b, frames, false, n.flag("onesided", true));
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
