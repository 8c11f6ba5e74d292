#include "cpu/trial.h"
#include "ops/matmul.h"

namespace inferry {
namespace {

TEST(Attention, AnyLayoutMaskAndLength) {
  for_trials(80, [](Trial& t) {
    const int64_t batch = t.batch();
    const int64_t heads = t.between(1, 3);
    const int64_t queries = t.pick<int64_t>({1, 7, 50, 130});
    const int64_t length = t.pick<int64_t>({1, 5, 33, 300});
    const int64_t depth = t.between(1, 40);
    const int64_t shared_heads = t.pick<int64_t>({1, heads});
    const bool heads_last = t.one_in(2);
    const auto give = [&](int64_t count, int64_t rows, int64_t width) {
      // An outlier would make a weight that no float32 kernel gets right.
      const Shape shape = heads_last ? Shape{batch, rows, count, width} : Shape{batch, count, rows, width};
      for (float& value : t.data(shape).values<float>()) value = std::abs(value) > 1 ? NAN : value;
    };
    give(heads, queries, depth);
    give(shared_heads, length, depth);
    give(shared_heads, length, t.between(1, 40));
    Tensor mask(ElementType::f32, {t.pick<int64_t>({1, queries}), t.pick<int64_t>({1, length, length})});
    for (float& value : mask.values<float>()) value = t.one_in(4) ? -INFINITY : 0.5F;
    t.given(mask);
    const int64_t spelling = t.between(0, 3);

    t.expect_close(
        [&](Builder& b, const Values& in) {
          const auto by_head = [&](Value x) { return heads_last ? transpose(b, x, {0, 2, 1, 3}) : x; };
          Value scores = matmul(b, by_head(in[0]), transpose(b, by_head(in[1]), {0, 1, 3, 2}));
          if (spelling > 0) scores = spelling == 1 ? mul(b, scores, 0.3) : div(b, scores, 3);
          if (spelling % 2 == 1) scores = spelling == 1 ? add(b, scores, in[3]) : add(b, in[3], scores);
          return Values{by_head(matmul(b, b.emit(Softmax{3}, {scores}), by_head(in[2])))};
        },
        1e-5, 2e-6);
    EXPECT_TRUE(batch == 0 || !tests_cpu() || t.kernels() == "Attention\n") << t.kernels();
  });
}

TEST(Attention, AsPyTorchExportsIt) {
  for_trials(6, [](Trial& t) {
    const int64_t length = t.between(2, 20);
    const int64_t batch = t.between(1, 3);
    for (int i = 0; i < 3; ++i) t.weights({length, batch * 4, 8});
    for (float& value : t.data({length, batch * 4, 8}).values<float>()) value = std::abs(value) <= 1 ? value : 0;
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const auto by_head = [&](int i) {
            return reshape(b, transpose(b, add(b, in[i], in[3]), {1, 0, 2}), {batch, 4, length, 8});
          };
          const Value keys = mul(b, transpose(b, by_head(1), {0, 1, 3, 2}), 0.6);
          return Values{matmul(b, b.emit(Softmax{3}, {matmul(b, mul(b, by_head(0), 0.6), keys)}), by_head(2))};
        },
        1e-5, 2e-6);
    if (!tests_cpu()) return;
    EXPECT_NE(t.kernels().find("Attention"), std::string::npos) << t.kernels();
  });
}

}  // namespace
}  // namespace inferry
