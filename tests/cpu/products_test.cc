#include <gmock/gmock.h>

#include <cmath>

#include "cpu/trial.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/recurrent.h"

namespace inferry {
namespace {

// Rounding errors, as a share of the sum of the terms' sizes.
constexpr double kTolerance = 1e-6;
// Winograd's transforms round too. An outlier of 1e6 that spread would still be a hundred times over this.
constexpr double kWinogradTolerance = 5e-6;

// Checks `product`, followed by a random choice of what its epilogue can take in.
void check_with_epilogue(Trial& t, const std::function<Value(Builder&, const Values&)>& product, const Op& op,
                         const std::vector<Shape>& shapes, double tolerance = kTolerance) {
  std::vector<Type> types(shapes.size());
  std::vector<const Type*> operands(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) operands[i] = &(types[i] = {ElementType::f32, to_dims(shapes[i])});
  const bool has_residual = t.one_in(2);
  if (has_residual) t.data(output_shape(op.infer(operands).front()));
  const auto sums = [&](Builder& b, const Values& in) {
    return Values{has_residual ? add(b, product(b, in), in.back()) : product(b, in)};
  };
  const int64_t activation = t.between(0, 5);
  const auto activated = [&](Builder& b, const Values& in) -> Values {
    const Value y = sums(b, in).front();
    switch (activation) {
      case 0: return {unary(b, UnaryKind::relu, y)};
      case 1: return {binary(b, BinaryKind::min, binary(b, BinaryKind::max, y, -0.5), 2)};
      case 2: return {unary(b, UnaryKind::hard_swish, y)};
      case 3: return {mul(b, b.emit(Unary{UnaryKind::leaky_relu, 0.1F}, {y}), 0.5)};
      case 4: {
        std::vector<float> slopes(y.dims().back().value());
        for (int i = 0; float& slope : slopes) slope = static_cast<float>(++i % 7) / 8;
        return {binary(b, BinaryKind::prelu, y, b.constant(Tensor::vector(slopes)))};
      }
      default: return {y};
    }
  };
  t.expect_sums_close(activated, sums, tolerance);
}

template <class Convolution>
void check_conv(Trial& t, const Convolution& op, const Shape& image, int64_t outputs, double tolerance = kTolerance) {
  Shape weights{outputs, image.back() / op.groups};
  if (std::is_same_v<Convolution, ConvTranspose>) weights = {image.back(), outputs / op.groups};
  for (const WindowAxis& axis : op.window.axes) weights.push_back(axis.size);
  t.data(image);
  t.weights(weights);
  t.weights({outputs});
  const auto product = [&](Builder& b, const Values& in) { return b.emit(op, {in[0], in[1], in[2]}); };
  check_with_epilogue(t, product, op, {image, weights, {outputs}}, tolerance);
}

TEST(MatMul, ByWeights) {
  for_trials(120, [](Trial& t) {
    const bool is_deep = t.one_in(10);  // Deep enough to be cut in pieces.
    const int64_t depth = is_deep ? t.between(2100, 4500) : t.between(0, 200);
    const int64_t columns = t.between(1, is_deep ? 70 : 300);
    const MatMul op{t.one_in(2)};
    const Shape left{t.batch(), t.one_in(4) ? 1 : t.between(1, is_deep ? 9 : 70), depth};
    const Shape right = op.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
    t.data(left);
    t.weights(right);
    t.weights({columns});
    const auto product = [&](Builder& b, const Values& in) { return add(b, b.emit(op, {in[0], in[1]}), in[2]); };
    // Every addition after an outlier rounds at its size, and those errors add up like a random walk.
    check_with_epilogue(t, product, op, {left, right}, std::max(kTolerance, 0x1p-24 * std::sqrt(depth)));
  });
}

TEST(MatMul, BatchesThatBroadcast) {
  for_trials(60, [](Trial& t) {
    const int64_t depth = t.between(1, 70);
    const int64_t columns = t.between(1, 150);
    const int64_t heads = t.between(1, 3);
    const MatMul op{t.one_in(2)};
    // A denormal times infinity is NaN where denormals are flushed, and a GPU's libraries keep them.
    const auto flush = [](Tensor& operand) {
      for (float& value : operand.values<float>())
        value = tests_cpu() || std::fpclassify(value) != FP_SUBNORMAL ? value : 0;
    };
    flush(t.data({t.batch(), t.pick<int64_t>({1, heads}), t.between(1, 110), depth}));
    flush(t.data({t.pick<int64_t>({1, heads}), op.transpose_b ? columns : depth, op.transpose_b ? depth : columns}));
    const auto recipe = [&](Builder& b, const Values& in) { return Values{b.emit(op, in)}; };
    t.expect_sums_close(recipe, recipe, kTolerance);
  });
}

TEST(Conv, AnyWindowAndGroups) {
  for_trials(160, [](Trial& t) {
    const int rank = t.pick({1, 2, 2, 3});
    const Conv op{t.window(rank, rank == 3 ? 3 : 5), t.pick<int64_t>({1, 1, 2, 3})};
    const Shape image = t.image(op.window, rank == 3 ? 3 : 12, op.groups * t.between(1, rank == 3 ? 4 : 12));
    check_conv(t, op, image, op.groups * t.between(1, rank == 3 ? 9 : 36));
  });
}

TEST(Conv, Pointwise) {
  for_trials(30, [](Trial& t) {
    const Conv op{{{{}, {}}}, t.pick<int64_t>({1, 1, 2})};
    check_conv(t, op, t.image(op.window, 20, op.groups * t.between(2, 40)), op.groups * t.between(1, 80));
  });
}

TEST(Conv, Depthwise) {
  for_trials(240, [](Trial& t) {
    const int rank = t.pick({1, 2, 2});
    const Conv op{t.window(rank, rank == 1 ? 15 : 9), t.between(2, 50)};
    check_conv(t, op, t.image(op.window, rank == 1 ? 70 : 20, op.groups), op.groups * t.pick<int64_t>({1, 1, 1, 2}));
  });
}

TEST(Conv, GroupsOfFewChannels) {
  for_trials(120, [](Trial& t) {
    const auto axis = [&] {
      return WindowAxis{t.pick<int64_t>({1, 3, 3, 5, 9}), t.between(1, 2), 1, t.between(0, 3), t.between(0, 3)};
    };
    const Conv op{{{axis(), axis()}}, t.between(1, 7)};
    const int64_t channels = t.pick<int64_t>({2, 3, 4, 8});
    const int64_t outputs = t.one_in(2) ? channels : t.between(1, 40);
    check_conv(t, op, t.image(op.window, 20, op.groups * channels), op.groups * outputs);
  });
}

TEST(Conv, PointwiseThenDepthwise) {
  for_trials(80, [](Trial& t) {
    const int64_t channels = t.between(2, 80);
    const Conv filter{t.window(2, 5), channels};
    Shape image = t.image(filter.window, 16, t.between(1, 6));
    image[1] += t.pick<int64_t>({0, 0, 40});
    t.data(image);
    t.weights({channels, image.back(), 1, 1});
    t.weights({channels, 1, filter.window.axes[0].size, filter.window.axes[1].size});
    t.weights({channels});
    const Unary activation = t.one_in(2) ? Unary{UnaryKind::relu} : Unary{UnaryKind::leaky_relu, 0.25F};
    const auto recipe = [&](Builder& b, const Values& in) {
      const Value wide = b.emit(activation, {b.emit(Conv{{{{}, {}}}}, {in[0], in[1], in[3]})});
      return Values{b.emit(filter, {wide, in[2], in[3]})};
    };
    // A relu hides -infinity, which the sums of sizes do not: so they are taken over the finite data.
    const auto sums = [&](Builder& b, Values in) {
      in[0] = binary(b, BinaryKind::min, in[0], 1e6);
      return recipe(b, in);
    };
    t.expect_sums_close(recipe, sums, kTolerance);
    EXPECT_TRUE(image[0] == 0 || !tests_cpu() || t.kernels().find(", depthwise") != std::string::npos) << t.kernels();
  });
}

// An outlier or a NaN must not reach the other outputs of its tile.
TEST(Conv, Winograd) {
  for_trials(50, [](Trial& t) {
    const auto axis = [&] { return WindowAxis{3, 1, 1, t.between(0, 3), t.between(0, 2)}; };
    const Conv op{{{axis(), axis()}}};
    check_conv(t, op, t.image(op.window, t.pick<int64_t>({6, 24}), t.between(20, 50)), t.between(24, 140),
               kWinogradTolerance);
  });
}

TEST(Conv, WinogradWithDilation) {
  for_trials(24, [](Trial& t) {
    const auto axis = [&] { return WindowAxis{3, 1, t.between(1, 6), t.between(0, 6), t.between(0, 6)}; };
    const Conv op{{{axis(), axis()}}};
    check_conv(t, op, t.image(op.window, 24, t.between(30, 50)), t.between(40, 80), kWinogradTolerance);
  });
}

TEST(Conv, WinogradThenMaxPool) {
  for_trials(30, [](Trial& t) {
    const auto axis = [&] { return WindowAxis{3, 1, 1, t.between(1, 2), t.between(1, 2)}; };
    const Conv op{{{axis(), axis()}}};
    Pool pool{PoolKind::max, {{{2, 2}, {2, 2}}}};
    pool.window.rounding = t.pick({WindowRounding::down, WindowRounding::up});
    if (t.one_in(4)) pool.window = {pool.window.axes, Padding::same_upper};
    const int64_t channels = t.between(32, 40);
    const int64_t outputs = t.between(32, 90);
    t.data({t.between(1, 2), t.between(2, 17), t.between(2, 17), channels});
    t.weights({outputs, channels, 3, 3});
    t.weights({outputs});
    const auto recipe = [&](Builder& b, const Values& in) {
      return Values{b.emit(pool, {b.emit(Unary{UnaryKind::leaky_relu, 0.1F}, {b.emit(op, in)})})};
    };
    // A maximum hides -infinity, which the sums of sizes do not: so they are taken over the finite data.
    const auto sums = [&](Builder& b, Values in) {
      in[0] = binary(b, BinaryKind::min, in[0], 1e6);
      return recipe(b, in);
    };
    t.expect_sums_close(recipe, sums, kWinogradTolerance);
    if (!tests_cpu()) return;
    EXPECT_THAT(t.kernels(), testing::AnyOf(testing::HasSubstr("max 2x2"), testing::HasSubstr("Pack")));
  });
}

TEST(Conv, WinogradReadsThePartsOfAConcat) {
  for_trials(24, [](Trial& t) {
    const auto axis = [&] { return WindowAxis{3, 1, 1, t.between(1, 2), t.between(1, 2)}; };
    const Conv op{{{axis(), axis()}}};
    Shape image{t.between(1, 2), t.between(1, 17), t.between(1, 17), 0};
    int64_t channels = 0;
    for (const int64_t part : {t.between(1, 20), t.between(0, 9), t.between(31, 40)}) {
      channels += image[3] = part;
      t.data(image);
    }
    const int64_t outputs = t.between(32, 70);
    t.weights({outputs, channels, 3, 3});
    t.weights({outputs});
    const auto recipe = [&](Builder& b, const Values& in) {
      return Values{b.emit(op, {concat(b, {in[0], in[1], in[2]}, 3), in[3], in[4]})};
    };
    t.expect_sums_close(recipe, recipe, kWinogradTolerance);
    if (!tests_cpu()) return;
    EXPECT_THAT(t.kernels(), testing::AnyOf(testing::HasSubstr("of parts"), testing::HasSubstr("Pack")));
  });
}

TEST(Conv, FirstLayersInBands) {
  for_trials(12, [large = 2](Trial& t) mutable {
    const auto axis = [&](int64_t size) {
      return WindowAxis{size, 1, 1, t.between(0, size - 1), t.between(1, size - 1)};
    };
    Conv first{{{axis(t.between(2, 5)), axis(3)}}};
    first.window.axes[0].stride = t.between(1, 2);
    Conv second{{{axis(3), axis(3)}}};
    if (t.one_in(3)) first.window.padding = second.window.padding = Padding::same_upper;
    Pool pool{PoolKind::max, {{{2, 2}, {2, 2}}}};
    pool.window.rounding = t.pick({WindowRounding::down, WindowRounding::up});
    // A band has a million floats.
    const Shape image = large-- > 0 ? Shape{1, t.between(37, 40) * first.window.axes[0].stride, 920, 3}
                                    : Shape{2, t.between(9, 20), 9, 3};
    for (float& value : t.data(image).values<float>()) value = std::abs(value) <= 1 ? value : 0;
    t.weights({32, 3, first.window.axes[0].size, 3}, 0.2F);
    t.weights({32, 32, 3, 3}, 0.1F);
    t.weights({32});
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Value between = unary(b, UnaryKind::relu, b.emit(first, {in[0], in[1], in[3]}));
          return Values{b.emit(pool, {b.emit(second, {between, in[2], in[3]})})};
        },
        1e-5, 1e-5);
    if (!tests_cpu()) return;
    EXPECT_THAT(t.kernels(), testing::AnyOf(testing::HasSubstr("clamp, 3x3, max"), testing::HasSubstr("Pack")));
  });
}

