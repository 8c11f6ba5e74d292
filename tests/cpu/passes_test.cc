#include <gmock/gmock.h>

#include "cpu/trial.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/resize.h"

namespace inferry {
namespace {

Value pattern(Builder& b, const Shape& shape) {
  Tensor tensor(ElementType::f32, shape);
  for (int i = 0; float& value : tensor.values<float>()) value = static_cast<float>(++i * 7 % 11 - 4) / 16;
  return b.constant(tensor);
}

// As an importer of a channels-first format writes it.
Value conv(Builder& b, Value x, int64_t outputs, int64_t padding) {
  const WindowAxis axis{3, 1, 1, padding, padding};
  const Values inputs{to_channels_last(b, x), pattern(b, {outputs, x.dim(1).value(), 3, 3}), pattern(b, {outputs})};
  return to_channels_first(b, b.emit(Conv{{{axis, axis}}}, inputs));
}

Value pad(Builder& b, Value x, PadMode mode) {
  return b.emit(Pad{{2, 3}, mode}, {x, integers(b, {1, 1}), integers(b, {1, 1}), scalar(b, ElementType::f32, 0)});
}

TEST(Passes, ResidualBlockBecomesTwoKernels) {
  for_trials(1, [](Trial& t) {
    t.data({2, 4, 9, 9});
    const auto block = [](Builder& b, const Values& in) {
      const auto batch_norm = [&](Value x) {
        return add(b, mul(b, x, pattern(b, {4, 1, 1})), pattern(b, {1, 4, 1, 1}));
      };
      const Value inner = unary(b, UnaryKind::relu, batch_norm(conv(b, pad(b, in[0], PadMode::constant), 4, 0)));
      return Values{unary(b, UnaryKind::relu, add(b, batch_norm(conv(b, inner, 4, 1)), in[0]))};
    };
    t.expect_close(block, 1e-5, 1e-6);
    EXPECT_EQ(t.kernels(), "Transpose (SIMD)\nConv 3x3 + clamp\nConv 3x3 + residual + clamp\nTranspose (SIMD)\n");
  });
}

TEST(Passes, FusionGoesOnAfterReplacedWeightsAreFreed) {
  for_trials(1, [](Trial& t) {
    t.data({1, 600});
    const auto layers = [](Builder& b, const Values& in) {
      Value x = in[0];
      for (int layer = 0; layer < 3; ++layer)
        x = unary(b, UnaryKind::relu, matmul(b, x, mul(b, pattern(b, {600, 600}), 0.01 * (layer + 1))));
      return Values{x};
    };
    t.expect_close(layers, 1e-4, 1e-6);
    EXPECT_EQ(t.kernels(), "MatMul packed + clamp\nMatMul packed + clamp\nMatMul packed + clamp\n");
  });
}

TEST(Passes, TransposesAroundAReshapeGoOnlyIfTheyCancel) {
  int cancelled = 0;
  for_trials(400, [&](Trial& t) {
    const Shape shape{t.between(1, 2), t.pick<int64_t>({2, 4}), t.pick<int64_t>({2, 6}), 2};
    t.data(shape);
    const std::vector<int> inner = t.permutation(4);
    const int axis = static_cast<int>(t.between(0, 2));
    const bool joins = t.one_in(2) || inner[axis] == 0;
    const std::vector<int> outer = t.permutation(joins ? 3 : 5);
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Value x = transpose(b, in[0], inner);
          return Values{transpose(b, joins ? merge_axes(b, x, axis, axis + 2) : split_axis(b, x, axis, 2), outer)};
        },
        0);
    cancelled += !std::ranges::is_sorted(inner) && t.kernels().find("Transpose") == std::string::npos ? 1 : 0;
  });
  EXPECT_GT(cancelled, 5);
}

TEST(Passes, AFilterWithinFramesRunsOnPictures) {
  for_trials(6, [](Trial& t) {
    t.data({t.batch(), t.between(1, 3), 6, 5, 3});
    const Conv op{{{{}, {3, t.between(1, 2), 1, 1, 0}, {3}}, t.pick({Padding::given, Padding::same_upper})}};
    const auto recipe = [&](Builder& b, const Values& in) {
      return Values{b.emit(op, {in[0], pattern(b, {4, 3, 1, 3, 3}), pattern(b, {4})})};
    };
    t.expect_close(recipe, 1e-4, 1e-5);
    EXPECT_THAT(t.kernels(), testing::Not(testing::HasSubstr("1x3x3")));
  });
}

