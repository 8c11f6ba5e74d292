#include "backends/cpu/kernels/gemm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/pairing.h"
#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// How much of b is worked through at a time, or up to twice as much. It stays in a 256 KiB second-level cache beside
// the next piece. An in-order core would stall on each load from there, so on ARM it stays in a first level of 32 KiB.
constexpr int64_t kPieceFloats = (HWY_ARCH_ARM ? 2 : 16) * int64_t{1024};
constexpr int kLineBytes = 64;
constexpr int kLineFloats = kLineBytes / sizeof(float);

// Weights are fetched ahead into the second-level cache. Under AVX-512 they stream faster by way of the first.
constexpr int kLocality = HWY_TARGET <= HWY_AVX3 ? 3 : 2;

struct alignas(kLineBytes) Line {
  float words[kLineFloats];
};

// A lone row has too few sums in one panel to hide the latency of a multiply-add, so it takes several panels at once.
// ARMv7 has no registers for more, and with AVX-512 one panel is all that the second-level cache can deliver.
constexpr int kWideVectors = HWY_ARCH_ARM_V7 || HWY_TARGET <= HWY_AVX3 ? 4 : 8;

// Some rows of a, times some whole panels of b or the last, narrower one.
struct Strip {
  const float* a;
  int64_t a_stride;
  const float* b;
  int64_t panel_stride;
  int64_t depth;
  float* c;
  int64_t c_stride;
  int64_t columns;
  Finish finish;
  bool accumulates;  // c holds the sums over an earlier part of the depth.
  // The next piece of b is fetched a little at each step, spread evenly over the strips of this piece.
  uintptr_t ahead;
  int64_t ahead_step;
  int64_t next_c;    // The offset of the next strip of c, or 0 after the last.
  int64_t trailers;  // How far along the depth they are, for operands that have them.
  bool is_last;      // Of the depth's pieces.
  bool from_the_end;
};

template <Operands Kind, int Rows, int Vectors, bool Ragged>
HWY_INLINE void multiply_tile(Strip& strip, int64_t column) {
  constexpr int kWidth = std::min(Vectors, kPanelVectors) * kLanes;
  const Part last{strip.columns - column - (Vectors - 1) * kLanes};
  const auto load = [&](const float* row, int v) INFERRY_INLINE_LAMBDA {
    return Ragged && v == Vectors - 1 ? last.load(row + v * kLanes) : Whole::load(row + v * kLanes);
  };
  const int64_t c_stride = strip.c_stride;
  float* const c = strip.c + column;

  // Another core may hold these lines, and with a small depth the stores would come too soon after the request.
  INFERRY_UNROLL
  for (int r = 0; r < Rows; ++r) {
    INFERRY_UNROLL
    for (int i = 0; i < Vectors * kLanes; i += kLineFloats) prefetch_to_write(c + strip.next_c + r * c_stride + i);
  }

  // Two bases and one stride address all six rows, which leaves the other integer registers free.
  const int64_t a_stride = strip.a_stride;
  const float* upper = strip.a;
  const float* lower = strip.a + (Rows > 3 ? 3 * a_stride : 0);
  const float* const panels = strip.b + column / kPanelWidth * strip.panel_stride;
  const float* b = panels;
  const int64_t panel_stride = strip.panel_stride;
  const auto vector_of = [&](const float* row, int v) INFERRY_INLINE_LAMBDA {
    return Whole::load(row + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes);
  };
  const auto bias_of = [&](int v) INFERRY_INLINE_LAMBDA {
    return strip.finish.bias != nullptr ? load(strip.finish.bias + column, v) : splat(0);
  };
  Vector sums[Rows * Vectors];
  INFERRY_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Vector bias = Kind == Operands::floats && !strip.accumulates ? bias_of(v) : splat(0);
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r * Vectors + v] = bias;
  }

  constexpr bool kMayPair = is_paired(Kind, Rows, 0);
  const float* const row_trailers = strip.a + strip.trailers;
  const float* const column_trailers = panels + strip.trailers * kWidth;
  bool is_pairing = kMayPair;
  if constexpr (kMayPair && Kind == Operands::balanced) {
    float corrections = column_trailers[kWidth];
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) corrections += is_paired(Kind, Rows, r) ? row_trailers[r * a_stride + 1] : -0.0F;
    is_pairing = !std::isnan(corrections);
  }

  const auto row_of = [&](int r)
                          INFERRY_INLINE_LAMBDA { return r < 3 ? upper + r * a_stride : lower + (r - 3) * a_stride; };
  const auto step = [&](int k) INFERRY_INLINE_LAMBDA {
    Vector weights[Vectors];
    INFERRY_UNROLL
    for (int v = 0; v < Vectors; ++v) weights[v] = vector_of(b + k * kWidth, v);
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Vector x = splat(row_of(r)[k]);
      INFERRY_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r * Vectors + v] = add_product<Kind>(x, weights[v], sums[r * Vectors + v]);
    }
  };
  // A lone row under AVX-512 has no time to spare for fetching ahead.
  constexpr int kLinesPerStep =
      Rows == 1 && HWY_TARGET <= HWY_AVX3 ? 0 : ceil_div<int>(kWidth * sizeof(float), kLineBytes);
  uintptr_t ahead = strip.ahead;
  const int64_t ahead_step = strip.ahead_step;
  const float* const end = upper + strip.depth;
