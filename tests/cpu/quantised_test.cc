#include "backends/cpu/kernels/isa.h"
#include "cpu/trial.h"
#include "ops/conv.h"
#include "ops/formulas.h"

namespace inferry {
namespace {

using enum ElementType;

// As ONNX's QuantizeLinear and DequantizeLinear are imported.
Value quantised(Builder& b, Value x, double step, double zero_point) {
  const Value codes = clip(b, add(b, unary(b, UnaryKind::round, div(b, x, step)), zero_point), 0, 255);
  return mul(b, sub(b, cast(b, cast(b, codes, u8), f32), zero_point), step);
}

// Whole numbers times a power of two for each output, so that every sum is exact. `flaw` is added to the last.
Value whole_weights(Builder& b, const Shape& shape, int seed, float flaw = 0) {
  std::mt19937 engine(seed);
  Tensor weights(f32, shape);
  const int64_t depth = weights.size() / shape[0];
  for (int64_t i = 0; float& weight : weights.values<float>())
    weight = std::ldexp(static_cast<float>(engine() % 256) - 128, -static_cast<int>(i++ / depth % 5));
  weights.values<float>().back() += flaw;
  return b.constant(weights);
}

void give_finite(Trial& t, const Shape& shape) {
  for (float& value : t.data(shape).values<float>()) value = std::isnan(value) ? 0 : value;
}

bool ran_on_integers(const Trial& t) { return t.kernels().find("of whole numbers") != std::string::npos; }

TEST(Quantised, ConvolutionsAreExact) {
  for_trials(40, [](Trial& t) {
    const int64_t size = t.pick<int64_t>({1, 3});
    const WindowAxis axis{size, size == 3 ? 2 : t.between(1, 2), 1, size / 2, size / 2};
    const Shape weights{t.between(32, 70), t.between(32, 49), size, size};
    give_finite(t, {t.between(1, 2), t.between(1, 9), t.between(1, 9), weights[1]});
    const auto zero_point = static_cast<double>(t.between(0, 255));
    const auto seed = static_cast<int>(t.between(0, 999));
    const float flaw = t.one_in(5) ? 0x1p-6F : 0;
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Values inputs{quantised(b, in[0], 0x1p-7, zero_point), whole_weights(b, weights, seed, flaw),
                              b.constant(Tensor::zeros(f32, {weights[0]}))};
          return Values{b.emit(Conv{{{axis, axis}}}, inputs)};
        },
        0, flaw == 0 ? 0 : 1e-3);
    EXPECT_EQ(ran_on_integers(t), cpu::isa().has_narrow_products && flaw == 0) << t.kernels();
    EXPECT_EQ(t.kernels().find("Cast"), std::string::npos);
  });
}

TEST(Quantised, TheDeepestProductDoesNotOverflow) {
  for (const int64_t depth : {33'000, 34'000}) {
    for_trials(1, [depth](Trial& t) {
      Tensor x(f32, {2, depth});
      std::ranges::fill(x.values<float>(), 300.0F);
      t.given(x);
      const auto largest = [depth](Builder& b, const Values& in) {
        Tensor weights(f32, {depth, 32});
        std::ranges::fill(weights.values<float>(), 255.0F);
        std::ranges::fill(weights.values<float>().first(32), 1.0F);
        return Values{matmul(b, quantised(b, in[0], 1, 0), b.constant(weights))};
      };
      t.expect_close(largest, 0x1p-24 * static_cast<double>(depth));
      EXPECT_EQ(ran_on_integers(t), cpu::isa().has_narrow_products && depth == 33'000);
    });
  }
}

TEST(Quantised, AProductInPiecesIsJoinedOnlyIfTheyAreAllOfItInOrder) {
  for (const int64_t second : {40, 41, 0}) {
    for_trials(2, [second](Trial& t) {
      give_finite(t, {3, second == 41 ? 81 : 80});
      t.expect_close(
          [second](Builder& b, const Values& in) {
            const Value x = quantised(b, mul(b, in[0], 99), 1, 100);
            const auto piece = [&](int64_t first) {
              const Value weights = unary(b, UnaryKind::round, whole_weights(b, {40, 32}, static_cast<int>(first)));
              return cast(b, matmul(b, slice(b, x, -1, first, first + 40), weights), i32);
            };
            return Values{cast(b, add(b, piece(0), piece(second)), f32)};
          },
          0);
      EXPECT_EQ(t.kernels().find("Slice") == std::string::npos, second == 40) << t.kernels();
    });
  }
}

TEST(Quantised, ACastThatLosesSomethingStays) {
  for_trials(4, [](Trial& t) {
    give_finite(t, {200});
    t.expect_close(
        [](Builder& b, const Values& in) {
          const Value wide = mul(b, in[0], 400);
          const auto through = [&](Value x, ElementType type) { return cast(b, cast(b, x, type), f32); };
          return Values{through(clip(b, wide, 0, 255), u8),
                        through(clip(b, unary(b, UnaryKind::round, wide), 0, 255), i8)};
        },
        0);
  });
}

TEST(Quantised, StepsAfterARoundingKeepTheirAnswers) {
  for_trials(200, [](Trial& t) {
    t.data({77});
    std::vector<std::pair<BinaryKind, double>> steps(t.between(1, 6));
    for (auto& [kind, number] : steps) {
      kind = t.pick({BinaryKind::add, BinaryKind::sub, BinaryKind::mul, BinaryKind::min, BinaryKind::max});
      number = t.pick({-7.0, 0.0, 0.3, 1.0, 5.0, 12.0});
    }
    const int64_t also_read = t.between(0, 9);
    t.expect_close(
        [&](Builder& b, const Values& in) {
          Values values{unary(b, UnaryKind::round, mul(b, in[0], 20))};
          for (const auto& [kind, number] : steps) values.push_back(binary(b, kind, values.back(), number));
          return Values{also_read < std::ssize(values) ? add(b, values.back(), values[also_read]) : values.back()};
        },
        0);
  });
}

}  // namespace
}  // namespace inferry
