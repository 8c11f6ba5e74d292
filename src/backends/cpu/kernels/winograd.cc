#include "backends/cpu/kernels/winograd.h"

#include <algorithm>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// The one-dimensional transforms. Each interpolates at kPoints and at infinity.
template <int M>
struct Transform;

template <>
struct Transform<2> {
  static constexpr std::array<double, 3> kPoints{0, 1, -1};

  static HWY_INLINE void input(const Vector* d, Vector* v) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void output(const Vector* p, Vector* y) {
    y[0] = p[0] + p[1] + p[2];
    y[1] = p[1] - p[2] + p[3];
  }
};

// The points lie evenly around 1, which keeps the rounding error lower than the usual 1 and 2 do.
template <>
struct Transform<4> {
  static constexpr double kNear = std::numbers::sqrt2 / 2;
  static constexpr double kFar = std::numbers::sqrt2;
  static constexpr std::array<double, 5> kPoints{0, kNear, -kNear, kFar, -kFar};

  static HWY_INLINE void input(const Vector* d, Vector* v) {
    const Vector near_even = hn::NegMulAdd(splat(2), d[2], d[4]);
    const Vector near_odd = hn::NegMulAdd(splat(2), d[1], d[3]);
    const Vector far_even = hn::NegMulAdd(splat(0.5), d[2], d[4]);
    const Vector far_odd = hn::NegMulAdd(splat(0.5), d[1], d[3]);
    v[0] = hn::NegMulAdd(splat(2.5), d[2], d[0] + d[4]);
    v[1] = hn::MulAdd(splat(kNear), near_odd, near_even);
    v[2] = hn::NegMulAdd(splat(kNear), near_odd, near_even);
    v[3] = hn::MulAdd(splat(kFar), far_odd, far_even);
    v[4] = hn::NegMulAdd(splat(kFar), far_odd, far_even);
    v[5] = hn::NegMulAdd(splat(2.5), d[3], d[1] + d[5]);
  }
  static HWY_INLINE void output(const Vector* p, Vector* y) {
    const Vector near_sum = p[1] + p[2];
    const Vector far_sum = p[3] + p[4];
    const Vector near_difference = (p[1] - p[2]) * splat(kNear);
    const Vector far_difference = (p[3] - p[4]) * splat(kFar);
    y[0] = p[0] + near_sum + far_sum;
    y[1] = near_difference + far_difference;
    y[2] = hn::MulAdd(splat(0.5), near_sum, far_sum + far_sum);
    y[3] = hn::MulAdd(splat(0.5), near_difference, hn::MulAdd(splat(2), far_difference, p[5]));
  }
};

// Row i evaluates a filter of three taps at point i, and divides by that point's Lagrange denominator.
template <int M>
constexpr std::array<std::array<float, 3>, M + 2> filter_matrix() {
  std::array<std::array<float, 3>, M + 2> rows{};
  for (int i = 0; const double point : Transform<M>::kPoints) {
    double denominator = 1;
    for (const double other : Transform<M>::kPoints) denominator *= other == point ? 1 : point - other;
    rows[i++] = {static_cast<float>(1 / denominator), static_cast<float>(point / denominator),
                 static_cast<float>(point * point / denominator)};
  }
  rows[M + 1] = {0, 0, 1};
  return rows;
}

// Three taps at every point. Points come in pairs of opposite sign, which share the even taps' sum.
template <int M>
HWY_INLINE void transform_taps(Vector a, Vector b, Vector c, Vector* values) {
  static constexpr auto kMatrix = filter_matrix<M>();
  values[0] = splat(kMatrix[0][0]) * a;
  INFERRY_UNROLL
  for (int i = 1; i < M + 1; i += 2) {
    const Vector even = hn::MulAdd(splat(kMatrix[i][0]), a, splat(kMatrix[i][2]) * c);
    values[i] = hn::MulAdd(splat(kMatrix[i][1]), b, even);
    values[i + 1] = hn::NegMulAdd(splat(kMatrix[i][1]), b, even);
  }
  values[M + 1] = c;
}