#if HWY_TARGET <= HWY_AVX3
  if constexpr (Kind == Operands::floats && Vectors == 1) {
    const int64_t steps = strip.depth / 2 * 2;
    last.lanes > kLanes / 2 ? add_thin_products<Rows, 2>(row_of, b, steps, sums)
                            : add_thin_products<Rows, 1>(row_of, b, steps, sums);
    upper += steps;
    lower += steps;
    b += steps * kWidth;
  }
#endif
  for (const float* const even = kMayPair && !is_pairing ? upper : end - strip.depth % 2; upper != even;
       upper += 2, lower += 2, b += 2 * kWidth) {
    INFERRY_UNROLL
    for (int line = 0; line < kLinesPerStep; ++line, ahead += ahead_step) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, kLocality);  // NOLINT(performance-no-int-to-ptr)
    }
#if HWY_TARGET == HWY_NEON
    // Loads take an in-order core's time from the arithmetic, so one load serves a row for both steps.
    float32x2_t pairs[Rows];
    INFERRY_UNROLL
    for (int r = 0; r < Rows; ++r) pairs[r] = vld1_f32(row_of(r));
    add_lane_products<Kind, 0, Rows, Vectors>(
        pairs, [&](int v) INFERRY_INLINE_LAMBDA { return vector_of(b, v); }, sums);
    add_lane_products<Kind, 1, Rows, Vectors>(
        pairs, [&](int v) INFERRY_INLINE_LAMBDA { return vector_of(b + kWidth, v); }, sums);
#else
#if HWY_TARGET <= HWY_AVX3
    if constexpr (kMayPair) {
      add_paired_products<Kind, Rows, Vectors>(row_of, b, sums);
      continue;
    }
#endif
    step(0);
    step(1);
