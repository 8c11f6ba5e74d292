#include <cmath>
#include <thread>

#include "ops/control_flow.h"
#include "ops/list.h"
#include "runtime/support.h"

namespace inferry {
namespace {

using testing::ElementsAre;

// What TensorFlow 1's dynamic_rnn makes: the input unstacked into a list, a loop whose length is data, and a second
// list for the outputs. Here h = tanh(x + h / 2).
Values tf1_rnn(Builder& b, const NamedValues& feeds) {
  const Value x = feeds.at("x");
  const Value items = b.emit(ListSplit{0, true}, {x, integer(b, 1)});
  const Value first_h = filled(b, ElementType::f32, 0, sizes_of(b, x, 1, x.rank()));
  const Value length = feeds.at("length");
  const auto more = [&](Builder& in, Value time) { return binary(in, BinaryKind::less, time, length); };
  const Values last =
      build_loop(b, integer(b, INT64_MAX), more(b, integer(b, 0)), {integer(b, 0), first_h, b.emit(ListOf{}, {})},
                 [&](Builder& body, Value /*turn*/, const Values& state) {
                   const Value item = body.emit(ListGet{}, {items, state[0]});
                   const Value h = unary(body, UnaryKind::tanh, add(body, item, mul(body, state[1], 0.5)));
                   const Value time = add(body, state[0], 1);
                   return Values{more(body, time), time, h, body.emit(ListInsert{}, {state[2], h})};
                 });
  return {list_concat(b, last[2], 0, true)};
}

TEST(Session, RunsATf1ShapedRnnAtAnyRankAndLength) {
  for (const char* device : {"reference", "cpu"}) {
    const auto model = std::make_shared<HandBuilt>(tf1_rnn);
    Session session(model, {.device = device});
    for (Shape shape : {Shape{9, 2}, {5, 3}, {6, 2, 4}, {7, 1, 3}}) {
      for (const int64_t length : {0, 1, 5}) {
        const Tensor y =
            session.run({{"x", filled_tensor(shape, 0.3F)}, {"length", Tensor::scalar(length)}}, {"y"}, {})[0];
        ASSERT_EQ(y.dim(0), length);
        const int64_t width = shape.count(1, shape.rank());
        ASSERT_EQ(y.size(), length * width);
        float h = 0;
        for (int64_t i = 0; i < y.size(); ++i) {
          if (i % width == 0) h = std::tanh(0.3F + h / 2);
          EXPECT_NEAR(y.data<float>()[i], h, 1e-6);
        }
      }
    }
    EXPECT_EQ(model->imports, 2) << "one Program for each rank";
    const TensorMap too_long{{"x", filled_tensor({3, 2}, 0)}, {"length", Tensor::scalar<int64_t>(4)}};
    EXPECT_THAT([&] { session.run(too_long, {"y"}, {}); }, fails_with("3"));
  }
}

TEST(Session, SpecializesOnlyOnWhatDecidesAnAxis) {
  const auto model = std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
    const Tensor& axes = b.require_constant(add(b, feeds.at("axis"), 1), "the axis");
    return Values{reduce(b, ReduceKind::sum, feeds.at("x"), to_integers(axes))};
  });
  Session session(model, {});
  const auto sum = [&](const Shape& shape, int64_t axis) {
    return elements<float>(
        session.run({{"x", filled_tensor(shape, 1)}, {"axis", Tensor::scalar(axis - 1)}}, {"y"}, {})[0]);
  };
  EXPECT_THAT(sum({2, 3}, 0), ElementsAre(2, 2, 2));
  EXPECT_THAT(sum({2, 3}, 1), ElementsAre(3, 3));
  const int imports = model->imports;
  EXPECT_THAT(sum({4, 1}, 0), ElementsAre(4));
  EXPECT_THAT(sum({1, 5}, 1), ElementsAre(5));
  EXPECT_EQ(model->imports, imports);
}

TEST(Session, RefusesAnAxisThatDependsOnLargeData) {
  Session session(std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
                    b.require_constant(reduce(b, ReduceKind::max, feeds.at("x"), {0}), "the axis");
                    return Values{feeds.at("x")};
                  }),
                  {});
  EXPECT_THAT([&] { session.run({{"x", filled_tensor({5000}, 1)}}, {"y"}, {}); },
              fails_with("the axis must be known before the model runs"));
}

TEST(Session, AnEndlessLoopStopsAtItsDeadlineOrWhenCancelled) {
  Session session(std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
                    const Value always = b.constant(Tensor::scalar(true));
                    return build_loop(b, integer(b, INT64_MAX), always, {feeds.at("x")},
                                      [&](Builder& body, Value, const Values& state) {
                                        return Values{always, add(body, state[0], 1)};
                                      });
                  }),
                  {});
  const TensorMap feeds{{"x", reals({1})}};
  const RunOptions timed{.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)};
  EXPECT_THAT([&] { session.run(feeds, {"y"}, timed); }, fails_with("deadline"));

  const std::stop_source stop;
  const std::jthread canceller([stop = stop]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    stop.request_stop();
  });
  EXPECT_THAT([&] { session.run(feeds, {"y"}, {.cancel = stop.get_token()}); }, fails_with("cancelled"));
}

TEST(Session, ResultsShareMemoryWithNothing) {
  Session session(std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
                    const Value twice = add(b, feeds.at("x"), feeds.at("x"));
                    return Values{feeds.at("x"), b.constant(reals({7})), twice, reshape(b, twice, {1, 1})};
                  }),
                  {});
  const TensorMap feeds{{"x", reals({1})}};
  for (int run = 0; run < 2; ++run) {
    std::vector<float> seen;
    for (Tensor& result : session.run(feeds, {"a", "b", "c", "d"}, {}))
      seen.push_back(std::exchange(*result.data<float>(), -1));
    EXPECT_THAT(seen, ElementsAre(1, 7, 2, 2));
  }
}

TEST(Session, ThreadsShareItWithShapesOfTheirOwn) {
  Session session(std::make_shared<HandBuilt>([](Builder& b, const NamedValues& feeds) {
                    return Values{matmul(b, feeds.at("x"), b.constant(filled_tensor({64, 96}, 1)))};
                  }),
                  {});
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 6; ++id) {
    threads.emplace_back([&, id] {
      for (int64_t rows = id; rows < 300; rows += 7) {
        const Tensor y = session.run({{"x", filled_tensor({rows, 64}, static_cast<float>(id))}}, {"y"}, {})[0];
        EXPECT_EQ(std::ranges::count(y.values<float>(), static_cast<float>(64 * id)), rows * 96);
      }
    });
  }
}

}  // namespace
}  // namespace inferry
