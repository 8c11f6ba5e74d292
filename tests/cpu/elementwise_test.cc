#include <bit>
#include <cmath>

#include "cpu/trial.h"
#include "ops/chain.h"

namespace inferry {
namespace {

// Floats from all over the range, and the neighbours of the places where a function changes its ways.
Tensor all_kinds_of_float() {
  std::vector<float> values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 16411)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (const float edge :
       {0.0F, 0.5F, 1.0F, 1.5F, 2.5F, 3.0F, 3.92F, 10.0F, 20.0F, 87.3F, 88.7228F, 104.0F, 200.0F, 0x1p23F, INFINITY}) {
    for (const float value : {edge, std::nextafter(edge, 0.0F), std::nextafter(edge, INFINITY)}) {
      values.insert(values.end(), {value, -value});
    }
  }
  return Tensor::vector(values);
}

TEST(Unary, EveryKindOverTheWholeRange) {
  using enum UnaryKind;
  const Tensor floats = all_kinds_of_float();
  for (int number = 0; number <= static_cast<int>(is_nan); ++number) {
    const auto kind = static_cast<UnaryKind>(number);
    if (!Chain::takes(kind)) continue;
    SCOPED_TRACE(to_string(kind));
    Trial t(0);
    t.given(floats);
    // These subtract nearly equal numbers where they approach zero, as the frameworks' own formulas do.
    const bool cancels = kind == gelu || kind == gelu_tanh || kind == hard_swish || kind == hard_sigmoid;
    t.expect_close([&](Builder& b, const Values& in) { return Values{b.emit(Unary{kind, 0.2F, 0.5F}, in)}; }, 6e-7,
                   cancels ? 1e-6 : 1e-35);
    EXPECT_EQ(t.kernels(), "Chain " + std::string(to_string(kind)) + "\n");
  }
}

// Without products that a sum could fuse with, every step rounds as the reference does.
TEST(Chain, RandomExpressionsThatBroadcast) {
  using enum BinaryKind;
  for_trials(300, [](Trial& t) {
    Shape shape = t.shape(static_cast<int>(t.between(0, 4)), 9);
    if (shape.rank() > 0) shape[0] = t.batch();
    if (shape.rank() > 1 && t.one_in(4)) shape[shape.rank() - 1] = t.between(100, 2500);
    t.data(shape);
    const int64_t inputs = t.between(1, 10);
    for (int64_t i = 1; i < inputs; ++i) {
      Shape part;
      for (auto axis = static_cast<int>(t.between(0, shape.rank())); axis < shape.rank(); ++axis) {
        part.push_back(t.one_in(3) ? 1 : shape[axis]);
      }
      t.one_in(3) ? t.weights(part) : static_cast<void>(t.data(part));
    }
    struct Step {
      BinaryKind kind;
      int64_t left;
      int64_t right;
      std::optional<UnaryKind> then;
    };
    std::vector<Step> steps(t.between(1, 20));
    for (int64_t known = inputs; Step & step : steps) {
      step = {t.pick({add, sub, mul, min, max, prelu}), known - 1, t.between(0, known - 1)};
      if (t.one_in(2)) std::swap(step.left, step.right);
      if (t.one_in(3)) step.then = t.pick({UnaryKind::relu, UnaryKind::abs, UnaryKind::neg, UnaryKind::floor});
      ++known;
    }
    const int64_t also_fetched = t.between(0, inputs + std::ssize(steps) - 1);
    t.expect_close(
        [&](Builder& b, Values values) {
          for (const Step& step : steps) {
            const Value result = binary(b, step.kind, values[step.left], values[step.right]);
            values.push_back(step.then ? unary(b, *step.then, result) : result);
          }
          return Values{binary(b, div, values.back(), 3), values[also_fetched]};
        },
        0, 1e-37);
  });
}

}  // namespace
}  // namespace inferry