TEST(Conv, WinogradOnSparseImages) {
  for_trials(6, [](Trial& t) {
    const Conv op{{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}};
    for (float& value : t.data({1, 24, 24, 32}).values<float>()) value = t.one_in(400) ? value * 1e4F : 0;
    t.weights({48, 32, 3, 3});
    const auto recipe = [&](Builder& b, const Values& in) {
      return Values{b.emit(op, {in[0], in[1], b.constant(Tensor::zeros(ElementType::f32, {48}))})};
    };
    t.expect_sums_close(recipe, recipe, kWinogradTolerance);
  });
}

TEST(ConvTranspose, AnyWindowAndGroups) {
  for_trials(100, [](Trial& t) {
    const int rank = t.pick({1, 2, 2, 3});
    ConvTranspose op{t.window(rank, 4), t.pick<int64_t>({1, 1, 2})};
    op.window.padding = Padding::given;
    for (WindowAxis& axis : op.window.axes) {
      axis.before = t.between(0, axis.extent() / 2);
      axis.after = t.between(-2, (axis.extent() - 1) / 2);
    }
    const Shape image = t.image(Window{std::vector<WindowAxis>(rank)}, rank == 3 ? 2 : 9, op.groups * t.between(1, 12));
    check_conv(t, op, image, op.groups * t.between(1, 20));
  });
}

