#include <cmath>

#include "cpu/trial.h"
#include "ops/conv.h"
#include "ops/recurrent.h"

namespace inferry {
namespace {

// Smooth and finite, unlike Trial::data().
void give_wave(Trial& t, const Shape& shape, float scale) {
  Tensor x(ElementType::f32, shape);
  for (auto step = static_cast<float>(t.between(0, 99)); float& value : x.values<float>())
    value = scale * std::sin(step += 0.7F);
  t.given(x);
}

// Rounding each operand to int16 of a norm of 32,760 and 65,000 costs about 1e-5 for each square root of the depth.
double tolerance_at(int64_t depth) { return 3e-5 * std::sqrt(depth); }

TEST(Narrow, ProductsOfAnySizeAndScale) {
  for_trials(60, [](Trial& t) {
    const int64_t depth = t.one_in(8) ? t.between(4100, 6000) : t.between(32, 300);
    give_wave(t, {t.between(1, 40), depth}, t.pick({1.0F, 1e-22F, 1e22F}));
    t.weights({depth, t.between(32, depth > 300 ? 50 : 200)}, t.pick({1.0F, 1e-9F}));
    t.expect_narrowed([](Builder& b, const Values& in) { return Values{matmul(b, in[0], in[1])}; },
                      tolerance_at(depth));
  });
}

TEST(Narrow, TheLargestSumDoesNotOverflow) {
  for (const int64_t depth : {33, 4999, 40'000}) {
    for_trials(1, [depth](Trial& t) {
      Tensor x(ElementType::f32, {7, depth});
      std::ranges::fill(x.values<float>(), 3.0F);
      t.given(x);
      const auto aligned = [depth](Builder& b, const Values& in) {
        Tensor weights(ElementType::f32, {depth, 32});
        std::ranges::fill(weights.values<float>(), -0.25F);
        return Values{matmul(b, in[0], b.constant(weights))};
      };
      t.expect_narrowed(aligned, tolerance_at(depth));
    });
  }
}

TEST(Narrow, Convolutions) {
  for_trials(24, [](Trial& t) {
    const int64_t size = t.pick<int64_t>({1, 3, 3});
    const WindowAxis axis{size, t.between(1, 2), 1, size / 2, size / 2};
    const Conv op{{{axis, axis}}, t.pick<int64_t>({1, 1, 2})};
    const int64_t channels = t.between(64, 81);
    const int64_t outputs = op.groups * t.between(32, 80);
    give_wave(t, {1, t.between(9, 20), t.between(9, 20), op.groups * channels}, 1);
    t.weights({outputs, channels, size, size});
    t.weights({outputs});
    // Winograd's transforms magnify the rounding of its shallower products.
    t.expect_narrowed([&](Builder& b, const Values& in) { return b.emit_all(op, in); },
                      2 * tolerance_at(size * size * channels));
  });
}

TEST(Narrow, RecurrentLayers) {
  for_trials(10, [](Trial& t) {
    const Recurrent op{t.pick({Cell::gru, Cell::gru_reset_after}), Direction::both};
    const int64_t rows = t.between(1, 9);
    const int64_t units = t.between(32, 45);
    give_wave(t, {5, rows, 33}, 1);
    for (const Shape& shape : {Shape{2, 3 * units, 33}, {2, 3 * units, units}, {2, 3 * units}, {2, rows, units}})
      t.weights(shape, 0.25F);
    const auto layer = [&](Builder& b, const Values& in) {
      const Value mask = filled(b, ElementType::boolean, 1, sizes_of(b, in[0], 0, 2));
      return b.emit_all(op, {in[0], in[1], in[2], in[3], in[3], mask, in[4]});
    };
    t.expect_narrowed(layer, tolerance_at(units));
  });
}

}  // namespace
}  // namespace inferry