template <int M>
void transform_weights(int row, const float* panel, int64_t count, float* out, int64_t position_stride) {
  static constexpr auto kMatrix = filter_matrix<M>();
  const auto transform = [=](auto column) INFERRY_INLINE_LAMBDA {
    for (int64_t at = 0; at < count; at += kLanes) {
      Vector values[M + 2];
      transform_taps<M>(column(panel + at), column(panel + count + at), column(panel + 2 * count + at), values);
      INFERRY_UNROLL
      for (int j = 0; j < M + 2; ++j) Whole::store(values[j], out + j * position_stride + at);
    }
  };
  const Vector top = splat(kMatrix[row][0]);
  const Vector middle = splat(kMatrix[row][1]);
  const Vector bottom = splat(kMatrix[row][2]);
  if (row == 0) return transform([=](const float* tap) INFERRY_INLINE_LAMBDA { return top * Whole::load(tap); });
  if (row == M + 1)
    return transform([=](const float* tap) INFERRY_INLINE_LAMBDA { return Whole::load(tap + 6 * count); });
  transform([=](const float* tap) INFERRY_INLINE_LAMBDA {
    return hn::MulAdd(top, Whole::load(tap),
                      hn::MulAdd(middle, Whole::load(tap + 3 * count), bottom * Whole::load(tap + 6 * count)));
  });
}

// A pixel's energy is the sum of its squares, each scaled by how much the filter makes of that channel.
template <int N>
HWY_INLINE void measure_column(WinogradPatch& patch, int x, const float* sensitivity) {
  Vector sums[N];
  INFERRY_UNROLL
  for (int y = 0; y < N; ++y) sums[y] = splat(0);
  for (const PatchPart& part : patch.parts) {
    for_vectors(0, part.channels, [&](auto io, int64_t channel) INFERRY_INLINE_LAMBDA {
      const Vector scale = io.load(sensitivity + part.first_channel + channel);
      INFERRY_UNROLL
      for (int y = 0; y < N; ++y) {
        const Vector value = io.load(part.pixels[y * N + x] + channel) * scale;
        sums[y] = hn::MulAdd(value, value, sums[y]);
      }
    });
  }
  if constexpr (kLanes >= N) {
    HWY_ALIGN float totals[kLanes];
    Whole::store(combine_each(sums, N, kAdd), totals);
    std::copy_n(totals, N, &patch.energies[x * N]);
  } else {
    INFERRY_UNROLL
    for (int y = 0; y < N; ++y) patch.energies[x * N + y] = sum_of_lanes(sums[y]);
  }
}

template <int M>
bool is_even(WinogradPatch& patch, const float* sensitivity) {
  // Rounding errors scale with the whole patch, which has 4 times the energy of one window if it is even.
  constexpr float kMaxEnergyRatio = 256;
  constexpr int kN = M + 2;
  auto& energies = patch.energies;  // Column by column.
  if (patch.follows_last) std::copy_n(&energies[M * kN], 2 * kN, energies.begin());
  for (int x = patch.follows_last ? 2 : 0; x < kN; ++x) measure_column<kN>(patch, x, sensitivity);

  float total = 0;
  for (int x = 0; x < kN; ++x) {
    float column = 0;
    for (int y = 0; y < kN; ++y) column += energies[x * kN + y];
    total += column;
  }
  float weakest = std::numeric_limits<float>::infinity();
  for (int x = 0; x < patch.columns; ++x) {
    float rows[kN];
    for (int y = 0; y < kN; ++y)
      rows[y] = energies[x * kN + y] + energies[(x + 1) * kN + y] + energies[(x + 2) * kN + y];
    for (int y = 0; y < patch.rows; ++y) weakest = std::min(weakest, rows[y] + rows[y + 1] + rows[y + 2]);
  }
  return total < std::numeric_limits<float>::infinity() && total <= kMaxEnergyRatio * weakest;
}

