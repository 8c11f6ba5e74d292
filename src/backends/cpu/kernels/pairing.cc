#include "backends/cpu/kernels/pairing.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

#include "backends/cpu/kernels/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pairing.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// The power of two that is nearest in ratio, within these bounds.
HWY_INLINE Vector power_near(Vector x, float low, float high) {
  return hn::And(hn::Min(hn::Max(x * splat(std::numbers::sqrt2_v<float>), splat(low)), splat(high)), splat(kInfinity));
}

// The mean size of each of a vector of columns, whose rows are first multiplied by `factors`.
HWY_INLINE Vector mean_sizes(const float* columns, int64_t depth, int64_t width, const float* factors) {
  Vector sum = splat(0);
  Vector other_sum = splat(0);
  for (int64_t k = 0; k < depth; ++k) {
    const Vector weights = Whole::load(columns + k * width) * splat(factors != nullptr ? factors[k] : 1);
    sum = std::exchange(other_sum, sum + hn::Abs(weights));
  }
  return (sum + other_sum) * splat(1 / static_cast<float>(depth));
}

bool MeasurePanel(const float* panel, int64_t depth, int64_t width, float* sizes) {
  Vector per_column[kPanelVectors];
  for (int64_t v = 0; v < width / kLanes; ++v) {
    const Vector means = mean_sizes(panel + v * kLanes, depth, width, nullptr);
    if (!hn::AllTrue(Floats(), means < splat(1 / kSmallestScale))) return false;
    per_column[v] = splat(1) / hn::Max(means, splat(kSmallestScale));
  }
  for (int64_t first = 0; first < depth; first += kLanes) {
    const Part rows{std::min(kLanes, depth - first)};
    Vector sums[kLanes];
    for (int64_t row = 0; row < rows.lanes; ++row) {
      sums[row] = splat(0);
      for (int64_t v = 0; v < width / kLanes; ++v) {
        const Vector weights = Whole::load(panel + (first + row) * width + v * kLanes);
        sums[row] = hn::MulAdd(hn::Abs(weights), per_column[v], sums[row]);
      }
    }
    rows.store(rows.load(sizes + first) + combine_each(sums, rows.lanes, kAdd), sizes + first);
  }
  return true;
}

// Whole numbers are expected to give exact sums.
bool are_whole(const float* weights, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    if (!hn::AllTrue(Floats(), Whole::load(weights + i) == round(Whole::load(weights + i)))) return false;
  }
  return true;
}

// Balances a vector of columns, and returns whether they are even. A column gets rounding errors from every input, so
// it may be blind to one at most, which a row's own check covers, and nearly blind to an eighth.
bool balance_columns(float* columns, int64_t depth, int64_t width, const float* factors, float live_rows) {
  const Vector sizes = mean_sizes(columns, depth, width, factors);
  const Vector scales = power_near(sizes, kSmallestScale, 1 / kSmallestScale);
  const Vector per_scale = splat(1) / scales;
  const auto scaled = [&](int64_t k) INFERRY_INLINE_LAMBDA {
    if (k == depth) return splat(0);
    const Vector weights = Whole::load(columns + k * width) * splat(factors[k]) * per_scale;
    Whole::store(weights, columns + k * width);
    return weights;
  };
  Vector seen = splat(0);
  Vector well_seen = splat(0);
  Vector correction = splat(0);
  for (int64_t k = 0; k < depth; k += 2) {
    const Vector first = scaled(k);
    const Vector second = scaled(k + 1);
    const auto count_over = [&](float least) INFERRY_INLINE_LAMBDA {
      return hn::IfThenElseZero(hn::Abs(first) > splat(least), splat(1)) +
             hn::IfThenElseZero(hn::Abs(second) > splat(least), splat(1));
    };
    seen = seen + count_over(0x1p-20F);
    well_seen = well_seen + count_over(0x1p-8F);
    correction = hn::NegMulAdd(first, second, correction);
  }
  Whole::store(hn::IfThenZeroElse(sizes == splat(0), scales), columns + depth * width);
  Whole::store(correction, columns + (depth + 1) * width);
  const auto is_even = hn::And(seen >= splat(live_rows - 1), well_seen >= splat(live_rows * 7 / 8));
  return hn::AllTrue(Floats(), hn::Or(is_even, sizes < splat(kSmallestScale)));
}

bool BalancePanel(float* panel, int64_t depth, int64_t width, const float* factors, int64_t live_rows) {
  bool pairs = !are_whole(panel, depth * width);
  for (int64_t column = 0; column < width; column += kLanes)
    pairs = balance_columns(panel + column, depth, width, factors, static_cast<float>(live_rows)) && pairs;
  if (!pairs) panel[(depth + 1) * width] = NAN;
  return pairs;
}

