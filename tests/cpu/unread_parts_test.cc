#include "passes/unread_parts.h"

#include <gmock/gmock.h>

#include "cpu/trial.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace inferry {
namespace {

using testing::ElementsAre;

Value pointwise(Builder& b, Value x, Value weights, Value bias, int64_t stride) {
  return b.emit(Conv{{{{1, stride}, {1, stride}}}}, {x, weights, bias});
}

// The shapes that the graph's products and convolutions compute, after the pass.
std::vector<std::string> costly_shapes(const std::vector<Shape>& shapes, const Trial::Recipe& recipe) {
  Builder b;
  Values inputs;
  for (const Shape& shape : shapes) inputs.push_back(b.input({ElementType::f32, to_dims(shape)}));
  const Graph graph = skip_unread_parts(b.finish(recipe(b, inputs)));
  std::vector<std::string> found;
  for (const auto& node : graph.nodes()) {
    if (node->op.as<Conv>() != nullptr || node->op.as<MatMul>() != nullptr)
      found.push_back(to_string(node->outputs.front().dims));
  }
  return found;
}

TEST(UnreadParts, OnlyTheClassTokenGoesThroughTheLastLayer) {
  const auto layer = [](bool reads_another) {
    return [=](Builder& b, const Values& in) {
      const Value x = matmul(b, in[0], in[1]);
      const Value attended = matmul(b, b.emit(Softmax{2}, {b.emit(MatMul{true}, {x, x})}), x);
      const Value y = add(b, x, matmul(b, b.emit(Normalize{{2}}, {attended}), in[1]));
      return Values{gather(b, y, integer(b, 0), 1), gather(b, y, integer(b, reads_another ? 1 : 0), 1)};
    };
  };
  EXPECT_THAT(costly_shapes({{2, 9, 4}, {4, 4}}, layer(false)),
              ElementsAre("[2, 9, 4]", "[2, 1, 9]", "[2, 1, 4]", "[2, 1, 4]"));
  EXPECT_THAT(costly_shapes({{2, 9, 4}, {4, 4}}, layer(true)),
              ElementsAre("[2, 9, 4]", "[2, 9, 9]", "[2, 9, 4]", "[2, 9, 4]"));
}

TEST(UnreadParts, AStrideMovesIntoTheBlockBeforeIt) {
  const auto block = [](Builder& b, const Values& in) {
    const Value inner = b.emit(Conv{{{{3}, {3}}, Padding::same_upper}}, {in[0], in[1], in[3]});
    const Value y = unary(b, UnaryKind::relu, add(b, in[0], pointwise(b, inner, in[2], in[3], 1)));
    return Values{pointwise(b, y, in[2], in[3], 2)};
  };
  EXPECT_THAT(costly_shapes({{1, 8, 7, 2}, {2, 2, 3, 3}, {2, 2, 1, 1}, {2}}, block),
              ElementsAre("[1, 4, 4, 2]", "[1, 4, 4, 2]", "[1, 4, 4, 2]"));
}

// Any part, by either op. A slice may be empty, or go backwards.
std::function<Value(Builder&, Value)> any_cut(Trial& t, const Shape& shape) {
  const int axis = static_cast<int>(t.between(0, shape.rank() - 1));
  const int64_t row = t.between(-1, shape[axis] - 1);
  const int64_t start = t.pick<int64_t>({0, 0, 1, -1, 9});
  const int64_t end = t.pick<int64_t>({INT64_MAX, INT64_MAX, 1, -1, INT64_MIN});
  const Slice slice{{axis}, {t.pick<int64_t>({1, 2, 3, -1})}};
  return [=, gathers = t.one_in(3)](Builder& b, Value x) {
    return gathers ? gather(b, x, integer(b, row), axis) : b.emit(slice, {x, integers(b, {start}), integers(b, {end})});
  };
}

TEST(UnreadParts, PartsOfProductsKeepTheirAnswers) {
  for_trials(150, [](Trial& t) {
    const Shape shape{t.between(1, 3), t.between(1, 5), t.between(1, 5)};
    for (float& value : t.data(shape).values<float>()) value = std::abs(value) > 1 ? 0 : value;
    t.weights({t.pick<int64_t>({1, shape[0]}), shape[2], shape[2]});
    t.weights(t.pick({Shape{shape[2]}, Shape{shape[1], 1}, Shape{1}, shape}));
    const std::vector<int> order = t.permutation(3);
    const int axis = static_cast<int>(t.between(0, 2));
    const Op last = t.pick<Op>({Softmax{axis}, Normalize{{axis}, 1}, Reduce{ReduceKind::sum, {axis}}});
    Shape result{shape[order[0]], shape[order[1]], shape[order[2]]};
    if (last.as<Reduce>() != nullptr) result[axis] = 1;
    const auto cut = any_cut(t, result);
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Value x = unary(b, UnaryKind::tanh, matmul(b, in[0], in[1]));
          const Value y = add(b, x, mul(b, in[2], matmul(b, x, in[1])));
          return Values{cut(b, b.emit(last, {transpose(b, y, order)}))};
        },
        1e-5, 1e-5);
  });
}

TEST(UnreadParts, PartsOfConvolutionsKeepTheirAnswers) {
  for_trials(150, [](Trial& t) {
    const Conv first{t.window(2, 3)};
    Shape image = t.image(first.window, 7, 3);
    image[0] = t.between(1, 2);
    for (float& value : t.data(image).values<float>()) value = std::abs(value) > 1 ? 0 : value;
    t.weights({4, 3, first.window.axes[0].size, first.window.axes[1].size});
    t.weights({4, 4, 1, 1});
    t.weights({4});
    const int64_t stride = t.between(2, 3);
    const int64_t reader = t.between(0, 2);
    const auto cut = any_cut(t, {1, 1, 1, 4});
    t.expect_close(
        [&](Builder& b, const Values& in) -> Values {
          const Value x = b.emit(first, {in[0], in[1], in[3]});
          const Value y = add(b, x, pointwise(b, unary(b, UnaryKind::relu, x), in[2], in[3], 1));
          if (reader == 0) return {pointwise(b, y, in[2], in[3], stride)};
          if (reader == 1) return {b.emit(Pool{PoolKind::average, {{{1, stride}, {1, 2}}}}, {y})};
          return {cut(b, y)};
        },
        1e-5, 1e-5);
  });
}

}  // namespace
}  // namespace inferry
