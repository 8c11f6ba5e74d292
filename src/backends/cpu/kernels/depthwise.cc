#include "backends/cpu/kernels/depthwise.h"

#include <algorithm>

#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// A tile is `Cells` neighbouring outputs. Its table points to the pixels that it reads, or to zeros for padding, in
// groups. A group serves `Taps` neighbouring taps, whose windows overlap so that a pixel is loaded once for all of
// them.
template <int Taps, int Stride, int Cells>
struct Tiling {
  static constexpr int kSpan = (Cells - 1) * Stride + Taps;

  template <class Access>
  static HWY_INLINE void convolve(const DepthwiseLine& line, Access io, int64_t channel, int64_t shift, int64_t cell) {
    const int64_t channels = line.all_channels;
    const int64_t groups = line.along.size / Taps;
    Vector sums[Cells];
    const Vector bias = io.load(line.finish.bias + channel);
    INFERRY_UNROLL
    for (int i = 0; i < Cells; ++i) sums[i] = bias;

    const float* const* pixels = line.table;
    for (const InputLine& input : line.inputs) {
      const float* weights = line.weights + input.first_tap * channels + channel;
      for (int64_t group = 0; group < groups; ++group, pixels += kSpan, weights += Taps * channels) {
        Vector filter[Taps];
        INFERRY_UNROLL
        for (int tap = 0; tap < Taps; ++tap) filter[tap] = io.load(weights + tap * channels);
        INFERRY_UNROLL
        for (int column = 0; column < kSpan; ++column) {
          Vector x = io.load(pixels[column] + shift + channel);
          keep_in_register(x);
          INFERRY_UNROLL
          for (int i = 0; i < Cells; ++i) {
            const int tap = column - i * Stride;
            if (tap >= 0 && tap < Taps) sums[i] = hn::MulAdd(x, filter[tap], sums[i]);
          }
        }
      }
    }

    const int64_t count = line.cells - cell;
    const int64_t offset = cell * channels + channel;
    if (const float* residual = line.finish.residual) {
      INFERRY_UNROLL
      for (int i = 0; i < Cells; ++i) {
        if (i < count) sums[i] = sums[i] + io.load(residual + offset + i * channels);
      }
    }
    activate<Cells>(sums, line.finish.activation);
    float* const out = line.out + offset;
    INFERRY_UNROLL
    for (int i = 0; i < Cells; ++i) {
      if (i < count) io.store(sums[i], out + i * channels);
    }
  }

  static void fill_table(const DepthwiseLine& line, int64_t origin) {
    const float** entry = line.table;
    const int64_t step = Taps > 1 ? 1 : line.along.stride;
    for (const InputLine& input : line.inputs) {
      for (int64_t group = 0; group < line.along.size / Taps; ++group) {
        int64_t x = origin + group * Taps * line.along.dilation;
        for (int column = 0; column < kSpan; ++column, x += step) {
          *entry++ = x >= 0 && x < line.width ? input.pixels + x * line.channels : line.zeros;
        }
      }
    }
  }

  static HWY_NOINLINE void run(const DepthwiseLine& given) {
    const DepthwiseLine line = given;  // A copy, which the compiler knows that no store can change.
    const int64_t reach = (Cells - 1) * line.along.stride + line.along.extent();
    int64_t table_origin = -1;  // While no tile reads padding, one table serves them all, shifted.
    for (int64_t cell = 0; cell < line.cells; cell += Cells) {
      const int64_t origin = cell * line.along.stride - line.along.before;
      if (table_origin < 0 || origin + reach > line.width) fill_table(line, table_origin = origin);
      const int64_t shift = (origin - table_origin) * line.channels;
      if (Taps == 1 && line.channels < kLanes) {
        if constexpr (Taps == 1) convolve(line, Part{line.channels}, 0, shift, cell);
        continue;
      }
      // The last vector overlaps the one before it.
      for (int64_t channel = 0; channel < line.channels; channel += kLanes) {
        convolve(line, Whole(), std::min(channel, line.channels - kLanes), shift, cell);
      }
    }
  }
};

// Tiles of seven or of eight, whichever leaves less over.
template <int Taps, int Stride>
void run_tiled(const DepthwiseLine& line) {
  const bool sevens = round_up<int64_t>(line.cells, 7) < round_up<int64_t>(line.cells, 8);
  sevens ? Tiling<Taps, Stride, 7>::run(line) : Tiling<Taps, Stride, 8>::run(line);
}

void ConvolveLine(const DepthwiseLine& line) {
  if constexpr (kLanes > 1) {
    const WindowAxis& along = line.along;
    if (along.dilation == 1 && line.channels >= kLanes) {
      if (along.size % 3 == 0 && along.stride == 1) return run_tiled<3, 1>(line);
      if (along.size % 3 == 0 && along.stride == 2) return run_tiled<3, 2>(line);
      if (along.size % 5 == 0 && along.stride == 1) return run_tiled<5, 1>(line);
      if (along.size % 5 == 0 && along.stride == 2) return run_tiled<5, 2>(line);
      if (along.size % 7 == 0 && along.stride == 1) return run_tiled<7, 1>(line);
    }
  }
  Tiling<1, 1, 8>::run(line);
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(ConvolveLine);

int64_t depthwise_table_size(int64_t taps) { return 8 * taps; }
void depthwise_line(const DepthwiseLine& line) { HWY_DYNAMIC_DISPATCH(ConvolveLine)(line); }

}  // namespace inferry::cpu
#endif
