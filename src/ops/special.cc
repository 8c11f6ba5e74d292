#include "ops/special.h"

#include <numbers>

#include "ops/numbers.h"
#include "ops/rows.h"
#include "ops/rules.h"

namespace inferry {
namespace {

using std::numbers::pi;

// Newton's method. erfc keeps the precision near 1, and from the left its convexity rules out overshooting.
double inverse_erf(double y) {
  const double size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  double x = 0;
  for (int turn = 0; turn < 64; ++turn) {
    const double missing = size < 0.5 ? size - std::erf(x) : std::erfc(x) - (1 - size);
    const double step = missing * std::sqrt(pi) / 2 * std::exp(x * x);
    x += step;
    if (step <= 1e-16 * x) break;
  }
  return std::copysign(x, y);
}

// Reflected to the positive side, then stepped up to where the asymptotic series converges.
double digamma(double x) {
  if (x <= 0) return x == std::floor(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * x);
  double sum = 0;
  while (x < 16) sum -= 1 / x++;
  const double z = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x - z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240 - z / 132))));
}

double apply(SpecialKind kind, double x) {
  int sign = 0;
  switch (kind) {
    case SpecialKind::erfc: return std::erfc(x);
    case SpecialKind::inverse_erf: return inverse_erf(x);
    case SpecialKind::log_gamma: return lgamma_r(x, &sign);  // std::lgamma writes to a global.
    case SpecialKind::digamma: break;
  }
  return digamma(x);
}

}  // namespace

void Special::infer(Infer& in) const {
  require_support(is_real(in.input(0).element), name, in.input(0).element);
  in.output(in.input(0).without_content());
}

void Special::evaluate(Eval& io) const {
  visit_real(io.output().type(), [&]<class T>() {
    std::ranges::transform(io.input(0).values<T>(), io.output().data<T>(),
                           [&](T x) { return static_cast<T>(apply(kind, x)); });
  });
}

void Atan2::infer(Infer& in) const {
  require_support(is_real(in.input(0).element), name, in.input(0).element);
  require_same_element(in.input(0), in.input(1));
  in.output(in.input(0).element, broadcast(in.input(0).dims, in.input(1).dims));
}

void Atan2::evaluate(Eval& io) const {
  visit_real(io.output().type(), [&]<class T>() {
    const T* y = io.input(0).data<T>();
    const T* x = io.input(1).data<T>();
    T* out = io.output().data<T>();
    for_each_row(io.output().shape(), {io.input(0).shape(), io.input(1).shape()}, [=](Row row) {
      for (int64_t i = 0; i < row.count; ++i) out[row.first + i] = std::atan2(y[row.at(0, i)], x[row.at(1, i)]);
    });
  });
}

}  // namespace inferry
