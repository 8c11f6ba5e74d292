#include "ops/cell_step.h"

#include "ops/compose.h"

namespace inferry {

Values CellStep::next_state(Builder& b, Value from_x, const Values& state) const {
  const auto part = [&](Value gates, int index) { return slice(b, gates, -1, index * units, (index + 1) * units); };
  const Value h = state.front();
  const Value sums = add(b, from_x, from_h(h));
  const auto opened = [&](int index) { return gate(part(sums, index)); };
  if (cell == Cell::simple) return {candidate(sums)};
  if (cell == Cell::lstm) {
    const auto peeping = [&](int index, Value c) {
      return peepholes ? gate(add(b, part(sums, index), mul(b, part(peepholes, index), c))) : opened(index);
    };
    const Value admit = peeping(0, state[1]);
    const Value keep = coupled_gates ? sub(b, scalar(b, h.element(), 1), admit) : peeping(2, state[1]);
    const Value c = add(b, mul(b, keep, state[1]), mul(b, admit, candidate(part(sums, 3))));
    return {mul(b, peeping(1, c), output(c)), c};
  }
  const Value recalled =
      cell == Cell::gru ? part(from_h(mul(b, opened(1), h)), 2) : mul(b, opened(1), part(from_h(h), 2));
  const Value fresh = candidate(add(b, part(from_x, 2), recalled));
  return {add(b, fresh, mul(b, opened(0), sub(b, h, fresh)))};
}

}  // namespace inferry
