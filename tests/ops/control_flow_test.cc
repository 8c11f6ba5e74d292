#include "ops/control_flow.h"

#include "ops/list.h"
#include "ops/support.h"

namespace inferry {
namespace {

using testing::ElementsAre;

Tensor call(const Op& op, std::vector<Tensor> inputs) { return Interpreter::run(op, std::move(inputs)).front(); }

TEST(Lists, ItemsAreInsertedErasedAndJoined) {
  Tensor list = call(ListOf{}, {reals({1}), reals({4, 5})});
  list = call(ListInsert{}, {list, reals({2, 3}), Tensor::scalar(-1)});
  EXPECT_THAT(elements<float>(call(ListConcat{}, {list})), ElementsAre(1, 2, 3, 4, 5));
  const Tensor shorter = call(ListErase{}, {list, Tensor::scalar(0)});
  EXPECT_THAT(elements<float>(call(ListConcat{1, true}, {shorter})), ElementsAre(2, 4, 3, 5));
  EXPECT_EQ(list.size(), 3);
  EXPECT_THAT(elements<float>(call(ListGet{}, {list, Tensor::scalar(0)})), ElementsAre(1));
  EXPECT_THAT([&] { call(ListGet{}, {list, Tensor::scalar(3)}); }, fails_with("position 3 is outside a list of 3"));
  EXPECT_THAT([&] { call(ListConcat{0, true}, {list}); }, fails_with("float32[1] and float32[2] cannot be joined"));
}

TEST(Lists, AppendingToAnUnsharedListSeldomMovesIt) {
  Tensor list = call(ListOf{}, {});
  int moves = 0;
  for (int i = 0; i < 1000; ++i) {
    const void* before = list.raw();
    std::vector<Tensor> inputs{{}, Tensor::scalar(i)};
    inputs[0] = std::move(list);
    list = call(ListInsert{}, std::move(inputs));
    moves += list.raw() != before ? 1 : 0;
  }
  EXPECT_EQ(list.size(), 1000);
  EXPECT_LT(moves, 20);
}

TEST(Lists, ItemsOwnTheirMemory) {
  float value = 1;
  const Tensor list = call(ListInsert{}, {call(ListOf{}, {}), Tensor::borrow(ElementType::f32, {1}, &value)});
  value = 2;
  EXPECT_THAT(elements<float>(call(ListConcat{}, {list})), ElementsAre(1));
}

TEST(Lists, SplitChecksItsSizes) {
  const Tensor x = reals({1, 2, 3});
  EXPECT_THAT(elements<float>(call(ListSplit{}, {x, Tensor::scalar(2)}).values<Tensor>().back()), ElementsAre(3));
  EXPECT_THAT([&] { call(ListSplit{}, {x, Tensor::vector<int>({4, -1})}); }, fails_with("do not add up"));
}

TEST(Lists, EachItemThatIsReadHasItsOwnSizes) {
  Builder b;
  const Value list = b.emit(ListOf{}, {floats(b, {2, 3}), floats(b, {5, 3})});
  const Value first = b.emit(ListGet{}, {list, integer(b, 0)});
  EXPECT_NE(first.dim(0), b.emit(ListGet{}, {list, integer(b, 1)}).dim(0));
  EXPECT_EQ(first.dim(1), 3);
}

class ControlFlow : public testing::Test {
 protected:
  std::vector<Tensor> run(const Values& outputs, std::vector<Tensor> inputs) {
    if (graph.nodes().empty()) graph = b.finish(outputs);
    return Interpreter::run(graph, inputs);
  }
  static BranchBuilder giving(Value value) {
    return [value](Builder& /*body*/) { return Values{value}; };
  }

