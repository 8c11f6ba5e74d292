// What the property tests of tests/cpu do not reach. Each distinct kernel takes PoCL a second to compile, so only
// scripts/checks/gpu.sh runs these.

#include <cmath>

#include "gpu/fixture.h"
#include "inferry/error.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/scan.h"
#include "ops/search.h"

namespace inferry::gpu {
namespace {

using enum ElementType;
using Kernels = OnDevice;

Tensor as(ElementType type, const Tensor& tensor) { return evaluate(Cast{type}, {tensor}).front(); }

TEST_F(Kernels, IntegersWrapAroundAndDivideAsOnTheHost) {
  const Tensor numbers =
      Tensor::vector<int64_t>({0, 1, -1, 7, -7, 127, -128, 255, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN});
  for (const ElementType type : {i8, u8, i32, i64}) {
    const auto recipe = [](Builder& b, const Values& in) {
      const Value other = unsqueeze(b, in[0], {1});
      const Value wrapped = sub(b, mul(b, add(b, in[0], other), unary(b, UnaryKind::abs, other)), -3);
      const Value divided = add(b, binary(b, BinaryKind::mod, wrapped, 5),
                                binary(b, BinaryKind::remainder, binary(b, BinaryKind::div, in[0], 3), 7));
      const Value mixed =
          binary(b, BinaryKind::bit_xor, binary(b, BinaryKind::max, wrapped, unary(b, UnaryKind::neg, other)), divided);
      const Value y = select(b, binary(b, BinaryKind::less, in[0], other), mixed, unary(b, UnaryKind::sign, in[0]));
      return Values{y, reduce(b, ReduceKind::sum, y, {0}), reduce(b, ReduceKind::min, y, {1})};
    };
    EXPECT_EQ(expect_answers(recipe, {as(type, numbers)}).host_ops(), "");
  }
}

TEST_F(Kernels, CastsSaturateOrWrapAsOnTheHost) {
  const auto recipe = [](Builder& b, const Values& in) {
    Values results;
    for (const ElementType type : {i8, u8, i32, i64, boolean}) results.push_back(cast(b, in[0], type));
    return results;
  };
  expect_answers(recipe, {Tensor::vector<float>({0, -0.9F, 2.5F, -129, 300, 0x1p31F, -3e9F, 0x1p63F, -INFINITY, NAN})});
}

TEST_F(Kernels, FunctionsThatAChainLacks) {
  const auto recipe = [](Builder& b, const Values& in) {
    using enum UnaryKind;
    Value sum = binary(b, BinaryKind::pow, unary(b, abs, in[0]), in[0]);
    for (const UnaryKind kind : {sign, sin, cos, tan, asin, acos, atan, sinh, cosh, asinh, atanh})
      sum = add(b, sum, unary(b, kind, in[0]));
    sum = add(b, sum, add(b, binary(b, BinaryKind::mod, in[0], -0.25), binary(b, BinaryKind::remainder, in[0], 0.25)));
    return Values{add(b, sum, unary(b, acosh, add(b, in[0], 3))), unary(b, is_nan, unary(b, log, in[0]))};
  };
  EXPECT_EQ(expect_answers(recipe, {noise({200}, 0.9F)}).host_ops(), "");
}

TEST_F(Kernels, SlicesAndPadsOfAnyBounds) {
  std::mt19937 engine(1);
  const auto between = [&](int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine); };
  for (int trial = 0; trial < 60; ++trial) {
    const std::vector<int64_t> steps{between(1, 3), -between(1, 3)};
    const std::vector<int64_t> starts{between(-9, 4), between(-2, 9)};
    const std::vector<int64_t> before{between(-2, 9), between(0, 3)};
    const std::vector<int64_t> after{between(-2, 3), between(-1, 9)};
    const auto recipe = [&](Builder& b, const Values& in) {
      const Pad pad{{0, 2}, static_cast<PadMode>(trial % 5)};
      const Value padded = b.emit(pad, {in[0], integers(b, before), integers(b, after), scalar(b, f32, 7)});
      const Value turned = transpose(b, padded, {2, 0, 1});
      return Values{b.emit(Slice{{0, 1}, steps}, {turned, integers(b, starts), integers(b, {INT64_MAX, -5})})};
    };
    EXPECT_EQ(expect_answers(recipe, {noise({6, 2, 4})}).host_ops(), "");
  }
}

TEST_F(Kernels, GathersByElementAndByRow) {
  const auto recipe = [](Builder& b, const Values& in) {
    return Values{b.emit(GatherElements{1}, {in[0], in[1]}), reverse_sequences(b, in[0], in[2], 0, 1)};
  };
  const std::vector inputs{noise({3, 5, 4}), as(i32, noise({2, 7, 3}, 4.9F)), Tensor::vector<int64_t>({5, 0, 2})};
  const Model model = expect_answers(recipe, inputs);
  EXPECT_THAT([&] { model({inputs[0], inputs[1], Tensor::vector<int64_t>({5, 7, 2})}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("index 6 at position 5 is outside")));
}

TEST_F(Kernels, PositionsOfExtremesWithTiesAndNaN) {
  Tensor x = evaluate(Unary{UnaryKind::round}, {noise({5, 300, 3}, 4)}).front();
  x.data<float>()[100] = x.data<float>()[400] = NAN;
  for (int choice = 0; choice < 12; ++choice) {
    const ArgExtreme op{choice % 3, choice / 3 % 2 == 0, choice >= 6};
    EXPECT_EQ(expect_answers([&](Builder& b, const Values& in) { return b.emit_all(op, in); }, {x}).host_ops(), "");
  }
}

TEST_F(Kernels, LargeRecurrentLayersMultiplyStepByStep) {
  for (const Cell cell : {Cell::lstm, Cell::gru, Cell::gru_reset_after}) {
    const Recurrent op{cell, Direction::both};
    const auto recipe = [&](Builder& b, const Values& in) {
      const int64_t width = op.gates() * 212;
      const Value bias = weights(b, {2, width});
      const Value first = weights(b, {2, 2, 212});
      Values inputs{in[0], weights(b, {2, width, 5}), weights(b, {2, width, 212}, 0.05F), bias, bias, in[1], first};
      if (cell == Cell::lstm) inputs.push_back(first);
      return b.emit_all(op, inputs);
    };
    const std::vector inputs{noise({3, 2, 5}), Tensor::of<bool>({3, 2}, {true, true, false, true, true, false})};
    EXPECT_THAT(expect_answers(recipe, inputs).kernels(inputs), testing::HasSubstr("MatMul\nRecurrent\n"));
  }
}

TEST_F(Kernels, ALongLoopIsWrittenOnceAndCanBeCancelled) {
  const auto recipe = [](Builder& b, const Values& in) {
    return build_scan(b, {weights(b, {1, 3})}, in, 1, [](Builder& t, const Values& state, const Values& items) {
      const Value next = add(t, mul(t, state[0], 0.5), items[0]);
      return Values{next, next};
    });
  };
  const std::vector inputs{noise({5000, 2, 3})};
  const Model model = expect_answers(recipe, inputs);
  EXPECT_EQ(model.kernels(inputs), "Copy\nChain mul add\nCopy\nCopy\n");
  const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  EXPECT_THAT([&] { model({noise({1'000'000, 2, 3})}, {.deadline = soon}); },
              testing::Throws<Error>(testing::Property(&Error::status, Status::deadline_exceeded)));
  EXPECT_LT(error_of(model, recipe, inputs), 2e-6);
}

TEST_F(Kernels, EachKindReadsHalfPrecision) {
  const auto recipe = [](Builder& b, const Values& in) {
    const WindowAxis axis{2, 2};
    Value x = conv(b, conv(b, in[0], 64, 3, 2), 64, 3, 64);
    x = b.emit(Pool{PoolKind::average, {{axis, axis}}}, {conv(b, x, 32, 1)});
    x = b.emit(ConvTranspose{{{axis, axis}}}, {x, weights(b, {32, 40, 2, 2}), weights(b, {40})});
    x = add(b, matmul(b, merge_axes(b, x, 1, 3), weights(b, {40, 48})), weights(b, {48}));
    const Value scores = b.emit(Softmax{2}, {matmul(b, x, transpose(b, x, {0, 2, 1}))});
    return Values{b.emit(Normalize{{2}, 1e-5F}, {matmul(b, scores, x)}), reduce(b, ReduceKind::max, x, {1})};
  };
  for (const bool has_convolutions : {true, false}) {
    driver_->has_convolutions = has_convolutions;
    const std::vector batch{noise({has_convolutions ? 2 : 3, 6, 6, 16})};  // Answers are kept by size.
    EXPECT_THAT(error_of(load(recipe, batch, {.precision = Precision::fast}), recipe, batch),
                testing::AllOf(testing::Gt(1e-5), testing::Lt(3e-3)));
  }
}

}  // namespace
}  // namespace inferry::gpu