// Up to kLanes rows. One that is nearly all one number would spread that number's rounding to outputs that barely
// read it.
HWY_INLINE void balance_some(const RowsToPrepare some, const float* balance) {
  if (some.rows < 1) return;
  constexpr float kMostOfOneNumber = 0.9F;
  constexpr float kWidestScale = 0x1p50F;
  Vector squares[kLanes];
  Vector peaks[kLanes];
  Vector products[kLanes];
  for (int64_t row = 0; row < some.rows; ++row) {
    Vector sum = splat(0);
    Vector other_sum = splat(0);
    Vector product = splat(0);
    Vector other_product = splat(0);
    Vector peak = splat(0);
    for_vectors(0, some.depth, [&](auto io, int64_t k) INFERRY_INLINE_LAMBDA {
      const Vector x = io.load(some.x + row * some.x_stride + k) * io.load(balance + k);
      sum = std::exchange(other_sum, hn::MulAdd(x, x, sum));
      product = std::exchange(other_product, hn::NegMulAdd(x, partners_of(x), product));
      peak = hn::Max(peak, hn::Abs(x));
      io.store(x, some.out + row * some.out_stride + k);
    });
    squares[row] = sum + other_sum;
    products[row] = product + other_product;
    peaks[row] = peak;
  }

  const Vector norms = hn::Sqrt(combine_each(squares, some.rows, kAdd));
  const Vector sizes = norms * splat(1 / std::sqrt(static_cast<float>(some.depth)));
  const Vector scales = power_near(sizes, 1 / kWidestScale, kWidestScale);
  const Vector factors = splat(1) / scales;
  const auto is_even = hn::And(combine_each(peaks, some.rows, kMax) < norms * splat(kMostOfOneNumber),
                               hn::And(sizes > splat(1 / kWidestScale), sizes < splat(kWidestScale)));
  const Vector corrections = combine_each(products, some.rows, kAdd) * factors * factors;
  HWY_ALIGN float lanes[3][kLanes];
  Whole::store(factors, lanes[0]);
  Whole::store(scales, lanes[1]);
  Whole::store(hn::IfThenElse(is_even, corrections, splat(NAN)), lanes[2]);
  for (int64_t row = 0; row < some.rows; ++row) {
    float* const out = some.out + row * some.out_stride;
    const Vector factor = splat(lanes[0][row]);
    for_vectors(0, some.depth,
                [&](auto io, int64_t k) INFERRY_INLINE_LAMBDA { io.store(io.load(out + k) * factor, out + k); });
    out[some.depth] = lanes[1][row];
    out[some.depth + 1] = lanes[2][row];
  }
}

// A lone row is never paired, so any scale serves that leaves its sums room.
HWY_INLINE void balance_lone_row(const RowsToPrepare row, const float* balance) {
  constexpr float kScale = 0x1p16F;
  for_vectors(0, row.depth, [&](auto io, int64_t k) INFERRY_INLINE_LAMBDA {
    io.store(io.load(row.x + k) * (io.load(balance + k) * splat(1 / kScale)), row.out + k);
  });
  row.out[row.depth] = kScale;
  row.out[row.depth + 1] = NAN;
}

void BalanceRows(const RowsToPrepare& all, const float* balance) {
  if (all.rows == 1) return balance_lone_row(all, balance);
  const int64_t most = rows_at_once(all.depth);
  for (int64_t row = 0; row < all.rows; row += most) balance_some(all.part(row, most), balance);
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(MeasurePanel);
HWY_EXPORT(BalancePanel);
HWY_EXPORT(BalanceRows);

bool pairing_pays(int64_t depth, int64_t columns) {
  // Each row has to be scaled and each sum scaled back, which a small product cannot make up for.
  return isa().pairs_products && depth >= 64 && columns >= 96;
}

bool measure_rows(const float* packed, int64_t depth, int64_t columns, float* sizes) {
  std::fill_n(sizes, depth, 0.0F);
  bool fits = true;
  for_each_panel(columns, [&](int64_t column, int64_t width) {
    fits = fits && HWY_DYNAMIC_DISPATCH(MeasurePanel)(packed + column * stored_depth(Form::balanced, depth), depth,
                                                      width, sizes);
  });
  return fits;
}

// The signs are random, or else the products within a row of positive numbers would add up to far more than the result.
void make_balance(std::span<float> sizes) {
  std::minstd_rand signs;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every load is to give the same answers.
  const float largest = std::ranges::max(sizes);
  for (float& size : sizes) {
    const float share = size < largest ? std::max(size / largest, kSmallestScale) : 1;
    size = std::ldexp(signs() % 2 == 0 ? 1.0F : -1.0F, std::ilogb(share * std::numbers::sqrt2_v<float>));
  }
}

int64_t balance_matrix(float* packed, int64_t depth, int64_t columns, const float* balance) {
  thread_local std::vector<float> factors;
  factors.resize(depth);
  std::transform(balance, balance + depth, factors.begin(), [](float size) { return 1 / size; });
  const int64_t live_rows =
      std::count_if(balance, balance + depth, [](float size) { return std::abs(size) > kSmallestScale; });
  int64_t paired = 0;
  for_each_panel(columns, [&](int64_t column, int64_t width) {
    float* const panel = packed + column * stored_depth(Form::balanced, depth);
    if (HWY_DYNAMIC_DISPATCH(BalancePanel)(panel, depth, width, factors.data(), live_rows)) paired += width;
  });
  return paired;
}

void balance_rows(const RowsToPrepare& rows, const float* balance) { HWY_DYNAMIC_DISPATCH(BalanceRows)(rows, balance); }

}  // namespace inferry::cpu
#endif
