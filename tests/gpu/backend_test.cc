#include <thread>

#include "gpu/fixture.h"
#include "inferry/error.h"
#include "ops/check.h"
#include "ops/control_flow.h"
#include "ops/cumulate.h"
#include "ops/search.h"

namespace inferry::gpu {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;
using testing::ThrowsMessage;

class Network : public OnDevice {
 protected:
  static Values residual_block(Builder& b, const Values& in) {
    const Value wide = unary(b, UnaryKind::relu, conv(b, in[0], 48, 3));
    return {unary(b, UnaryKind::relu, add(b, conv(b, wide, 40, 1), in[0]))};
  }
  static Values dense(Builder& b, const Values& in) { return {matmul(b, in[0], weights(b, {64, 64}))}; }

  const std::vector<Tensor> image_{noise({2, 5, 4, 40})};
  const std::vector<Tensor> rows_{noise({3, 64})};
};

TEST_F(Network, LibrariesTakeInTheTermsThatTheyCan) {
  EXPECT_EQ(expect_answers(residual_block, image_).kernels(image_),
            "Conv 3x3 + bias + relu\nConv 1x1 + bias + residual + relu\nCopy\n");
}

TEST_F(Network, AKernelDoesTheReluThatTheLibrariesRefuse) {
  driver_->has_relu = false;
  EXPECT_EQ(expect_answers(residual_block, image_).kernels(image_),
            "Conv 3x3 + bias\nChain relu\nConv 1x1 + bias + residual\nChain relu\n");
}

TEST_F(Network, ConvolutionsBecomeProductsWhereTheLibrariesRefuseThem) {
  driver_->has_convolutions = false;
  EXPECT_EQ(expect_answers(residual_block, image_).kernels(image_),
            "Patches\nConv as MatMul\nChain add relu\nConv as MatMul\nChain add add relu\n");
}

TEST_F(Network, FastStaysInHalfPrecisionFromLayerToLayer) {
  const Model model = load(residual_block, image_, {.precision = Precision::fast});
  EXPECT_THAT(error_of(model, residual_block, image_), AllOf(testing::Gt(1e-5), testing::Lt(2e-3)));
  EXPECT_THAT(model.kernels(image_), HasSubstr("Conv 3x3 float16 + bias + relu\n"));
  EXPECT_LT(driver_->uploaded_bytes, (48 * 40 * 9 + 40 * 48) * sizeof(float)) << "the weights are half their size";
}

TEST_F(Network, ARepeatedRunIsReplayedWithOneCopyEachWayAndNoAllocation) {
  const Model model = expect_answers(residual_block, image_);
  const int allocations = driver_->allocations;
  driver_->uploads = driver_->downloads = 0;
  for (const float scale : {2.0F, 3.0F, 4.0F})
    EXPECT_LT(error_of(model, residual_block, {noise(image_[0].shape(), scale)}), 2e-6);
  EXPECT_EQ(driver_->replays, 3);
  EXPECT_EQ(driver_->uploads, 3);
  EXPECT_EQ(driver_->downloads, 3);
  EXPECT_EQ(driver_->allocations, allocations);
}

TEST_F(Network, ManyThreadsRunManyShapes) {
  const Model model = load(dense, rows_);
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const int64_t rows : {1, 1, 0, 40, 1, 2, 40, 1, 90, 40, 2})
        EXPECT_LT(error_of(model, dense, {noise({rows, 64})}), 2e-6);
    });
  }
}

TEST_F(Network, ProgramsShareWeightsAndGiveAllMemoryBack) {
  {
    const Model model = expect_answers(dense, rows_);
    const size_t held = driver_->held_bytes;
    Builder b;
    const Program other(b.finish(dense(b, {b.input({ElementType::f32, {7, 64}})})), *model.backend);
    EXPECT_EQ(driver_->held_bytes, held);
  }
  EXPECT_EQ(driver_->held_bytes, 0);
}