TEST(Passes, BiasAndActivationReachAConvolutionThroughASqueeze) {
  for_trials(1, [](Trial& t) {
    t.data({2, 9, 3});
    const auto conv1d = [](Builder& b, const Values& in) {
      const Value y = b.emit(Conv{{{{1}, {3}}}}, {unsqueeze(b, in[0], {1}), pattern(b, {5, 3, 1, 3}), pattern(b, {5})});
      return Values{unary(b, UnaryKind::relu, add(b, squeeze(b, y, {1}), pattern(b, {5})))};
    };
    t.expect_close(conv1d, 1e-5, 1e-6);
    EXPECT_THAT(t.kernels(),
                testing::AllOf(testing::HasSubstr("Conv 1x3 + clamp"), testing::Not(testing::HasSubstr("Chain"))));
  });
}

TEST(Passes, AScatterGoesOnlyIfItReplacesEveryRowInOrder) {
  for (const std::vector<int64_t>& rows : {std::vector<int64_t>{0, 1, 2}, {0, 2, 1}, {0, 1, -1}}) {
    for_trials(1, [&](Trial& t) {
      t.data({1});  // Only the first operand may have an open size.
      t.data({3, 4});
      t.data({3, 4});
      t.expect_close(
          [&](Builder& b, const Values& in) {
            return Values{b.emit(ScatterND{}, {in[1], unsqueeze(b, integers(b, rows), {1}), in[2]})};
          },
          0);
      EXPECT_EQ(t.kernels().find("ScatterND") == std::string::npos, rows.back() == 2) << t.kernels();
    });
  }
}

TEST(Passes, MovementThroughAxesOfSizeOneKeepsItsAnswers) {
  for_trials(60, [](Trial& t) {
    const Shape shape = t.shape(3, 3);
    t.data(shape);
    const int inserted = static_cast<int>(t.between(0, 3));
    const int reversed = static_cast<int>(t.between(0, 3));
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Value wider = unsqueeze(b, in[0], {inserted});
          const Value flat = reshape(b, in[0], std::vector<int64_t>{1, shape[0], 1, shape[1], shape[2], 1});
          return Values{
              squeeze(b, reverse(b, wider, reversed), {inserted}), squeeze(b, flat, {2}),
              cast(b, cast(b, tile(b, wider, inserted, integer(b, reversed)), ElementType::f64), ElementType::f32)};
        },
        0);
  });
}

TEST(Passes, SpelledOutGeluIsRecognisedInAnyOrderButNotANearMiss) {
  for (const double divisor : {1.4142135623730951, 1.41}) {
    for_trials(2, [divisor, halves_first = false](Trial& t) mutable {
      t.data({3, 40});
      halves_first = !halves_first;
      const auto spelled = [&](Builder& b, const Values& in) {
        const Value gate = add(b, unary(b, UnaryKind::erf, div(b, in[0], divisor)), 1);
        return Values{halves_first ? mul(b, mul(b, in[0], 0.5), gate) : mul(b, mul(b, in[0], gate), 0.5)};
      };
      t.expect_close(spelled, 1e-6, 1e-6);
      EXPECT_EQ(t.kernels() == "Chain gelu\n", divisor != 1.41) << t.kernels();
    });
  }
}

TEST(Passes, SpelledOutLayerNormAndSwishAreRecognised) {
  for_trials(1, [](Trial& t) {
    t.data({3, 40});
    const auto spelled = [](Builder& b, const Values& in) {
      const Value d = sub(b, in[0], reduce(b, ReduceKind::mean, in[0], {-1}));
      const Value variance = reduce(b, ReduceKind::mean, binary(b, BinaryKind::pow, d, 2), {-1});
      const Value y = div(b, d, unary(b, UnaryKind::sqrt, add(b, variance, 1e-5)));
      return Values{mul(b, y, unary(b, UnaryKind::sigmoid, y))};
    };
    t.expect_close(spelled, 1e-5, 1e-6);
    EXPECT_EQ(t.kernels(), "Normalize (SIMD)\nChain silu\n");
  });
}

