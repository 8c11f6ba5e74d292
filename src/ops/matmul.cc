#include "ops/matmul.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/numbers.h"
#include "ops/rows.h"
#include "ops/rules.h"

namespace inferry {
namespace {

Shape batch_shape(const Tensor& tensor) { return Shape(std::span(tensor.shape().begin(), tensor.rank() - 2)); }

template <class T>
void multiply(bool transpose_b, Eval& io) {
  const Tensor& left = io.input(0);
  const Tensor& right = io.input(1);
  Tensor& out = io.output();
  const int64_t m = out.dim(out.rank() - 2);
  const int64_t n = out.shape().back();
  const int64_t k = left.shape().back();
  auto* sums = io.scratch<Wide<T>>(n);

  const auto multiply_row = [=](const T* a, const T* b, T* y) {
    std::fill_n(sums, n, 0);
    if (transpose_b) {
      for (int64_t j = 0; j < n; ++j) {
        for (int64_t i = 0; i < k; ++i) sums[j] += widen(a[i]) * widen(b[j * k + i]);
      }
    } else {
      for (int64_t i = 0; i < k; ++i) {
        for (int64_t j = 0; j < n; ++j) sums[j] += widen(a[i]) * widen(b[i * n + j]);
      }
    }
    for (int64_t j = 0; j < n; ++j) y[j] = static_cast<T>(sums[j]);
  };
  for_each_row(batch_shape(out), {batch_shape(left), batch_shape(right)}, [&](Row batch) {
    for (int64_t i = 0; i < batch.count; ++i) {
      for (int64_t row = 0; row < m; ++row) {
        multiply_row(left.data<T>() + (batch.at(0, i) * m + row) * k, right.data<T>() + batch.at(1, i) * k * n,
                     out.data<T>() + ((batch.first + i) * m + row) * n);
      }
    }
  });
}

}  // namespace

void MatMul::infer(Infer& in) const {
  const Type& a = in.input(0);
  const Type& b = in.input(1);
  require_same_element(a, b);
  require_support(is_number(a.element) && size_of(a.element) >= 4, name, a.element);
  if (a.rank() < 2 || b.rank() < 2 || differs(a.dims.back(), b.dims[b.rank() - (transpose_b ? 1 : 2)])) {
    throw invalid("shape {} cannot be multiplied by {}{}", to_string(a.dims), transpose_b ? "the transpose of " : "",
                  to_string(b.dims));
  }
  Dims dims = broadcast(Dims(a.dims.begin(), a.dims.end() - 2), Dims(b.dims.begin(), b.dims.end() - 2));
  dims.insert(dims.end(), {a.dims[a.rank() - 2], b.dims[b.rank() - (transpose_b ? 2 : 1)]});
  in.output(a.element, std::move(dims));
}

void MatMul::evaluate(Eval& io) const {
  visit_number(io.output().type(), [&]<class T>() {
    if constexpr (sizeof(T) >= 4) multiply<T>(transpose_b, io);
  });
}

}  // namespace inferry