#endif
  }
  if constexpr (kMayPair) {
    for (; upper != end; ++upper, ++lower, b += kWidth) step(0);
  } else if (upper != end) {
    step(0);
  }
  strip.ahead = ahead;

  const auto add = [&](const float* rows, auto sum) INFERRY_INLINE_LAMBDA {
    INFERRY_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) sums[i] = sum(sums[i], load(rows + i / Vectors * c_stride, i % Vectors));
  };
  if (strip.accumulates) add(c, [](Vector x, Vector y) INFERRY_INLINE_LAMBDA { return add_sums<Kind>(x, y); });
  if (Kind != Operands::floats && strip.is_last) {
    if (is_pairing) {
      INFERRY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        if (!is_paired(Kind, Rows, i / Vectors)) continue;
        const Vector of_row = splat(row_trailers[i / Vectors * a_stride + 1]);
        sums[i] = add_sums<Kind>(sums[i], add_sums<Kind>(of_row, vector_of(column_trailers + kWidth, i % Vectors)));
      }
    }
    INFERRY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Vector bias = bias_of(v);
      const Vector scales = vector_of(column_trailers, v);
      INFERRY_UNROLL
      for (int r = 0; r < Rows; ++r) {
        Vector& sum = sums[r * Vectors + v];
        if constexpr (are_narrow(Kind)) sum = hn::ConvertTo(Floats(), hn::BitCast(Words(), sum));
        sum = hn::MulAdd(sum * scales, splat(row_trailers[r * a_stride]), bias);
      }
    }
  }
  if (strip.finish.residual != nullptr) add(strip.finish.residual + column, kAdd);
  activate<Rows * Vectors>(sums, strip.finish.activation, [&](const float* row, int i) INFERRY_INLINE_LAMBDA {
    return load(row + column, i % Vectors);
  });
  INFERRY_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
    float* const to = c + i / Vectors * c_stride + i % Vectors * kLanes;
    Ragged&& i % Vectors == Vectors - 1 ? last.store(sums[i], to) : Whole::store(sums[i], to);
  }
}

// The last panel, of at most this many vectors.
template <Operands Kind, int Rows, int Vectors>
HWY_NOINLINE void multiply_last_panel(Strip& strip, int64_t column) {
  const int64_t left = strip.columns - column;
  if constexpr (Vectors > 1) {
    if (left <= (Vectors - 1) * kLanes) return multiply_last_panel<Kind, Rows, Vectors - 1>(strip, column);
  }
  // Where a partial store costs no more than a whole one, one copy of the code serves both.
  if constexpr (Vectors < kPanelVectors && HWY_TARGET > HWY_AVX3) {
    if (left == Vectors * kLanes) return multiply_tile<Kind, Rows, Vectors, false>(strip, column);
  }
  multiply_tile<Kind, Rows, Vectors, (kLanes > 1)>(strip, column);
}

template <Operands Kind, int Rows>
HWY_NOINLINE void multiply_strip(Strip& strip) {
  int64_t column = 0;
  if constexpr (Rows == 1) {
    constexpr int64_t kWide = kWideVectors * kLanes;
    for (const int64_t last = strip.columns / kWide * kWide - kWide; column <= last; column += kWide)
      multiply_tile<Kind, 1, kWideVectors, false>(strip, strip.from_the_end ? last - column : column);
  }
  if constexpr (Rows > 1 || kWideVectors > kPanelVectors) {
    for (; column + kPanelWidth <= strip.columns; column += kPanelWidth)
      multiply_tile<Kind, Rows, kPanelVectors, false>(strip, column);
  }
  if (column < strip.columns) multiply_last_panel<Kind, Rows, kPanelVectors>(strip, column);
}

