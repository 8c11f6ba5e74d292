// The corners that ONNX's conformance tests leave out.

#include <cmath>

#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/support.h"

namespace inferry {
namespace {

using testing::ElementsAre;
using testing::IsNan;

Tensor int32s(const std::vector<int32_t>& values) { return Tensor::vector(values); }
Tensor int64s(const std::vector<int64_t>& values) { return Tensor::vector(values); }

template <class T>
std::vector<T> result(const Op& op, std::vector<Tensor> inputs) {
  return elements<T>(evaluate(op, std::move(inputs)).front());
}

TEST(EdgeValues, IntegersWrapAround) {
  const auto apply = [](BinaryKind kind, const std::vector<int32_t>& a, const std::vector<int32_t>& b) {
    return result<int32_t>(Binary{kind}, {int32s(a), int32s(b)});
  };
  EXPECT_THAT(apply(BinaryKind::add, {INT32_MAX}, {1}), ElementsAre(INT32_MIN));
  EXPECT_THAT(apply(BinaryKind::div, {INT32_MIN, -7}, {-1, 2}), ElementsAre(INT32_MIN, -3));
  EXPECT_THAT(apply(BinaryKind::mod, {INT32_MIN, -7, 7}, {-1, 3, -3}), ElementsAre(0, 2, -2));
  EXPECT_THAT(apply(BinaryKind::pow, {2, 2, -1, 3}, {32, -1, -3, 4}), ElementsAre(0, 0, -1, 81));
  EXPECT_THAT(apply(BinaryKind::shift_left, {1}, {31, 32, -1}), ElementsAre(INT32_MIN, 0, 0));
  EXPECT_THAT(apply(BinaryKind::shift_right, {-8, 8}, {40}), ElementsAre(-1, 0));
  EXPECT_THAT([&] { apply(BinaryKind::div, {5}, {0}); }, fails_with("5 is divided by zero"));
}

TEST(EdgeValues, NanPropagates) {
  const Tensor x = reals({NAN, 1});
  EXPECT_THAT(result<float>(Unary{UnaryKind::relu}, {x}), ElementsAre(IsNan(), 1));
  EXPECT_THAT(result<float>(Binary{BinaryKind::max}, {x, reals({0, NAN})}), ElementsAre(IsNan(), IsNan()));
  EXPECT_THAT(result<float>(Reduce{ReduceKind::min, {0}}, {x}), ElementsAre(IsNan()));
  EXPECT_THAT(result<float>(Softmax{1}, {Tensor::of<float>({2, 2}, {-INFINITY, -INFINITY, 1e6, 1e6})}),
              ElementsAre(IsNan(), IsNan(), 0.5, 0.5));
}

TEST(EdgeValues, CastsAreDefinedEverywhere) {
  EXPECT_THAT(result<int32_t>(Cast{ElementType::i32}, {reals({NAN, 1e20F, -INFINITY, -1.9F})}),
              ElementsAre(0, INT32_MAX, INT32_MIN, -1));
  EXPECT_THAT(result<int64_t>(Cast{ElementType::i64}, {Tensor::vector<std::string>({" +9007199254740993\n", "1e2"})}),
              ElementsAre(9007199254740993, 100));
  EXPECT_THAT([] { evaluate(Cast{}, {Tensor::scalar<std::string>("1x")}); }, fails_with("'1x' cannot be read"));
}

TEST(EdgeValues, ReducingNothingGivesTheIdentity) {
  EXPECT_THAT(result<float>(Reduce{ReduceKind::mean, {0}}, {reals({})}), ElementsAre(IsNan()));
  EXPECT_THAT(result<float>(Reduce{ReduceKind::max, {0}}, {reals({})}), ElementsAre(-INFINITY));
  EXPECT_THAT(result<int32_t>(Reduce{ReduceKind::product, {0}}, {int32s({})}), ElementsAre(1));
}

TEST(EdgeValues, PaddingMayBeWiderThanTheInputOrCropIt) {
  const auto pad = [](PadMode mode, int64_t before, int64_t after) {
    return result<int32_t>(Pad{{0}, mode}, {int32s({1, 2, 3}), int64s({before}), int64s({after}), Tensor::scalar(9)});
  };
  EXPECT_THAT(pad(PadMode::reflect, 4, 1), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(pad(PadMode::symmetric, 4, 1), ElementsAre(3, 3, 2, 1, 1, 2, 3, 3));
  EXPECT_THAT(pad(PadMode::wrap, -1, 3), ElementsAre(2, 3, 2, 3, 2));
  EXPECT_THAT(pad(PadMode::constant, -5, 4), ElementsAre(9, 9));
  EXPECT_THAT([&] { pad(PadMode::edge, -3, 1); }, fails_with("no cell left"));
}

TEST(EdgeValues, RangeSpansAllOfInt64) {
  EXPECT_THAT(result<int64_t>(Range{}, {int64s({INT64_MIN}), int64s({INT64_MAX}), int64s({INT64_MAX})}),
              ElementsAre(INT64_MIN, -1, INT64_MAX - 1));
  EXPECT_THAT([] { evaluate(Range{}, {reals({0}), reals({NAN}), reals({1})}); }, fails_with("does not end"));
}

TEST(EdgeValues, GatherNamesABadIndex) {
  const std::vector inputs{reals({1, 2}), int32s({0, -1})};
  EXPECT_THAT(result<float>(Gather{}, inputs), ElementsAre(1, 2));
  EXPECT_THAT([&] { evaluate(Gather{0, false}, inputs); }, fails_with("index -1 at position 1 is outside [0, 2)"));
}

TEST(EdgeValues, ResizeFindsATieThatFloat32Misses) {
  const Resize op{{0}, Interpolation::nearest, ResizeCoordinates::asymmetric, NearestRounding::half_up};
  EXPECT_THAT(result<int32_t>(op, {int32s({0, 1, 2, 3, 4, 5, 6}), int64s({8})}), ElementsAre(0, 1, 2, 3, 4, 4, 5, 6));
}

TEST(EdgeValues, ResizeDoesNotReadTapsOfNoWeight) {
  const Resize op{{0}, Interpolation::cubic, ResizeCoordinates::asymmetric};
  EXPECT_THAT(result<float>(op, {reals({1, NAN}), int64s({4})}), ElementsAre(1, IsNan(), IsNan(), IsNan()));
}

}  // namespace
}  // namespace inferry