TEST_F(Network, TheBudgetFailsOneLoadOrOneRun) {
  const auto is_exhausted = Throws<Error>(Property(&Error::status, Status::resource_exhausted));
  EXPECT_THAT([&] { load(dense, rows_, {.device_memory_budget = 10'000}); }, is_exhausted);
  EXPECT_EQ(driver_->held_bytes, 0);
  const Model model = load(dense, rows_, {.device_memory_budget = 100'000});
  EXPECT_THAT([&] { model({noise({1000, 64})}); }, is_exhausted);
  EXPECT_LT(error_of(model, dense, rows_), 2e-6);
}

TEST_F(Network, ATensorMayNotHaveMoreElementsThanKernelsCanCount) {
  const auto table = [](Builder& b, const Values& in) { return Values{add(b, in[0], transpose(b, in[0], {1, 0}))}; };
  const Model model = load(table, {noise({3, 1})});
  EXPECT_THAT([&] { model({noise({50'000, 1})}); }, ThrowsMessage<Error>(HasSubstr("a GPU's kernels can count")));
}

TEST_F(Network, AFullDeviceTakesIdleMemoryFromOtherModelsBeforeItFailsARun) {
  driver_->capacity = 1'000'000;
  const std::vector large{noise({1000, 64})};
  const Model first = expect_answers(dense, large);
  const Model second = expect_answers(dense, large);
  EXPECT_THAT([&] { second({noise({2000, 64})}); }, ThrowsMessage<Error>(HasSubstr("the GPU cannot give")));
  EXPECT_LT(error_of(first, dense, large), 2e-6);
}

TEST_F(Network, ValuesThatOnlyTheDeviceReadsStayThereAcrossAHostOp) {
  const auto recipe = [](Builder& b, const Values& in) {
    const Value wide = matmul(b, in[0], weights(b, {8, 512}));
    const Value scale = b.emit(Cumulate{.axis = 1}, {matmul(b, in[0], weights(b, {8, 8}))});
    return Values{add(b, matmul(b, wide, weights(b, {512, 8})), matmul(b, scale, weights(b, {8, 8}))),
                  matmul(b, concat(b, {scale, wide}, 1), weights(b, {520, 8}))};
  };
  const std::vector inputs{noise({50, 8})};
  const Model model = expect_answers(recipe, inputs);
  EXPECT_EQ(model.host_ops(), "Cumulate");
  driver_->uploaded_bytes = driver_->uploads = 0;
  model(inputs);
  EXPECT_EQ(driver_->uploads, 2);
  EXPECT_LT(driver_->uploaded_bytes, 50 * 512);
}

TEST_F(Network, LightWorkAfterAHostOpStaysOnTheHost) {
  const auto recipe = [](Builder& b, const Values& in) {
    const Value scores = dense(b, in).front();
    const Values best = b.emit_all(TopK{1}, {scores, integer(b, 3)});
    return Values{mul(b, best[0], 2), best[1]};
  };
  EXPECT_EQ(expect_answers(recipe, rows_).host_ops(), "TopK Binary mul");
}

TEST_F(Network, SizesThatFollowFromShapesOrFromDataKeepTheDataOnTheDevice) {
  const auto recipe = [](Builder& b, const Values& in) {
    const Value y = dense(b, in).front();
    const Value flat = reshape(b, y, concat(b, {mul(b, sizes_of(b, y, 0, 1), 2), integers(b, {32})}, 0));
    return Values{matmul(b, slice(b, flat, 0, integer(b, 0), in[1]), weights(b, {32, 4})), shape_of(b, flat)};
  };
  const Model model = load(recipe, {rows_[0], Tensor::scalar<int64_t>(0)});
  for (const int64_t end : {2, 5, 0, -1, 2})
    EXPECT_LT(error_of(model, recipe, {rows_[0], Tensor::scalar(end)}), 2e-6) << end;
  EXPECT_EQ(model.host_ops(), "Reshape") << "of the bound itself";
}

TEST_F(Network, ProductsInTheHostsLoopsAndBranchesRunOnTheDevice) {
  const auto recipe = [](Builder& b, const Values& in) {
    const auto body = [&](Builder& t, Value turn, const Values& state) {
      const Value is_early = binary(t, BinaryKind::less, turn, 2);
      const Values next =
          build_if(t, is_early, [&](Builder& branch) { return dense(branch, state); }, [&](Builder&) { return state; });
      return Values{t.constant(Tensor::scalar(true)), next[0]};
    };
    return build_loop(b, integer(b, 4), b.constant(Tensor::scalar(true)), in, body);
  };
  EXPECT_EQ(expect_answers(recipe, rows_).host_ops(), "Loop Binary less If");
}

TEST_F(Network, ABadIndexOrAFailedCheckGivesTheHostsErrorAndSpoilsNoLaterRun) {
  const auto recipe = [](Builder& b, const Values& in) {
    const Value y = dense(b, {gather(b, weights(b, {10, 64}), in[0], 0)}).front();
    return Values{unless(b, y, binary(b, BinaryKind::less, y, in[1]), "a score is too low")};
  };
  const std::vector good{Tensor::vector<int64_t>({9, -10, 3, 0}), Tensor::scalar(-99.0F)};
  const Model model = expect_answers(recipe, good);
  EXPECT_THAT(
      [&] { model({Tensor::vector<int64_t>({1, int64_t{1} << 40, 2, -11}), good[1]}); },
      ThrowsMessage<Error>(HasSubstr("'layer' (Test): index 1099511627776 at position 1 is outside [-10, 10)")));
  EXPECT_THAT([&] { model({good[0], Tensor::scalar(0.0F)}); }, ThrowsMessage<Error>(HasSubstr("a score is too low")));
  EXPECT_LT(error_of(model, recipe, good), 2e-6);
}

}  // namespace
}  // namespace inferry::gpu
