#include "ops/pool.h"

#include <algorithm>

#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

template <class T>
void pool(const Pool& op, Eval& io) {
  const Tensor& x = io.input(0);
  const int64_t channels = x.shape().back();
  const PlacedWindow window(op.window, x.shape(), io.output().shape());
  const bool is_max = op.kind == PoolKind::max;
  auto* totals = io.scratch<double>(channels);
  T* out = io.output().data<T>();
  for (int64_t item = 0; item < x.dim(0); ++item) {
    const T* image = x.data<T>() + item * window.pixel_count() * channels;
    for (int64_t cell = 0; cell < window.cell_count(); ++cell, out += channels) {
      std::fill_n(totals, channels, is_max ? -std::numeric_limits<double>::infinity() : 0.0);
      double count = 0;
      window.for_each_tap(cell, [&](int64_t pixel, int64_t /*tap*/) {
        const T* values = image + pixel * channels;
        for (int64_t c = 0; c < channels; ++c) {
          totals[c] = is_max ? larger<double>(totals[c], values[c]) : totals[c] + values[c];
        }
        ++count;
      });
      if (count == 0) {
        std::fill_n(out, channels, is_max ? std::numeric_limits<T>::lowest() : T{0});
        continue;
      }
      if (op.kind != PoolKind::average) count = is_max ? 1 : window.padded_tap_count(cell);
      for (int64_t c = 0; c < channels; ++c) out[c] = static_cast<T>(totals[c] / count);
    }
  }
}

}  // namespace

void Pool::infer(Infer& in) const {
  const Type& x = in.input(0);
  const bool bytes = x.element == ElementType::i8 || x.element == ElementType::u8;
  require_support(is_real(x.element) || (bytes && kind == PoolKind::max), name, x.element);
  window.check();
  require_rank(x, window.rank() + 2, "the input");
  Dims dims = x.dims;
  for (int axis = 0; axis < window.rank(); ++axis) dims[axis + 1] = window.output_size(axis, dims[axis + 1]);
  in.output(x.element, std::move(dims));
}

void Pool::evaluate(Eval& io) const {
  visit_number(io.output().type(), [&]<class T>() {
    if constexpr (std::floating_point<T> || sizeof(T) == 1) pool<T>(*this, io);
  });
}

}  // namespace inferry
