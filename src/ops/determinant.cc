#include "ops/determinant.h"

#include <cmath>

#include "base/errors.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// Gaussian elimination with partial pivoting, in place.
double eliminate(double* matrix, int64_t n) {
  double determinant = 1;
  for (int64_t column = 0; column < n; ++column) {
    double* top = matrix + column * n;
    double* pivot = top;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      if (std::isnan(row[column]) || std::abs(row[column]) > std::abs(pivot[column])) pivot = row;
    }
    if (pivot[column] == 0) return 0;
    if (pivot != top) {
      std::swap_ranges(top, top + n, pivot);
      determinant = -determinant;
    }
    determinant *= top[column];
    for (double* row = top + n; row < matrix + n * n; row += n) {
      const double factor = row[column] / top[column];
      for (int64_t at = column; at < n; ++at) row[at] -= factor * top[at];
    }
  }
  return determinant;
}

template <class T>
void determinants(Eval& io) {
  const int64_t n = io.input(0).shape().back();
  auto* matrix = io.scratch<double>(n * n);
  const T* in = io.input(0).data<T>();
  for (T& out : io.output().values<T>()) {
    std::copy_n(in, n * n, matrix);
    out = static_cast<T>(eliminate(matrix, n));
    in += n * n;
  }
}

}  // namespace

void Determinant::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element), name, x.element);
  if (x.rank() < 2 || differs(x.dims.back(), x.dims[x.rank() - 2])) {
    throw invalid("shape {} is not square matrices", to_string(x.dims));
  }
  in.output(x.element, {x.dims.begin(), x.dims.end() - 2});
}

void Determinant::evaluate(Eval& io) const {
  io.input(0).type() == ElementType::f32 ? determinants<float>(io) : determinants<double>(io);
}

}  // namespace inferry
