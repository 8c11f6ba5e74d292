#include <gmock/gmock.h>

#include "cpu/trial.h"
#include "ops/arrange.h"
#include "ops/control_flow.h"
#include "ops/list.h"

namespace inferry {
namespace {

using enum ElementType;

// How an exporter might have spelled a recurrent layer.
struct Spelling {
  int64_t cell;     // Gated; simple; with states that swap; one with no kernel; or an LSTM.
  int64_t masking;  // None, a mask for each step, or a length for each row.
  int64_t output;   // A reserved list, a growing one, or a list of the last item alone.
  bool stops_early;
};

enum Operand : uint8_t { kX, kFirstState, kWeights, kMask, kLengths };

Values next_state(Builder& b, const Spelling& how, Value x, Value h, Value c, Value weights) {
  const int64_t units = h.dim(1).value();
  const Value sums = matmul(b, concat(b, {x, h}, 1), weights);
  const auto part = [&](int64_t i) { return slice(b, sums, 1, i * units, (i + 1) * units); };
  const Value candidate = unary(b, how.cell == 3 ? UnaryKind::atan : UnaryKind::tanh, part(0));
  if (how.cell == 1) return {candidate, c};
  if (how.cell == 2) return {c, add(b, mul(b, h, 0.5), candidate)};
  const Value admitted = how.cell == 4 ? mul(b, unary(b, UnaryKind::sigmoid, part(2)), candidate) : candidate;
  c = add(b, mul(b, unary(b, UnaryKind::sigmoid, part(1)), c), admitted);
  return {mul(b, unary(b, UnaryKind::sigmoid, part(2)), unary(b, UnaryKind::tanh, c)), c};
}

Values layer(Builder& b, const Spelling& how, Value x, const Values& in) {
  const Value items = b.emit(ListSplit{.unstack = true}, {x});
  const Value masks = b.emit(ListSplit{.unstack = true}, {in[kMask]});
  const Value steps = cast(b, size_of(b, x, 0), i32);
  const Value longest = squeeze(b, reduce(b, ReduceKind::max, in[kLengths], {0, 1}), {0, 1});
  const Value limit = how.stops_early ? binary(b, BinaryKind::min, steps, longest) : steps;
  const ListReserve reserve{f32, Shape{-1, in[kFirstState].dim(1).value()}};
  const Value list =
      how.output == 1 ? b.emit(ListOf{}, {}) : b.emit(reserve, {how.output == 0 ? steps : integer(b, 1)});

  const auto body = [&](Builder& t, Value /*turn*/, const Values& state) {
    const Value time = state[0];
    Values next = next_state(t, how, t.emit(ListGet{}, {items, time}), state[1], state[2], in[kWeights]);
    const Value mask =
        how.masking == 1 ? t.emit(ListGet{}, {masks, time}) : binary(t, BinaryKind::less, time, in[kLengths]);
    for (int i = 0; i < 2 && how.masking != 0; ++i) next[i] = select(t, mask, next[i], state[i + 1]);
    const Value written = how.output == 1
                              ? t.emit(ListInsert{}, {state[3], next[0]})
                              : t.emit(ListSet{}, {state[3], how.output == 0 ? time : integer(t, 0), next[0]});
    return Values{binary(t, BinaryKind::less, add(t, time, 1), limit), add(t, time, 1), next[0], next[1], written};
  };
  const Values last = build_loop(b, integer(b, INT64_MAX), b.constant(Tensor::scalar(true)),
                                 {scalar(b, i32, 0), in[kFirstState], in[kFirstState], list}, body);
  return {cast(b, last[0], f32), last[1], last[2], list_concat(b, last[3], 0, true)};
}

TEST(Loops, RecurrentLayersKeepTheirAnswersHoweverTheyAreSpelled) {
  int fused = 0;
  int recognised = 0;
  for_trials(150, [&](Trial& t) {
    const Spelling how{t.pick<int64_t>({0, 1, 2, 3, 4, 4}), t.between(0, 2), t.between(0, 2), t.one_in(3)};
    const int64_t steps = t.one_in(25) ? 300 : t.between(1, 9);
    const int64_t rows = steps > 9 ? 2 : t.pick<int64_t>({1, 2, 5, 14, 110});
    const int64_t inputs = t.between(1, 9);
    const int64_t units = t.between(2, 20);
    for (float& value : t.data({steps, rows, inputs}).values<float>()) value = std::abs(value) > 1 ? NAN : value;
    for (float& value : t.data({rows, units}).values<float>()) value = std::abs(value) <= 1 ? value : 0;
    t.weights({inputs + units, 3 * units}, 0.2F);
    Tensor mask(boolean, {steps, rows, t.pick<int64_t>({1, 1, units})});
    for (bool& open : mask.values<bool>()) open = !t.one_in(3);
    t.given(mask);
    Tensor lengths(i32, {rows, 1});
    for (int32_t& length : lengths.values<int32_t>()) length = static_cast<int32_t>(t.between(0, steps));
    t.given(lengths);

    t.expect_close(
        [&](Builder& b, const Values& in) {
          Values both = layer(b, how, in[kX], in);
          for (const Value result : layer(b, how, reverse(b, in[kX], 0), in)) both.push_back(result);
          return both;
        },
        1e-5, 5e-6);
    fused += t.kernels().find("Scan fused x2") != std::string::npos ? 1 : 0;
    recognised += t.kernels().find("Recurrent packed x2") != std::string::npos ? 1 : 0;
  });
  if (!tests_cpu()) return;
  EXPECT_GE(recognised, 10);
  EXPECT_GE(fused + recognised, 90) << "all but the cells with no kernel, and those whose weights are fed";
}

}  // namespace
}  // namespace inferry
