#include <gmock/gmock.h>

#include "cpu/trial.h"
#include "ops/arrange.h"
#include "ops/recurrent.h"

namespace inferry {
namespace {

// Few words among many ids, so that most are read again once they are kept. Operands: ids, lengths, the table.
int64_t add_lookup(Trial& t) {
  const Shape shape{t.pick<int64_t>({0, 1, 5, 110}), t.between(1, 30)};
  const int64_t words = t.between(1, 200);
  const int64_t depth = t.between(24, 40);
  Tensor ids(ElementType::i32, shape);
  for (int32_t& id : ids.values<int32_t>()) id = static_cast<int32_t>(t.between(-words, words - 1));
  Tensor lengths(ElementType::i64, {shape[0]});
  for (int64_t& length : lengths.values<int64_t>()) length = t.between(0, shape[1]);
  t.given(ids);
  t.given(lengths);
  t.weights({words, depth});
  return depth;
}

TEST(Tables, AProductOfLookedUpRowsIsKept) {
  int kept = 0;
  for_trials(60, [&](Trial& t) {
    const int64_t depth = add_lookup(t);
    const int64_t columns = t.between(1, 70);
    t.weights({depth, columns}, 0.25F);
    t.weights({columns});
    const bool reverses = t.one_in(2);
    const int64_t first_step = t.between(0, 1);
    t.expect_close(
        [&](Builder& b, const Values& in) {
          Value x = gather(b, in[2], in[0], 0);
          if (reverses) x = reverse_sequences(b, x, in[1], 0, 1);
          x = slice(b, move_axis(b, x, 1, 0), 0, first_step, INT64_MAX);
          return Values{unary(b, UnaryKind::relu, add(b, matmul(b, x, in[3]), in[4]))};
        },
        0, 3e-6);
    kept += t.kernels().find("kept by row") != std::string::npos ? 1 : 0;
  });
  if (!tests_cpu()) return;
  EXPECT_GT(kept, 25);
}

TEST(Tables, ARecurrentLayerKeepsItsInputsProducts) {
  int kept = 0;
  for_trials(40, [&](Trial& t) {
    const Recurrent op{t.pick({Cell::gru, Cell::gru_reset_after}), t.pick({Direction::forward, Direction::both})};
    const int64_t depth = add_lookup(t);
    const int64_t units = t.between(1, 20);
    const int64_t d = op.directions();
    for (const Shape& shape : {Shape{d, 3 * units, depth}, {d, 3 * units, units}, {d, 3 * units}})
      t.weights(shape, 0.25F);
    t.expect_close(
        [&](Builder& b, const Values& in) {
          const Value x = move_axis(b, gather(b, in[2], in[0], 0), 1, 0);
          const Value mask = filled(b, ElementType::boolean, 1, sizes_of(b, x, 0, 2));
          const Value sizes = concat(b, {integers(b, {d}), sizes_of(b, x, 1, 2), integers(b, {units})}, 0);
          return b.emit_all(op, {x, in[3], in[4], in[5], in[5], mask, filled(b, x.element(), 0, sizes)});
        },
        1e-5, 5e-6);
    kept += t.kernels().find("kept by row") != std::string::npos ? 1 : 0;
  });
  if (!tests_cpu()) return;
  EXPECT_GT(kept, 15);
}

}  // namespace
}  // namespace inferry
