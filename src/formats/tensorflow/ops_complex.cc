#include "formats/tensorflow/ops_common.h"
#include "ops/bit_cast.h"
#include "ops/matmul.h"
#include "ops/special.h"
#include "ops/spectrum.h"

// A complex64 travels as the uint64 of the same bytes, so whatever only moves elements needs no rule here.
namespace inferry::tensorflow {
namespace {

using enum ElementType;

// Between that form and float32 with a last axis of real and imaginary parts.
Value packed(Builder& b, Value pairs) { return b.emit(BitCast{u64}, {pairs}); }
Value pairs_of(Builder& b, Value z) {
  if (z.element() != u64) throw invalid("an input is {}, where complex numbers are needed", to_string(z.element()));
  return b.emit(BitCast{f32}, {z});
}

struct Complex {
  Value real;
  Value imaginary;
};

Complex complex_input(Builder& b, TfNode& n, int index) {
  const Value pairs = pairs_of(b, n.input(index));
  return {pick(b, pairs, -1, 0), pick(b, pairs, -1, 1)};
}

Value packed(Builder& b, const Complex& z) {
  return packed(
      b, stack(b, {expand(b, z.real, shape_of(b, z.imaginary)), expand(b, z.imaginary, shape_of(b, z.real))}, -1));
}

Complex conjugate(Builder& b, const Complex& z) { return {z.real, unary(b, UnaryKind::neg, z.imaginary)}; }

Complex product(Builder& b, const Op& times, const Complex& x, const Complex& y) {
  const auto of = [&](Value left, Value right) { return b.emit(times, {left, right}); };
  return {sub(b, of(x.real, y.real), of(x.imaginary, y.imaginary)),
          add(b, of(x.real, y.imaginary), of(x.imaginary, y.real))};
}

// In float64, where it cannot overflow.
Value squared_size(Builder& b, Value z) {
  const Value pairs = cast(b, pairs_of(b, z), f64);
  return reduce_axis(b, ReduceKind::sum, mul(b, pairs, pairs), -1);
}

Value magnitude(Builder& b, TfNode& n) { return cast(b, unary(b, UnaryKind::sqrt, squared_size(b, n.input(0))), f32); }

Value angle(Builder& b, TfNode& n) {
  const Complex z = complex_input(b, n, 0);
  return b.emit(Atan2{}, {z.imaginary, z.real});
}

template <BinaryKind kKind>
Value part_by_part(Builder& b, TfNode& n) {
  return packed(b, binary(b, kKind, pairs_of(b, n.input(0)), pairs_of(b, n.input(1))));
}

Value multiply(Builder& b, TfNode& n) {
  return packed(b,
                product(b, Binary{BinaryKind::mul}, complex_input(b, n, 0), complex_input(b, n, n.input_count() - 1)));
}

Value divide(Builder& b, TfNode& n) {
  const Complex z = product(b, Binary{BinaryKind::mul}, complex_input(b, n, 0), conjugate(b, complex_input(b, n, 1)));
  const auto scaled_down = [&](Value part) {
    return cast(b, div(b, cast(b, part, f64), squared_size(b, n.input(1))), f32);
  };
  return packed(b, Complex{scaled_down(z.real), scaled_down(z.imaginary)});
}

Value multiply_matrices(Builder& b, TfNode& n) {
  const auto operand = [&](int index, const char* transposed, const char* adjoint) {
    const Complex z = n.flag(adjoint) ? conjugate(b, complex_input(b, n, index)) : complex_input(b, n, index);
    return n.flag(transposed) || n.flag(adjoint)
               ? Complex{move_axis(b, z.real, -1, -2), move_axis(b, z.imaginary, -1, -2)}
               : z;
  };
  return packed(b, product(b, MatMul{}, operand(0, "transpose_a", "adj_x"), operand(1, "transpose_b", "adj_y")));
}

Value exponential(Builder& b, TfNode& n) {
  const Complex z = complex_input(b, n, 0);
  const Value size = unary(b, UnaryKind::exp, z.real);
  return packed(b, Complex{mul(b, size, unary(b, UnaryKind::cos, z.imaginary)),
                           mul(b, size, unary(b, UnaryKind::sin, z.imaginary))});
}

template <ReduceKind kKind>
Value reduce_parts(Builder& b, TfNode& n) {
  const std::vector<int> normalized = normalize_axes(n.constant_integers(1, "the axes"), n.input(0).rank());
  const Integers axes(normalized.begin(), normalized.end());
  return without_reduced(b, n, packed(b, reduce(b, kKind, pairs_of(b, n.input(0)), axes)), axes);
}

Value convert(Builder& b, TfNode& n) {
  n.ignore("Truncate");
  if (!n.is_complex("SrcT")) return packed(b, Complex{cast(b, n.input(0), f32), zero(b, f32)});
  if (n.is_complex("DstT")) return n.input(0);
  const ElementType to = n.type("DstT");
  return cast(b, to == boolean ? squared_size(b, n.input(0)) : complex_input(b, n, 0).real, to);
}

// Transforms axes [first, last) of the pairs.
Value transform_axes(Builder& b, Value pairs, int first, int last, bool inverse) {
  for (int axis = first; axis < last; ++axis) {
    pairs = move_axis(b, fourier_transform(b, move_axis(b, pairs, axis, -2), inverse, false), -2, axis);
  }
  return pairs;
}

template <int kAxes, bool kInverse>
Value transform(Builder& b, TfNode& n) {
  const int rank = n.input_of_rank(0, kAxes).rank();
  return packed(b, transform_axes(b, pairs_of(b, n.input(0)), rank - kAxes, rank, kInverse));
}

// Crops the first `count` of the transformed axes, which start at `first`, to the lengths in input 1.
Value with_lengths(Builder& b, TfNode& n, Value x, int first, int count) {
  for (int axis = 0; axis < count; ++axis) x = with_length(b, x, first + axis, element_at(b, n.input(1), axis));
  return x;
}

template <int kAxes>
Value transform_real(Builder& b, TfNode& n) {
  const int rank = n.input_of_rank(0, kAxes).rank();
  const Value signal = unsqueeze(b, with_lengths(b, n, n.input(0), rank - kAxes, kAxes), {rank});
  return packed(b, transform_axes(b, fourier_transform(b, signal, false, true), rank - kAxes, rank - 1, false));
}

template <int kAxes>
Value transform_to_real(Builder& b, TfNode& n) {
  const int rank = n.input_of_rank(0, kAxes).rank();
  const Value pairs = with_lengths(b, n, pairs_of(b, n.input(0)), rank - kAxes, kAxes - 1);
  const Value half = transform_axes(b, pairs, rank - kAxes, rank - 1, true);
  return squeeze(b, real_signal(b, half, element_at(b, n.input(1), kAxes - 1)), {rank});
}

constexpr auto kRules = std::to_array<Rule>({
    {"Add", part_by_part<BinaryKind::add>},
    {"AddV2", part_by_part<BinaryKind::add>},
    {"Angle", angle},
    {"BatchMatMul", multiply_matrices},
    {"BatchMatMulV2", multiply_matrices},
    {"BatchMatMulV3", multiply_matrices},
    {"Cast", convert, Halves::kept},
    {"Complex", [](Builder& b, TfNode& n) { return packed(b, Complex{n.input(0), n.input(1)}); }},
    {"ComplexAbs", magnitude},
    {"Conj", [](Builder& b, TfNode& n) { return packed(b, conjugate(b, complex_input(b, n, 0))); }},
    {"Div", divide},
    {"Exp", exponential},
    {"FFT", transform<1, false>},
    {"FFT2D", transform<2, false>},
    {"FFT3D", transform<3, false>},
    {"IFFT", transform<1, true>},
    {"IFFT2D", transform<2, true>},
    {"IFFT3D", transform<3, true>},
    {"IRFFT", transform_to_real<1>},
    {"IRFFT2D", transform_to_real<2>},
    {"IRFFT3D", transform_to_real<3>},
    {"Imag", [](Builder& b, TfNode& n) { return complex_input(b, n, 0).imaginary; }},
    {"MatMul", multiply_matrices},
    {"Mean", reduce_parts<ReduceKind::mean>},
    {"Mul", multiply},
    {"Neg", [](Builder& b, TfNode& n) { return packed(b, unary(b, UnaryKind::neg, pairs_of(b, n.input(0)))); }},
    {"RFFT", transform_real<1>},
    {"RFFT2D", transform_real<2>},
    {"RFFT3D", transform_real<3>},
    {"Real", [](Builder& b, TfNode& n) { return complex_input(b, n, 0).real; }},
    {"RealDiv", divide},
    {"Square", multiply},
    {"Sub", part_by_part<BinaryKind::sub>},
    {"Sum", reduce_parts<ReduceKind::sum>},
});

}  // namespace

Rules complex_rules() { return kRules; }

}  // namespace inferry::tensorflow