template <int M>
HWY_INLINE void transform_part(const PatchPart& part, float* out, int64_t position_stride) {
  constexpr int kN = M + 2;
  for_vectors(0, part.channels, [&](auto io, int64_t channel) INFERRY_INLINE_LAMBDA {
    Vector columns[kN][kN];
    Vector line[kN];
    for (int x = 0; x < kN; ++x) {
      INFERRY_UNROLL
      for (int y = 0; y < kN; ++y) line[y] = io.load(part.pixels[y * kN + x] + channel);
      if (x >= 2) {  // What the next tile adds.
        INFERRY_UNROLL
        for (int y = 0; y < kN; ++y) __builtin_prefetch(part.pixels[y * kN + x] + channel + M * part.channels);
      }
      Transform<M>::input(line, columns[x]);
    }
    float* to = out + channel;
    for (int y = 0; y < kN; ++y) {
      Vector result[kN];
      INFERRY_UNROLL
      for (int x = 0; x < kN; ++x) line[x] = columns[x][y];
      Transform<M>::input(line, result);
      INFERRY_UNROLL
      for (int x = 0; x < kN; ++x, to += position_stride) io.store(result[x], to);
    }
  });
}

template <int M>
bool transform_input(WinogradPatch& patch, const float* sensitivity, float* out, int64_t position_stride) {
  const bool even = is_even<M>(patch, sensitivity);
  for (const PatchPart& part : patch.parts) transform_part<M>(part, out + part.first_channel, position_stride);
  return even;
}

template <int M>
void transform_output(const WinogradTile& given) {
  constexpr int kN = M + 2;
  const WinogradTile tile = given;  // A copy, which the compiler knows that no store can change.
  for_vectors(0, tile.channels, [&](auto io, int64_t channel) INFERRY_INLINE_LAMBDA {
    Vector columns[kN][M];
    Vector line[kN];
    for (int x = 0; x < kN; ++x) {
      INFERRY_UNROLL
      for (int y = 0; y < kN; ++y) line[y] = io.load(tile.products + (y * kN + x) * tile.position_stride + channel);
      Transform<M>::output(line, columns[x]);
    }
    const Vector bias = io.load(tile.finish.bias + channel);
    for (int y = 0; y < tile.rows; ++y) {
      Vector result[M];
      INFERRY_UNROLL
      for (int x = 0; x < kN; ++x) line[x] = columns[x][y];
      Transform<M>::output(line, result);
      const int64_t offset = y * tile.row_stride + channel;
      INFERRY_UNROLL
      for (int x = 0; x < M; ++x) {
        result[x] = result[x] + bias;
        if (tile.finish.residual != nullptr && x < tile.columns) {
          result[x] = result[x] + io.load(tile.finish.residual + offset + x * tile.pixel_stride);
        }
      }
      activate<M>(result, tile.finish.activation,
                  [&](const float* row, int /*i*/) INFERRY_INLINE_LAMBDA { return io.load(row + channel); });
      INFERRY_UNROLL
      for (int x = 0; x < M; ++x) {
        prefetch_to_write(tile.out + offset + (x + M) * tile.pixel_stride);  // For the next tile.
        if (x < tile.columns) io.store(result[x], tile.out + offset + x * tile.pixel_stride);
      }
    }
  });
}

void TransformWeights(int m, int row, const float* panel, int64_t count, float* out, int64_t position_stride) {
  (m == 2 ? transform_weights<2> : transform_weights<4>)(row, panel, count, out, position_stride);
}

bool TransformInput(int m, WinogradPatch& patch, const float* sensitivity, float* out, int64_t position_stride) {
  return (m == 2 ? transform_input<2> : transform_input<4>)(patch, sensitivity, out, position_stride);
}

void TransformOutput(int m, const WinogradTile& tile) { (m == 2 ? transform_output<2> : transform_output<4>)(tile); }

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(TransformWeights);
HWY_EXPORT(TransformInput);
HWY_EXPORT(TransformOutput);

void winograd_weights(int m, int row, const float* panel, int64_t count, float* out, int64_t position_stride) {
  HWY_DYNAMIC_DISPATCH(TransformWeights)(m, row, panel, count, out, position_stride);
}
bool winograd_input(int m, WinogradPatch& patch, const float* sensitivity, float* out, int64_t position_stride) {
  return HWY_DYNAMIC_DISPATCH(TransformInput)(m, patch, sensitivity, out, position_stride);
}
void winograd_output(int m, const WinogradTile& tile) { HWY_DYNAMIC_DISPATCH(TransformOutput)(m, tile); }

}  // namespace inferry::cpu
#endif
