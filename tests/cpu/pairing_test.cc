#include <cmath>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/packing.h"
#include "cpu/trial.h"
#include "ops/conv.h"

namespace inferry {
namespace {

// Each addition after an outlier rounds at its size. One that spread to other outputs would be a hundred times over
// this.
constexpr double kBesideOutliers = 1e-5;

using Entry = std::function<float(int64_t row, int64_t column)>;

Tensor matrix(int64_t rows, int64_t columns, const Entry& entry) {
  Tensor result(ElementType::f32, {rows, columns});
  for (int64_t i = 0; float& value : result.values<float>()) {
    value = entry(i / columns, i % columns);
    ++i;
  }
  return result;
}

float noise(Trial& t) { return static_cast<float>(t.between(-999'999, 999'999)) * 1e-6F; }

float power_of_ten(int64_t index, int widest) {
  return std::pow(10.0F, static_cast<float>(index * 7 % (2 * widest + 1) - widest));
}

// The bound is on the terms that each output really has, as a plain product's is.
void check_product(Trial& t, const Entry& x, const Entry& w, double tolerance) {
  const int64_t depth = t.one_in(6) ? t.between(1100, 1300) : t.between(64, 300);
  const Tensor weights = matrix(depth, t.between(96, 200), w);
  t.given(matrix(t.between(1, 40), depth, x));
  t.expect_sums_close([&](Builder& b, const Values& in) { return Values{matmul(b, in[0], b.constant(weights))}; },
                      [&](Builder& b, const Values& in) {
                        return Values{matmul(b, in[0], unary(b, UnaryKind::abs, b.constant(weights)))};
                      },
                      tolerance);
}

TEST(Pairing, ServesDenseWeightsAlone) {
  Trial t(0);
  WeightStore store(0);
  const auto form_of = [&](const Entry& entry) {
    return cpu::Packed(packed(store, cpu::Pack{}, matrix(128, 128, entry))).form;
  };
  EXPECT_EQ(form_of([&](auto k, auto j) { return noise(t) * power_of_ten(k, 4) * power_of_ten(j, 4); }),
            cpu::isa().pairs_products ? cpu::Form::balanced : cpu::Form::floats);
  EXPECT_EQ(form_of([&](auto k, auto j) { return k <= j / 2 ? noise(t) : 0; }), cpu::Form::floats);
  EXPECT_EQ(form_of([&](auto k, auto j) { return k + j == 0 ? 3e38F : noise(t); }), cpu::Form::floats);
}

TEST(Pairing, RowsChannelsAndColumnsOfAnyScale) {
  for_trials(30, [](Trial& t) {
    const int widest = t.pick({0, 3, 8});
    const float all = t.pick({1.0F, 1.0F, 1e-16F, 1e18F});
    const auto x = [&](auto i, auto k) {
      return all * std::abs(noise(t)) * power_of_ten(i, 3) * power_of_ten(k, widest);
    };
    const auto w = [&](auto k, auto j) {
      return k == 5 || j == 7 ? 0 : noise(t) * power_of_ten(j, 3) / power_of_ten(k, widest);
    };
    check_product(t, x, w, 5e-7);
  });
}

TEST(Pairing, OutliersSpoilOnlyWhatReadsThem) {
  for_trials(30, [](Trial& t) {
    const int64_t count = t.between(1, 2);
    const auto x = [&](auto i, auto k) { return k / count == i / 2 && i % 4 == 0 ? 1e7F : noise(t); };
    check_product(t, x, [&](auto k, auto j) { return k / count == j % 20 ? 0 : 1.5F + noise(t); }, kBesideOutliers);
  });
}

TEST(Pairing, SomeColumnsReadFewInputs) {
  for_trials(20, [](Trial& t) {
    const auto x = [&](auto, auto k) { return k < 32 ? 1e6F * noise(t) : noise(t); };
    check_product(t, x, [&](auto k, auto j) { return j % 128 == 9 && k < 32 ? 0 : noise(t); }, kBesideOutliers);
  });
}

TEST(Pairing, WholeNumbersAndSingleTermsAreExact) {
  for_trials(10, [](Trial& t) {
    const auto whole = [&](auto, auto) { return static_cast<float>(t.between(-99, 99)); };
    check_product(t, whole, whole, 0);
  });
  for_trials(10, [](Trial& t) {
    check_product(t, [](auto i, auto k) { return k == 2 * i ? 1.0F : 0; }, [&](auto, auto) { return noise(t); }, 0);
  });
}

TEST(Pairing, Convolutions) {
  for_trials(16, [](Trial& t) {
    const int64_t size = t.pick<int64_t>({1, 3, 3});
    const WindowAxis axis{size, t.pick<int64_t>({1, 1, 2}), 1, size / 2, size / 2};
    const Conv op{{{axis, axis}}, t.pick<int64_t>({1, 1, 2})};
    const int64_t channels = t.between(64, 81);
    const int64_t outputs = op.groups * t.between(96, 140);
    t.data({1, t.between(5, 16), t.between(5, 16), op.groups * channels});
    t.weights({outputs, channels, size, size});
    t.weights({outputs});
    const auto recipe = [&](Builder& b, const Values& in) { return b.emit_all(op, in); };
    t.expect_sums_close(recipe, recipe, 5e-6);
  });
}

}  // namespace
}  // namespace inferry
