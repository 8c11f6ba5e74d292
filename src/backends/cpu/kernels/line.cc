#include "backends/cpu/kernels/line.h"

#include <algorithm>

#include "backends/cpu/kernels/isa.h"
#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/line.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// Each of these stands for one vector of outputs, and says what it multiplies for each input of a group.
struct OneInputAtOnce {
  static constexpr int kInputsAtOnce = 1;    // Taking several spares loads of the pixels' addresses.
  static constexpr int kInputsInVector = 1;  // See two_steps().
};

// Every lane has its own filter.
template <class Access>
struct Depthwise : OneInputAtOnce {
  Access io;
  int64_t channel;
  const float* weights;
  int64_t weight_stride;

  static constexpr int64_t inputs() { return 1; }
  HWY_INLINE auto reader(int64_t /*input*/) const {
    return [this](const float* pixel) INFERRY_INLINE_LAMBDA { return io.load(pixel + channel); };
  }
  HWY_INLINE Vector weights_at(const float* row) const { return io.load(row); }
};

// The vector holds several groups.
struct SmallGroups : OneInputAtOnce {
  Whole io;
  int64_t channel;
  const float* weights;
  int64_t weight_stride;
  int64_t size;

  int64_t inputs() const { return size; }
  HWY_INLINE auto reader(int64_t input) const {
    const auto firsts = hn::And(hn::Iota(Words(), 0), hn::Set(Words(), static_cast<int32_t>(-size)));
    const auto lanes = hn::IndicesFromVec(Floats(), firsts + hn::Set(Words(), static_cast<int32_t>(input)));
    return [this, lanes](const float* pixel)
               INFERRY_INLINE_LAMBDA { return hn::TableLookupLanes(Whole::load(pixel + channel), lanes); };
  }
  static HWY_INLINE Vector weights_at(const float* row) { return Whole::load(row); }
};

// The vector lies within one group, and its weights are padded.
template <int AtOnce, int InVector>
struct OneGroup {
  static constexpr int kInputsAtOnce = AtOnce;
  static constexpr int kInputsInVector = InVector;
  Some io;
  int64_t channel;
  const float* weights;
  int64_t weight_stride;
  int64_t size;
  int64_t first_input;

  int64_t inputs() const { return AtOnce == 3 ? 3 : size; }
  HWY_INLINE auto reader(int64_t input) const {
    return [at = first_input + input](const float* pixel) INFERRY_INLINE_LAMBDA {
#if HWY_TARGET <= HWY_AVX3
      if constexpr (InVector == 2) return splat_two(pixel + at);
#endif
      return splat(pixel[at]);
    };
  }
  HWY_INLINE Vector weights_at(const float* row) const {
#if HWY_TARGET <= HWY_AVX3
    if constexpr (InVector == 2) return two_steps(row, row + weight_stride, 0);
#endif
    return Whole::load(row);
  }
};

// The last three are one_group where the registers allow more: for three inputs, for fours, and for fours with few
// outputs.
enum class Kind : uint8_t { depthwise, small_groups, one_group, of_three, by_fours, in_halves };

constexpr int inputs_at_once(Kind how) {
  if (how == Kind::of_three) return 3;
  if (how == Kind::by_fours) return 4;
  return how == Kind::in_halves ? 2 : 1;
}

// A tile is `Cells` neighbouring outputs. Its table points to the pixels that it reads, or to zeros for padding, in
// runs. A run serves `Taps` neighbouring taps, whose windows overlap so that a pixel is loaded once for all of them.
template <int Taps, int Stride, int Cells>
struct Tiling {
  static constexpr int kSpan = (Cells - 1) * Stride + Taps;

