#include "ops/search_sorted.h"

#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {

void SearchSorted::infer(Infer& in) const {
  const Type& x = in.input(1);
  require_support(is_number(x.element), name, x.element);
  require_same_element(in.input(0), x);
  require_axis(0, x.rank());
  Dims dims = x.dims;
  dims.back() = Dim::unknown();
  require_dims(in.input(0), dims, "the sorted numbers");
  in.output(ElementType::i64, x.dims);
}

void SearchSorted::evaluate(Eval& io) const {
  const Tensor& x = io.input(1);
  const int64_t length = io.input(0).shape().back();
  auto* out = io.output().data<int64_t>();
  visit_number(x.type(), [&]<class T>() {
    for (int64_t at = 0; const T value : x.values<T>()) {
      const T* row = io.input(0).data<T>() + at / x.shape().back() * length;
      out[at++] =
          (or_equal ? std::upper_bound(row, row + length, value) : std::lower_bound(row, row + length, value)) - row;
    }
  });
}

}  // namespace inferry
