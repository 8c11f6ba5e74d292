#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/support.h"

namespace inferry {
namespace {

class ShapeRules : public testing::Test {
 protected:
  Value ints(const std::vector<int64_t>& values) { return integers(b, values); }
  Value sliced(Value x, int64_t start, int64_t end, int64_t step) {
    return b.emit(Slice{{0}, {step}}, {x, ints({start}), ints({end})});
  }
  Value conv(Value x, int64_t size, int64_t stride, int64_t padding, int64_t channels = 8) {
    const WindowAxis axis{.size = size, .stride = stride, .before = padding, .after = padding};
    return b.emit(Conv{{{axis}}}, {x, floats(b, {8, channels, size}), floats(b, {8})});
  }

  Builder b;
  Dim n = Dim::unknown();
  Dim t = Dim::unknown();
};

TEST_F(ShapeRules, ReshapeFollowsAnExportersArithmetic) {
  const Value x = floats(b, {n, t, 384});
  const Value heads = reshape(b, x, concat(b, {sizes_of(b, x, 0, 2), ints({-1, 64})}, 0));
  EXPECT_EQ(heads.dims(), (Dims{n, t, 6, 64}));
  EXPECT_EQ(merge_axes(b, heads, 0, 2).dims(), (Dims{n * t, 6, 64}));
  EXPECT_EQ(b.emit(Reshape{.zero_copies = true}, {heads, ints({0, 0, -1})}).dims(), x.dims());
}

TEST_F(ShapeRules, ReshapeFlattensAnEmptyBatch) {
  EXPECT_EQ(b.emit(Reshape{.zero_copies = true}, {floats(b, {0, 4, 2}), ints({0, -1})}).dims(), (Dims{0, 8}));
}

TEST_F(ShapeRules, ReshapeDoesNotTrustASizeThatMayBeNegative) {
  const Value x = floats(b, {n});
  EXPECT_NE(reshape(b, x, sub(b, shape_of(b, x), 1.0)).dim(0), n - 1);
}

TEST_F(ShapeRules, ExpandSeesThroughPyTorchsTestForMinusOne) {
  const Value sizes = concat(b, {shape_of(b, floats(b, {n})), ints({-1})}, 0);
  const Value wanted = select(b, binary(b, BinaryKind::equal, sizes, -1.0), ints({1, 1}), sizes);
  EXPECT_EQ(b.emit(Expand{}, {floats(b, {1, t}), wanted}).dims(), (Dims{n, t}));
}

TEST_F(ShapeRules, SymbolsAreDroppedWhereTheyAreNotCertain) {
  const Value size = size_of(b, floats(b, {n}), 0);
  EXPECT_EQ(div(b, mul(b, size, 4.0), 2.0).type().symbols, Dims{n * 2});
  EXPECT_EQ(cast(b, size, ElementType::i32).type().symbols, Dims{n});
  EXPECT_FALSE(div(b, sub(b, size, 3.0), 2.0).type().symbols);
  EXPECT_FALSE(binary(b, BinaryKind::equal, size, 1.0).type().symbols);
  EXPECT_FALSE(cast(b, size, ElementType::u8).type().symbols);
  EXPECT_FALSE(mul(b, shape_of(b, floats(b, {n, 4})), integer(b, INT64_MAX)).type().symbols);
}

TEST_F(ShapeRules, SliceToTheEndKeepsTheSize) {
  const Value x = floats(b, {n});
  EXPECT_EQ(sliced(x, 0, INT64_MAX, 1).dim(0), n);
  EXPECT_EQ(sliced(x, 0, INT32_MAX, 2).dim(0), ceil_div(n, 2));
  EXPECT_EQ(sliced(x, -1, INT64_MIN, -1).dim(0), n);
  EXPECT_EQ(sliced(floats(b, {5}), INT64_MAX, INT64_MIN, INT64_MIN).dim(0), 1);
}

TEST_F(ShapeRules, RangePadAndResizeGiveExactSizes) {
  const Value x = floats(b, {n});
  EXPECT_EQ(b.emit(Range{}, {integer(b, 0), size_of(b, x, 0), integer(b, 1)}).dim(0), n);
  EXPECT_EQ(b.emit(Pad{{0}, PadMode::edge}, {x, ints({2}), ints({3})}).dim(0), n + 5);
  EXPECT_EQ(b.emit(Resize{{0}}, {x, b.constant(Tensor::vector<float>({2}))}).dim(0), n * 2);
  EXPECT_EQ(b.emit(Resize{{0}}, {x, shape_of(b, floats(b, {t}))}).dim(0), t);
}

TEST_F(ShapeRules, BothArmsOfAResidualBlockAgree) {
  const Value x = floats(b, {n, t, 8});
  EXPECT_EQ(conv(x, 3, 1, 1).dims(), x.dims());
  EXPECT_EQ(conv(conv(x, 3, 2, 1), 3, 1, 1).dims(), conv(x, 1, 2, 0).dims());
}

TEST_F(ShapeRules, PoolsRoundAsAsked) {
  const auto cells = [](WindowRounding rounding) {
    return Window{.axes = {{.size = 2, .stride = 2, .before = 1, .after = 1}}, .rounding = rounding}.output_size(0, 5);
  };
  EXPECT_EQ(cells(WindowRounding::down), 3);
  EXPECT_EQ(cells(WindowRounding::up), 4);
  EXPECT_EQ(cells(WindowRounding::up_inside), 3);
}

TEST_F(ShapeRules, MisfitsShowTheirNumbers) {
  const Value x = floats(b, {2, 3});
  EXPECT_THAT([&] { reshape(b, x, {4, -1}); }, fails_with("[2, 3] cannot be reshaped to [4, -1]"));
  EXPECT_THAT([&] { reshape(b, x, {-1, -1}); }, fails_with("cannot be reshaped"));
  EXPECT_THAT([&] { matmul(b, x, x); }, fails_with("[2, 3] cannot be multiplied by [2, 3]"));
  EXPECT_THAT([&] { concat(b, {x, floats(b, {3, 3})}, 1); }, fails_with("[2, 3] and [3, 3] cannot be joined"));
  EXPECT_THAT([&] { squeeze(b, x, {0}); }, fails_with("axis 0 of shape [2, 3]"));
  EXPECT_THAT([&] { transpose(b, x, {1, 1}); }, fails_with("axis 1 is named twice"));
  EXPECT_THAT([&] { sliced(x, 0, 1, 0); }, fails_with("a step is 0"));
  EXPECT_THAT([&] { add(b, x, ints({1})); }, fails_with("float32[2, 3] and int64[1]"));
  EXPECT_THAT([&] { b.emit(Resize{{0}}, {floats(b, {0}), ints({2})}); }, fails_with("is empty"));
  EXPECT_THAT([&] { reshape(b, x, b.input({ElementType::i64, {n}})); }, fails_with("the number of sizes"));
}

TEST_F(ShapeRules, WindowsAndLayersCheckEveryOperand) {
  EXPECT_THAT([&] { conv(floats(b, {1, 9, 8}), 3, 1, 0, 4); }, fails_with("8 channels, but the weights are for 4"));
  EXPECT_THAT([&] { conv(floats(b, {1, 2, 8}), 3, 1, 0); }, fails_with("a window of 3 cells does not fit"));
  EXPECT_THAT([&] { conv(floats(b, {1, 9, 8}), 3, 0, 0); }, fails_with("stride is 0"));
  EXPECT_THAT([&] { conv(floats(b, {1, 9, 8}), 3, 1, -1); }, fails_with("padding is -1"));
  const Values short_weights{floats(b, {t, n, 5}), floats(b, {1, 12, 5}), floats(b, {1, 16, 4})};
  EXPECT_THAT([&] { b.emit(Recurrent{}, short_weights); }, fails_with("shape [1, 16, 5], not [1, 12, 5]"));
}

}  // namespace
}  // namespace inferry
