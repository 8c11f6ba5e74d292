#include "formats/openvino/rules.h"
#include "ops/spectrum.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

// The axes of a transform, which do not count the last one of real and imaginary parts, and the length on each.
struct Extents {
  std::vector<int> axes;
  Values lengths;  // Absent where the input's size holds.

  Extents(Builder& b, IrNode& n, int rank) : axes(n.axes_input(1, rank)), lengths(axes.size()) {
    if (axes.empty()) throw invalid("it has no axes");
    if (!n.has_input(2)) return;
    for (int64_t at = 0; Value & length : lengths) {
      length = element_at(b, n.input(2), at++);
      if (*b.require_constant(binary(b, BinaryKind::equal, length, -1), "which sizes are given").data<bool>())
        length = {};
    }
  }
};

Value transform_axis(Builder& b, Value x, int axis, Value length, bool inverse, bool one_sided = false) {
  if (length) x = with_length(b, x, axis, length);
  return move_axis(b, fourier_transform(b, move_axis(b, x, axis, -2), inverse, one_sided), -2, axis);
}

// Transforms the first `count` axes.
Value transform_axes(Builder& b, Value x, const Extents& extents, size_t count, bool inverse) {
  for (size_t at = 0; at < count; ++at) x = transform_axis(b, x, extents.axes[at], extents.lengths[at], inverse);
  return x;
}

template <bool kInverse>
Value complex_transform(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Extents extents(b, n, x.rank() - 1);
  return transform_axes(b, x, extents, extents.axes.size(), kInverse);
}

// The last of the axes is the one that is halved.
Value real_transform(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 1);
  const Extents extents(b, n, x.rank());
  const Value half = transform_axis(b, unsqueeze(b, x, {-1}), extents.axes.back(), extents.lengths.back(), false, true);
  return transform_axes(b, half, extents, extents.axes.size() - 1, false);
}

Value inverse_real_transform(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Extents extents(b, n, x.rank() - 1);
  const int axis = extents.axes.back();
  const Value half = move_axis(b, transform_axes(b, x, extents, extents.axes.size() - 1, true), axis, -2);
  const Value length = extents.lengths.back() ? extents.lengths.back() : mul(b, sub(b, size_of(b, x, axis), 1), 2);
  return move_axis(b, squeeze(b, real_signal(b, half, length), {-1}), -1, axis);
}

// A window that is shorter than the frame lies in its middle.
Value short_time_transform(Builder& b, IrNode& n) {
  const Value signal = n.input_of_rank(0, 1, 2);
  const Value length = n.size_input(2);
  const Value step = n.size_input(3);
  const Value spare = sub(b, length, size_of(b, n.input_of_rank(1, 1, 1), 0));
  const Value window =
      pad(b, n.input(1), 0, div(b, spare, 2), sub(b, spare, div(b, spare, 2)), zero(b, signal.element()));
  const Value count = add(b, div(b, sub(b, size_of(b, signal, -1), length), step), 1);
  const Value frames = gather(b, signal, add(b, mul(b, positions(b, count, 0, 2), step), positions(b, length)), -1);
  const Value spectra = fourier_transform(b, unsqueeze(b, mul(b, frames, window), {-1}), false, true);
  return n.flag("transpose_frames") ? move_axis(b, spectra, -2, -3) : spectra;
}

constexpr auto kRules = std::to_array<Rule>({
    {"DFT", complex_transform<false>},
    {"IDFT", complex_transform<true>},
    {"IRDFT", inverse_real_transform},
    {"RDFT", real_transform},
    {"STFT", short_time_transform},
});

}  // namespace

Rules signal_rules() { return kRules; }

}  // namespace inferry::openvino
