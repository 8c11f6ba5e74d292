#include <bit>
#include <numbers>

#include "formats/tensorflow/ops_common.h"
#include "ops/decode.h"
#include "ops/spectrum.h"

// The audio front end works in float64, as TensorFlow's does.
namespace inferry::tensorflow {
namespace {

using enum ElementType;
using std::numbers::pi;

// Missing samples are silent, and missing channels repeat the last.
Values decode_wave(Builder& b, TfNode& n) {
  const Values decoded = b.emit_all(DecodeWave{}, {n.input(0)});
  Value sound = div(b, cast(b, decoded[0], f32), 1 << 15);
  if (const int64_t samples = n.integer("desired_samples", -1); samples >= 0)
    sound = with_length(b, sound, 0, integer(b, samples));
  if (const int64_t channels = n.integer("desired_channels", -1); channels >= 0) {
    sound = gather(b, sound, minimum(b, positions(b, integer(b, channels)), sub(b, size_of(b, sound, 1), 1)), 1);
  }
  return {sound, decoded[1]};
}

// 0, 1, ... as float64, along `axis` of a tensor of rank `rank`.
Value counting(Builder& b, Value count, int axis = 0, int rank = 1) {
  return cast(b, positions(b, count, axis, rank), f64);
}

// [samples, channels] gives [channels, frames, frequencies], through a periodic Hann window.
Value spectrogram(Builder& b, TfNode& n) {
  const Value sound = transpose(b, n.input_of_rank(0, 2, 2), {1, 0});
  const int64_t size = count_attribute(n, "window_size", 2);
  const Value stride = integer(b, count_attribute(n, "stride", 1));
  const Value count = div(b, maximum(b, add(b, sub(b, size_of(b, sound, 1), integer(b, size)), stride), 0), stride);
  const Value frames =
      gather(b, sound, add(b, mul(b, positions(b, count, 0, 2), stride), positions(b, integer(b, size))), 1);
  const Value phase = mul(b, counting(b, integer(b, size)), 2 * pi / static_cast<double>(size));
  const Value window = add(b, mul(b, unary(b, UnaryKind::cos, phase), -0.5), 0.5);
  const Value padded = with_length(b, mul(b, cast(b, frames, f64), window), 2,
                                   integer(b, static_cast<int64_t>(std::bit_ceil<uint64_t>(size))));
  const Value spectrum = move_axis(b, cast(b, fourier_transform(b, unsqueeze(b, padded, {3}), false, true), f32), 3, 2);
  const Value power = reduce_axis(b, ReduceKind::sum, mul(b, spectrum, spectrum), 2);
  return n.flag("magnitude_squared") ? power : unary(b, UnaryKind::sqrt, power);
}

// [frequencies, bands]: triangles that are evenly spaced in mels, each reaching to its neighbours' centres.
Value mel_weights(Builder& b, Value frequencies, Value sample_rate, int64_t bands, double lowest, double highest) {
  const auto mels = [&](Value hertz) { return mul(b, log1p(b, div(b, hertz, 700)), 1127); };
  const Value low = scalar(b, f64, lowest);
  const Value high = scalar(b, f64, highest);
  const Value spacing = div(b, sub(b, mels(high), mels(low)), static_cast<double>(bands + 1));
  const Value step = div(b, mul(b, sample_rate, 0.5), cast(b, sub(b, frequencies, 1), f64));
  const Value bins = counting(b, frequencies, 0, 2);
  const Value too_low = less(b, bins, unary(b, UnaryKind::floor, add(b, div(b, low, step), 1.5)));
  // In bands from the first one's centre. Its whole part is kept apart, so that float32 holds the rest.
  const Value place =
      select(b, too_low, scalar(b, f64, -2), sub(b, div(b, sub(b, mels(mul(b, bins, step)), mels(low)), spacing), 1));
  const Value nearest = unary(b, UnaryKind::round, place);
  const Value whole_distance = sub(b, cast(b, nearest, f32), cast(b, counting(b, integer(b, bands)), f32));
  const Value distance = unary(b, UnaryKind::abs, add(b, whole_distance, cast(b, sub(b, place, nearest), f32)));
  return maximum(b, sub(b, scalar(b, f32, 1), distance), 0);
}

// The cosine transform of the logarithms of the mel bands.
Value cepstrum(Builder& b, TfNode& n) {
  constexpr double kQuietest = 1e-12;
  const Value power = cast(b, n.input_of_rank(0, 3, 3), f32);
  const int64_t bands = count_attribute(n, "filterbank_channel_count", 1, 40);
  const Value weights = mel_weights(b, size_of(b, power, 2), cast(b, n.scalar_input(1), f64), bands,
                                    n.real("lower_frequency_limit", 20), n.real("upper_frequency_limit", 4000));
  const Value levels = unary(b, UnaryKind::log,
                             maximum(b, cast(b, matmul(b, unary(b, UnaryKind::sqrt, power), weights), f64), kQuietest));
  const Value orders = counting(b, integer(b, count_attribute(n, "dct_coefficient_count", 1, 13)));
  const Value angles =
      mul(b, mul(b, add(b, counting(b, integer(b, bands), 0, 2), 0.5), pi / static_cast<double>(bands)), orders);
  return cast(b, matmul(b, levels, mul(b, unary(b, UnaryKind::cos, angles), std::sqrt(2 / static_cast<double>(bands)))),
              f32);
}

constexpr auto kRules = std::to_array<Rule>({
    {"AudioSpectrogram", spectrogram},
    {"DecodeWav", decode_wave},
    {"Mfcc", cepstrum},
});

}  // namespace

Rules audio_rules() { return kRules; }

}  // namespace inferry::tensorflow
