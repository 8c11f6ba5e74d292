#include <random>

#include "ops/arrange.h"
#include "ops/check.h"
#include "ops/control_flow.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "runtime/support.h"

namespace inferry {
namespace {

using Step = std::function<Value(Builder&, Value)>;

std::unique_ptr<Session> session_of(const Step& step) {
  const auto recipe = [step](Builder& b, const NamedValues& feeds) { return Values{step(b, feeds.at("x"))}; };
  return std::make_unique<Session>(std::make_shared<HandBuilt>(recipe), CompileOptions{});
}

bool is_proved(const Step& step) {
  return session_of(step)->keeps_rows_apart({{"x", filled_tensor({1, 4, 4}, 1)}}, {"y"});
}

Value rows_of(Builder& b, Value x) { return size_of(b, x, 0); }

TEST(Rows, AreFollowedThroughLayouts) {
  EXPECT_TRUE(is_proved([](Builder& b, Value x) { return matmul(b, x, move_axis(b, x, 1, 2)); }));
  EXPECT_TRUE(is_proved([](Builder& b, Value x) {
    const Value steps_first = move_axis(b, x, 1, 0);
    const Value flat = b.emit(Softmax{1}, {merge_axes(b, steps_first, 0, 2)});
    return move_axis(b, reshape(b, flat, shape_of(b, steps_first)), 0, 1);
  }));
  EXPECT_TRUE(is_proved([](Builder& b, Value x) { return add(b, x, filled(b, x.element(), 1, shape_of(b, x))); }));
  EXPECT_TRUE(is_proved([](Builder& b, Value x) {
    return unless(b, x, reduce(b, ReduceKind::max, binary(b, BinaryKind::less, x, 0), {0, 1, 2}), "negative");
  }));
}

TEST(Rows, AreMixedByWhatLooksAcrossThemOrCountsThem) {
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return b.emit(Softmax{0}, {x}); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return div(b, x, reduce(b, ReduceKind::max, x, {0, 1, 2})); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return div(b, x, cast(b, rows_of(b, x), x.element())); }));
  EXPECT_FALSE(is_proved(
      [](Builder& b, Value x) { return add(b, x, cast(b, positions(b, rows_of(b, x), 0, 3), x.element())); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return reshape(b, move_axis(b, x, 1, 0), shape_of(b, x)); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return slice(b, x, 0, 0, 32); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) { return reshape(b, x, {1, 16}); }));
  EXPECT_FALSE(is_proved(
      [](Builder& b, Value x) { return b.emit(Slice{{0}, {-1}}, {x, integers(b, {-1}), integers(b, {INT64_MIN})}); }));
  EXPECT_FALSE(is_proved([](Builder& b, Value x) {
    return unless(b, x, reduce(b, ReduceKind::min, binary(b, BinaryKind::less, x, 0), {0, 1, 2}), "all negative");
  }));
}

// TensorFlow's dynamic_rnn, of h = tanh(x + h): it stops after the longest row, and may hold those that end sooner.
bool is_proved_with_lengths(bool holds_state) {
  const auto recipe = [=](Builder& b, const NamedValues& feeds) {
    const Value x = move_axis(b, require_size(b, feeds.at("x"), 2, integer(b, 4)), 1, 0);
    const Value lengths = feeds.at("lengths");
    const Value longest = squeeze(b, reduce(b, ReduceKind::max, lengths, {0}), {0});
    const Value turns = binary(b, BinaryKind::min, longest, size_of(b, x, 0));
    const Value first = filled(b, x.element(), 0, sizes_of(b, x, 1, 3));
    return build_loop(
        b, turns, scalar(b, ElementType::boolean, 1), {first}, [&](Builder& in, Value turn, const Values& h) {
          const Value next = unary(in, UnaryKind::tanh, add(in, gather(in, x, turn, 0), h[0]));
          const Value ended = unsqueeze(in, binary(in, BinaryKind::less_equal, lengths, turn), {1});
          return Values{scalar(in, ElementType::boolean, 1), select(in, ended, holds_state ? h[0] : first, next)};
        });
  };
  Session session(std::make_shared<HandBuilt>(recipe), {});
  return session.keeps_rows_apart({{"x", filled_tensor({1, 5, 4}, 1)}, {"lengths", Tensor::vector<int64_t>({2})}},
                                  {"y"});
}

TEST(Rows, StayApartInALoopToTheLongestOnlyIfEndedRowsIdle) {
  EXPECT_TRUE(is_proved_with_lengths(true));
  EXPECT_FALSE(is_proved_with_lengths(false));
}

// One random op on values made so far. Most of them pay no heed to where the rows are.
Value random_op(Builder& b, const Values& made, std::mt19937& random) {
  const auto any = [&](size_t count) { return static_cast<int>(random() % count); };
  const Value x = made.back();
  const Value other = made[any(made.size())];
  const int axis = any(x.rank());
  switch (any(14)) {
    case 0: return move_axis(b, x, axis, any(x.rank()));
    case 1: return merge_axes(b, x, axis, std::min(axis + 2, x.rank()));
    case 2: return reshape(b, x, shape_of(b, other));
    case 3: return add(b, x, other);
    case 4: return reduce(b, ReduceKind::sum, x, {axis});
    case 5: return b.emit(Cumulate{.axis = axis}, {x});
    case 6: return concat(b, {x, other}, axis);
    case 7: return slice(b, x, axis, integer(b, any(2)), size_of(b, other, any(other.rank())));
    case 8: return gather(b, x, integers(b, {0, 0}), axis);
    case 9: return b.emit(MatMul{any(2) == 0}, {x, other});
    case 10: return unsqueeze(b, x, {axis});
    case 11: return expand(b, x, shape_of(b, other));
    case 12: return pad(b, x, axis, integer(b, 1), integer(b, -1), zero(b, x.element()));
    default: return b.emit(GatherElements{axis}, {x, cast(b, binary(b, BinaryKind::less, other, 0), ElementType::i64)});
  }
}

TEST(Rows, ThatAreProvedApartGetTheAnswersThatTheyGetAlone) {
  constexpr int64_t kRows = 3;
  Tensor joined(ElementType::f32, {kRows, kRows, kRows});
  for (int i = 0; float& value : joined.values<float>()) value = static_cast<float>(i++ * 7 % 11 - 5);
  int proved = 0;
  for (uint32_t seed = 0; seed < 4000; ++seed) {
    const auto session = session_of([seed](Builder& b, Value x) {
      std::mt19937 random(seed);
      Values made{x};
      while (made.size() < 2 + seed % 4) made.push_back(random_op(b, made, random));
      return made.back();
    });
    if (!session->keeps_rows_apart({{"x", joined}}, {"y"})) continue;
    Tensor all;
    try {
      all = session->run({{"x", joined}}, {"y"}, {})[0];
    } catch (const Error&) {
      // A value that only lends its shape may not fit three rows. Joined calls that fail are run again one by one.
      continue;
    }
    ++proved;
    for (int64_t row = 0; row < kRows; ++row) {
      const Tensor x = Tensor::borrow(joined.type(), {1, kRows, kRows}, joined.data<float>() + row * kRows * kRows);
      const Tensor alone = session->run({{"x", x}}, {"y"}, {})[0];
      ASSERT_EQ(alone.size() * kRows, all.size()) << "seed " << seed;
      ASSERT_TRUE(
          std::ranges::equal(alone.values<float>(), all.values<float>().subspan(row * alone.size(), alone.size())))
          << "seed " << seed;
    }
  }
  EXPECT_GT(proved, 400);
}

}  // namespace
}  // namespace inferry