TEST(Passes, SpelledOutPreluIsRecognisedButNotItsMirror) {
  for_trials(24, [](Trial& t) {
    t.data({3, 40});
    const BinaryKind kind = t.pick({BinaryKind::less, BinaryKind::less_equal});
    const bool tests_negative = t.one_in(2);
    const bool scales_first = t.one_in(2);
    const auto spelled = [&](Builder& b, const Values& in) {
      const Value nought = zero(b, ElementType::f32);
      const Value test = tests_negative ? binary(b, kind, in[0], nought) : binary(b, kind, nought, in[0]);
      const Value scaled = mul(b, pattern(b, {40}), in[0]);
      return Values{b.emit(Select{}, {test, scales_first ? scaled : in[0], scales_first ? in[0] : scaled})};
    };
    t.expect_close(spelled, 0, 1e-37);
    EXPECT_EQ(t.kernels() == "Chain prelu\n", tests_negative == scales_first) << t.kernels();
  });
}

TEST(Passes, SpelledOutHardSwishIsRecognised) {
  for_trials(4, [](Trial& t) {
    for (float& value : t.data({3, 40}).values<float>()) value *= 5;
    const bool divides_last = t.one_in(2);
    const auto spelled = [&](Builder& b, const Values& in) {
      const Value gate = binary(b, BinaryKind::min, binary(b, BinaryKind::max, add(b, in[0], 3), 0.0), 6);
      return Values{divides_last ? div(b, mul(b, gate, in[0]), 6) : mul(b, in[0], mul(b, gate, 1.0 / 6))};
    };
    t.expect_close(spelled, 1e-6, 1e-6);
    EXPECT_EQ(t.kernels(), "Chain hard_swish\n");
  });
}

// Random channels-first networks, in which the layout and folding rules meet each other in every order.
TEST(Passes, RandomNetworksKeepTheirAnswers) {
  for_trials(150, [](Trial& t) {
    for (float& value : t.data({t.between(1, 2), t.between(1, 5), t.between(2, 7), t.between(2, 7)}).values<float>()) {
      if (!(std::abs(value) <= 1)) value = 0;
    }
    std::vector<std::pair<int64_t, int>> layers(t.between(2, 9));
    for (auto& layer : layers) layer = {t.between(0, 15), static_cast<int>(t.between(1, 3))};
    const std::vector<int> order = t.permutation(3);
    const auto layer = [&](Builder& b, Value x, int64_t kind, int axis) {
      const int64_t channels = x.dim(1).value();
      switch (kind) {
        case 0: return add(b, x, conv(b, x, channels, 1));
        case 1: return sub(b, pattern(b, {channels, 1, 1}), x);
        case 2: return mul(b, x, pattern(b, {x.dim(3).value()}));
        case 3: return div(b, x, add(b, pattern(b, {channels, 1, 1}), 2));
        case 4: return mul(b, reduce(b, ReduceKind::mean, x, {2, 3}), x);
        case 5: return concat(b, {x, unary(b, UnaryKind::tanh, x)}, axis);
        case 6: return x.dim(axis) == 1 ? x : slice(b, x, axis, 1, INT64_MAX);
        case 7: return b.emit(Softmax{axis}, {x});
        case 8: return b.emit(Normalize{{2, 3}, 0.1F}, {x});
        case 9: return b.emit(Resize{{axis}, Interpolation::linear}, {x, integers(b, {5})});
        case 10: return transpose(b, x, {0, order[0] + 1, order[1] + 1, order[2] + 1});
        case 11: return unsqueeze(b, squeeze(b, reduce(b, ReduceKind::max, x, {axis}), {axis}), {3});
        case 12: return conv(b, pad(b, x, axis == 1 ? PadMode::edge : PadMode::constant), 3, axis - 1);
        case 13: {
          const Pool pool{static_cast<PoolKind>(axis - 1), {{{2}, {2}}}};
          return to_channels_first(b, b.emit(pool, {to_channels_last(b, pad(b, x, PadMode::constant))}));
        }
        case 14:
          return reshape(b, gather(b, x, integers(b, std::vector<int64_t>(x.dim(axis).value())), axis), shape_of(b, x));
        default: return conv(b, x, axis, 1);
      }
    };
    t.expect_close(
        [&](Builder& b, Values values) {
          for (const auto& [kind, axis] : layers) values.push_back(layer(b, values.back(), kind, axis));
          return Values{values.back(), values[values.size() / 2]};
        },
        1e-5, 1e-5);
  });
}

}  // namespace
}  // namespace inferry