TEST(ConvTranspose, WindowsThatAbut) {
  for_trials(12, [](Trial& t) {
    const int64_t down = t.between(1, 3);
    const int64_t across = t.pick<int64_t>({2, 4});
    const ConvTranspose op{{{{down, down}, {across, across}}}};
    check_conv(t, op, {t.batch(), t.between(1, 5), t.between(10, 20), t.between(1, 20)}, t.pick<int64_t>({8, 32}));
  });
}

TEST(Recurrent, EveryCellWithMasks) {
  for_trials(120, [](Trial& t) {
    Recurrent op{t.pick({Cell::simple, Cell::lstm, Cell::lstm, Cell::gru, Cell::gru_reset_after}),
                 t.pick({Direction::forward, Direction::reverse, Direction::both})};
    if (t.one_in(4)) op.gate = {UnaryKind::hard_sigmoid, 0.2F, 0.5F};
    if (t.one_in(5)) op.clip = 0.7F;
    op.coupled_gates = t.one_in(5);
    const int64_t steps = t.pick<int64_t>({0, 1, 7, 7, 40});
    const int64_t rows = steps == 1 ? t.between(90, 200) : t.pick<int64_t>({0, 1, 1, 3, 14});
    const int64_t inputs = t.between(1, 20);
    const int64_t units = t.between(1, 36);
    const int64_t d = op.directions();
    const int64_t width = op.gates() * units;
    // An outlier that is not infinite would leave a gate's sum with an error of its own size, in any float32 kernel.
    for (float& value : t.data({steps, rows, inputs}).values<float>()) value *= std::abs(value) > 1 ? INFINITY : 1;
    for (const Shape& shape : {Shape{d, width, inputs}, {d, width, units}, {d, width}, {d, width}})
      t.weights(shape, 0.25F);
    Tensor mask(ElementType::boolean, {steps, rows});
    for (int64_t i = 0; i < mask.size(); ++i) mask.data<bool>()[i] = i % rows != 2 && !t.one_in(4);
    t.given(mask);
    t.weights({d, rows, units});
    if (op.cell == Cell::lstm) t.weights({d, rows, units});
    if (op.cell == Cell::lstm && t.one_in(3)) t.weights({d, 3 * units});
    t.expect_close([&](Builder& b, const Values& in) { return b.emit_all(op, in); }, 1e-5, 5e-6);
  });
}

}  // namespace
}  // namespace inferry