  template <class Outputs>
  static HWY_INLINE void convolve(const ConvLine& line, const Outputs& outputs, int64_t shift, int64_t cell) {
    constexpr int kAtOnce = Outputs::kInputsAtOnce;
    constexpr int kInVector = Outputs::kInputsInVector;
    const auto io = outputs.io;
    const int64_t channels = line.all_channels;
    const int64_t runs = line.along.size / Taps;
    const int64_t tap_stride = outputs.inputs() * outputs.weight_stride;
    Vector sums[Cells];
    const Vector bias = io.load(line.finish.bias + outputs.channel);
    INFERRY_UNROLL
    for (int i = 0; i < Cells; ++i) sums[i] = kInVector == 1 ? bias : splat(0);

    const float* const* pixels = line.table;
    for (const InputLine& image_line : line.inputs) {
      const float* weights = outputs.weights + image_line.first_tap * tap_stride;
      for (int64_t run = 0; run < runs; ++run, pixels += kSpan, weights += Taps * tap_stride) {
        for (int64_t input = 0; input < outputs.inputs(); input += int64_t{kAtOnce} * kInVector) {
          Vector filter[kAtOnce][Taps];
          INFERRY_UNROLL
          for (int i = 0; i < kAtOnce * Taps; ++i) {
            filter[i / Taps][i % Taps] = outputs.weights_at(
                weights + i % Taps * tap_stride + (input + int64_t{i / Taps} * kInVector) * outputs.weight_stride);
          }
          INFERRY_UNROLL
          for (int column = 0; column < kSpan; ++column) {
            INFERRY_UNROLL
            for (int step = 0; step < kAtOnce; ++step) {
              Vector x = outputs.reader(input + int64_t{step} * kInVector)(pixels[column] + shift);
              keep_in_register(x);
              INFERRY_UNROLL
              for (int i = 0; i < Cells; ++i) {
                const int tap = column - i * Stride;
                if (tap >= 0 && tap < Taps) sums[i] = hn::MulAdd(x, filter[step][tap], sums[i]);
              }
            }
          }
        }
      }
    }
#if HWY_TARGET <= HWY_AVX3
    INFERRY_UNROLL
    for (int i = 0; i < Cells && kInVector == 2; ++i) sums[i] = bias + add_steps(sums[i], sums[i]);
#endif

    const int64_t count = line.cells - cell;
    const int64_t offset = cell * channels + outputs.channel;
    if (const float* residual = line.finish.residual) {
      INFERRY_UNROLL
      for (int i = 0; i < Cells; ++i) {
        if (i < count) sums[i] = sums[i] + io.load(residual + offset + i * channels);
      }
    }
    activate<Cells>(sums, line.finish.activation,
                    [&](const float* row, int /*i*/) INFERRY_INLINE_LAMBDA { return io.load(row + outputs.channel); });
    float* const out = line.out + offset;
    INFERRY_UNROLL
    for (int i = 0; i < Cells; ++i) {
      prefetch_to_write(out + (line.cells + i) * channels);  // Another core may hold the next line.
      if (i < count) io.store(sums[i], out + i * channels);
    }
  }

  template <Kind How>
  static HWY_INLINE void convolve_all(const ConvLine& line, int64_t shift, int64_t cell) {
    if constexpr (How >= Kind::one_group) {
      const int64_t depth = line.taps * line.group_inputs;
      const int64_t padded = round_up(line.group_outputs, kLanes);
      for (int64_t group = 0; group * line.group_outputs < line.all_channels; ++group) {
        for (int64_t column = 0; column < padded; column += kLanes) {
          const int64_t panel = column / kPanelWidth * kPanelWidth;
          const OneGroup<inputs_at_once(How), How == Kind::in_halves ? 2 : 1> outputs{
              Some(0, line.group_outputs - column),
              group * line.group_outputs + column,
              line.weights + (group * padded + panel) * depth + column - panel,
              std::min(kPanelWidth, padded - panel),
              line.group_inputs,
              group * line.group_inputs};
          convolve(line, outputs, shift, cell);
        }
      }
    } else if (Taps == 1 && line.channels < kLanes) {
      if constexpr (Taps == 1 && How == Kind::depthwise)
        convolve(line, Depthwise<Part>{{}, {line.channels}, 0, line.weights, line.all_channels}, shift, cell);
    } else {
      for (int64_t first = 0; first < line.channels; first += kLanes) {
        const int64_t channel = std::min(first, line.channels - kLanes);  // The last vector overlaps the one before it.
        if constexpr (How == Kind::depthwise) {
          convolve(line, Depthwise<Whole>{{}, {}, channel, line.weights + channel, line.all_channels}, shift, cell);
        } else {
          convolve(line, SmallGroups{{}, {}, channel, line.weights + channel, line.all_channels, line.group_inputs},
                   shift, cell);
        }
      }
    }
  }

