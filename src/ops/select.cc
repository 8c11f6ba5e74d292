#include <array>

#include "base/with_room.h"
#include "ops/elementwise.h"
#include "ops/rows.h"
#include "ops/rules.h"

namespace inferry {
namespace {

void follow_symbols(const Infer& in, Type& result) {
  const std::optional<Dims> condition = in.input(0).integers();
  const std::optional<Dims> if_true = in.input(1).integers();
  const std::optional<Dims> if_false = in.input(2).integers();
  if (!condition || !if_true || !if_false) return;
  Dims symbols(product(result.dims).value());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Dim& flag = (*condition)[i % condition->size()];
    if (!flag.is_fixed()) return;
    const Dims& chosen = flag != 0 ? *if_true : *if_false;
    symbols[i] = chosen[i % chosen.size()];
  }
  set_symbols(result, std::move(symbols));
}

}  // namespace

void Select::infer(Infer& in) const {
  require_element(in.input(0), ElementType::boolean, "the condition");
  require_same_element(in.input(1), in.input(2));
  Type result{in.input(1).element, broadcast(in.input(0).dims, broadcast(in.input(1).dims, in.input(2).dims))};
  if (has_symbols(in)) follow_symbols(in, result);
  in.output(std::move(result));
}

void Select::evaluate(Eval& io) const {
  visit_type(io.output().type(), [&]<class T>() {
    const bool* condition = io.input(0).data<bool>();
    const T* if_true = io.input(1).data<T>();
    const T* if_false = io.input(2).data<T>();
    T* out = io.output().data<T>();
    for_each_row(io.output().shape(), {io.input(0).shape(), io.input(1).shape(), io.input(2).shape()}, [=](Row row) {
      for (int64_t i = 0; i < row.count; ++i) {
        // A branch would be mispredicted at every other element of a mask that follows the data.
        const std::array choices{if_false + row.at(2, i), if_true + row.at(1, i)};
        out[row.first + i] = with_room(*choices[condition[row.at(0, i)] ? 1 : 0]);
      }
    });
  });
}

}  // namespace inferry