  Builder b;
  Graph graph;
  Value flag = b.input({ElementType::boolean});
  Value x = floats(b, {Dim::unknown(), 2});
  Tensor pair = Tensor::of<float>({1, 2}, {1, 2});
};

TEST_F(ControlFlow, NestedBranchesShareTheirCaptures) {
  const Value twice = mul(b, x, 2.0);
  const auto nested = [&](Builder& body) { return build_if(body, flag, giving(x), giving(twice)); };
  const auto inner = [&](Builder& body) { return build_if(body, flag, giving(add(body, x, twice)), nested); };
  const Values y = build_if(b, flag, inner, giving(twice));
  EXPECT_EQ(y[0].dims(), x.dims());
  EXPECT_THAT(elements<float>(run(y, {Tensor::scalar(true), pair})[0]), ElementsAre(3, 6));
  EXPECT_THAT(elements<float>(run(y, {Tensor::scalar(false), pair})[0]), ElementsAre(2, 4));
}

TEST_F(ControlFlow, AConstantConditionAddsOnlyItsBranch) {
  EXPECT_EQ(build_if(b, b.constant(Tensor::scalar(false)), nullptr, giving(x)), Values{x});
}

TEST_F(ControlFlow, BranchesThatCannotBothStandAskForTheCondition) {
  const auto asks_for_flag =
      testing::Throws<NeedsSpecialization>(testing::Field(&NeedsSpecialization::values, ElementsAre(0)));
  const auto broken = [&](Builder& body) { return Values{squeeze(body, x, {1})}; };
  EXPECT_THAT([&] { build_if(b, flag, giving(x), giving(unsqueeze(b, x, {0}))); }, asks_for_flag);
  EXPECT_THAT([&] { build_if(b, flag, giving(x), broken); }, asks_for_flag);
}

TEST_F(ControlFlow, ABranchThatDoesNotFitTheShapesIsLeftOut) {
  const auto one_row = [&](Builder& body) { return Values{reshape(body, x, {1, 2})}; };
  graph = b.finish(build_if(b, flag, one_row, giving(x)));
  const std::vector<Type> inputs{{ElementType::boolean}, {ElementType::f32, {3, 2}}};
  EXPECT_EQ(graph.infer(inputs)[0].dims, (Dims{3, 2}));
}

TEST_F(ControlFlow, LoopStateIsWidenedOnlyWhereItChanges) {
  const Value first = b.constant(pair);
  const Values last = build_loop(b, integer(b, 2), flag, {first, x}, [&](Builder& body, Value, const Values& state) {
    return Values{flag, concat(body, {state[0], state[0]}, 0), add(body, state[1], x)};
  });
  EXPECT_FALSE(last[0].dim(0).is_fixed());
  EXPECT_EQ(last[0].dim(1), 2);
  EXPECT_EQ(last[0].constant(), nullptr);
  EXPECT_EQ(last[1].dims(), x.dims());
  const std::vector<Tensor> outputs = run(last, {Tensor::scalar(true), pair});
  EXPECT_EQ(outputs[0].shape(), (Shape{4, 2}));
  EXPECT_THAT(elements<float>(outputs[1]), ElementsAre(3, 6));
}

TEST_F(ControlFlow, ALoopCollectsAListThatMayStayEmpty) {
  const auto collect = [&](Builder& body, Value turn, const Values& state) {
    return Values{binary(body, BinaryKind::less, turn, 2.0), body.emit(ListInsert{}, {state[0], turn})};
  };
  const Value list = build_loop(b, integer(b, INT64_MAX), flag, {b.emit(ListOf{}, {})}, collect)[0];
  const Values turns{list_concat(b, list, 0, /*stack=*/true)};
  EXPECT_THAT(elements<int64_t>(run(turns, {Tensor::scalar(true), pair})[0]), ElementsAre(0, 1, 2));
  EXPECT_THAT(elements<int64_t>(run(turns, {Tensor::scalar(false), pair})[0]), ElementsAre());
}

TEST_F(ControlFlow, LoopStateKeepsItsRank) {
  const auto grow = [&](Builder& body, Value, const Values& state) {
    return Values{flag, with_rank(body, state[0], 3)};
  };
  EXPECT_THAT([&] { build_loop(b, integer(b, 2), flag, {x}, grow); }, fails_with("loop value 0 starts as"));
}

}  // namespace
}  // namespace inferry