  static void fill_table(const ConvLine& line, int64_t origin) {
    const float** entry = line.table;
    const int64_t step = Taps > 1 ? 1 : line.along.stride;
    for (const InputLine& input : line.inputs) {
      for (int64_t run = 0; run < line.along.size / Taps; ++run) {
        int64_t x = origin + run * Taps * line.along.dilation;
        for (int column = 0; column < kSpan; ++column, x += step) {
          *entry++ = x >= 0 && x < line.width ? input.pixels + x * line.channels : line.zeros;
        }
      }
    }
  }

  template <Kind How>
  static HWY_NOINLINE void run(const ConvLine& given) {
    const ConvLine line = given;  // A copy, which the compiler knows that no store can change.
    const int64_t reach = (Cells - 1) * line.along.stride + line.along.extent();
    int64_t table_origin = -1;  // While no tile reads padding, one table serves them all, shifted.
    for (int64_t cell = 0; cell < line.cells; cell += Cells) {
      const int64_t origin = cell * line.along.stride - line.along.before;
      if (table_origin < 0 || origin + reach > line.width) fill_table(line, table_origin = origin);
      convolve_all<How>(line, (origin - table_origin) * line.channels, cell);
    }
  }
};

// Tiles of seven or of eight, whichever leaves less over.
template <Kind How, int Taps, int Stride>
void run_tiled(const ConvLine& line) {
  const bool sevens = round_up<int64_t>(line.cells, 7) < round_up<int64_t>(line.cells, 8);
  sevens ? Tiling<Taps, Stride, 7>::template run<How>(line) : Tiling<Taps, Stride, 8>::template run<How>(line);
}

template <Kind How>
void run_as(const ConvLine& line) {
  const WindowAxis& along = line.along;
  if constexpr (kLanes > 1) {
    if (along.dilation == 1 && (How >= Kind::one_group || line.channels >= kLanes)) {
      if (along.size % 3 == 0 && along.stride == 1) return run_tiled<How, 3, 1>(line);
      if (along.size % 3 == 0 && along.stride == 2) return run_tiled<How, 3, 2>(line);
      if constexpr (How != Kind::small_groups) {
        if (along.size % 5 == 0 && along.stride == 1) return run_tiled<How, 5, 1>(line);
      }
      if constexpr (How == Kind::depthwise) {
        if (along.size % 5 == 0 && along.stride == 2) return run_tiled<How, 5, 2>(line);
        if (along.size % 7 == 0 && along.stride == 1) return run_tiled<How, 7, 1>(line);
      }
    }
  }
  if constexpr (How < Kind::one_group) Tiling<1, 1, 8>::run<How>(line);
}

void ConvolveLine(const ConvLine& line) {
#if HWY_TARGET <= HWY_AVX3
  if (!line.is_lanewise && line.group_inputs == 3) return run_as<Kind::of_three>(line);
  if (!line.is_lanewise && line.group_inputs % 4 == 0)
    return line.group_outputs <= kLanes / 2 ? run_as<Kind::in_halves>(line) : run_as<Kind::by_fours>(line);
#endif
  if constexpr (kLanes > 1) {
    if (!line.is_lanewise) return run_as<Kind::one_group>(line);
    if (line.group_inputs > 1) return run_as<Kind::small_groups>(line);
  }
  run_as<Kind::depthwise>(line);
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(ConvolveLine);

bool has_line_tiling(const WindowAxis& along) {
  return isa().lanes > 1 && along.dilation == 1 &&
         ((along.size % 3 == 0 && along.stride <= 2) || (along.size % 5 == 0 && along.stride == 1));
}

int64_t line_table_size(int64_t taps) { return 8 * taps; }

void convolve_line(const ConvLine& line) {
#if HWY_TARGETS & HWY_AVX2
  // The tilings need a whole vector of channels.
  if (line.is_lanewise && line.group_inputs == 1 && line.channels < isa().lanes && line.channels >= 8)
    return N_AVX2::ConvolveLine(line);
#endif
  HWY_DYNAMIC_DISPATCH(ConvolveLine)(line);
}

}  // namespace inferry::cpu
#endif