// All rows, times the piece of b that is `columns` wide from `column` and `depth` deep from `k`.
template <Operands Kind>
void multiply_piece(const Gemm& g, int64_t column, int64_t columns, int64_t k, int64_t depth) {
  constexpr auto kByRows = []<int... Index>(std::integer_sequence<int, Index...>) {
    return std::array<void (*)(Strip&), kGemmRows>{multiply_strip<Kind, Index + 1>...};
  }(std::make_integer_sequence<int, kGemmRows>());
  const bool is_first = k == 0;
  const bool is_last = k + depth == g.depth;
  const int64_t strips = ceil_div(g.rows, kGemmRows);
  const int64_t width = round_up(columns, kLanes);
  const int64_t panel_rows = g.depth + (Kind == Operands::floats ? 0 : kTrailerWords);
  const float* const b = g.b.data + column * panel_rows + k * width;
  const bool has_next = g.b_continues || !is_last || column + columns < g.columns;

  Strip strip{g.a + k, g.a_stride, b, panel_rows * kPanelWidth, depth, g.c + column, g.c_stride, columns};
  strip.finish = g.finish.at(column, column);
  if (!is_last) strip.finish = {strip.finish.bias};
  strip.accumulates = !is_first;
  strip.trailers = g.depth - k;
  strip.is_last = is_last;
  strip.from_the_end = g.from_the_end;
  strip.ahead = reinterpret_cast<uintptr_t>(has_next ? b + depth * width : b);
  strip.ahead_step =
      has_next && strips > 1 ? ceil_div<int64_t>(2 * std::min<int64_t>(kLineBytes, kPanelWidth * 4), strips) : 0;

  // The strips are as even as can be, since one of very few rows would run at a fraction of the speed.
  const int64_t shortest = g.rows / strips;
  for (int64_t index = 0; index < strips; ++index) {
    const int64_t rows = shortest + (index < g.rows % strips ? 1 : 0);
    strip.next_c = index + 1 < strips ? std::min(rows, shortest) * g.c_stride : 0;
    kByRows[rows - 1](strip);
    strip.a += rows * g.a_stride;
    strip.c += rows * g.c_stride;
    strip.finish = strip.finish.at(rows * g.c_stride, 0);
  }
}

// The depth is given in words.
template <Operands Kind>
void multiply_pieces(const Gemm& g) {
  // With one strip, no part of b is used twice, and there is nothing to keep in the cache.
  if (g.rows <= kGemmRows || g.depth == 0) return multiply_piece<Kind>(g, 0, g.columns, 0, g.depth);
  const int64_t piece_columns = std::max<int64_t>(kPieceFloats / (g.depth * kPanelWidth), 1) * kPanelWidth;
  const int64_t piece_depth =
      round_up<int64_t>(ceil_div(g.depth, ceil_div(g.depth * kPanelWidth, 2 * kPieceFloats)), 2);
  for (int64_t column = 0; column < g.columns; column += piece_columns) {
    for (int64_t k = 0; k < g.depth; k += piece_depth) {
      multiply_piece<Kind>(g, column, std::min(piece_columns, g.columns - column), k,
                           std::min(piece_depth, g.depth - k));
    }
  }
}

void Multiply(const Gemm& product) {
  if (product.rows == 0) return;
  const Form form = product.b.form;
  if (form == Form::floats) return multiply_pieces<Operands::floats>(product);
  Gemm g = product;
  g.depth = words_for(form, product.depth);
  if (!g.a_is_prepared) {
    // Callers take a block of rows at a time, so this stays about the size of a cache.
    thread_local std::vector<Line> lines;
    g.a_stride = round_up<int64_t>(g.depth + kTrailerWords, kLineFloats);
    lines.resize(std::max<size_t>(lines.size(), g.rows * g.a_stride / kLineFloats));
    const RowsToPrepare rows{product.a, product.a_stride, lines.front().words, g.a_stride, g.rows, product.depth};
    form == Form::narrow ? narrow_rows(rows, g.a_step) : balance_rows(rows, g.b.balance_end - g.depth);
    g.a = rows.out;
  }
  if (kCanPair) {
    if (form == Form::balanced) return multiply_pieces<kCanPair ? Operands::balanced : Operands::floats>(g);
    if (isa().pairs_products) return multiply_pieces<kCanPair ? Operands::narrow_paired : Operands::floats>(g);
  }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (HWY_TARGET == HWY_AVX2 ? __builtin_cpu_supports("avxvnni") : __builtin_cpu_supports("avx512vnni"))
    return multiply_pieces<Operands::narrow_by_vnni>(g);
#endif
  multiply_pieces<kHasNarrowProducts ? Operands::narrow : Operands::floats>(g);
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(Multiply);

void gemm(const Gemm& product) { HWY_DYNAMIC_DISPATCH(Multiply)(product); }

}  // namespace inferry::cpu
#endif
