#include "ops/cumulate.h"

#include <cmath>
#include <limits>

#include "ops/rules.h"

namespace inferry {
namespace {

double log_add_exp(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  const auto [low, high] = std::minmax(a, b);
  return std::isinf(high) ? high : high + std::log1p(std::exp(low - high));
}

template <class T, class Total, class Combine>
void accumulate(const Cumulate& op, Eval& io, Total identity, Combine combine) {
  const Tensor& x = io.input(0);
  const int64_t size = x.dim(op.axis);
  const int64_t inner = x.shape().count(op.axis + 1, x.rank());
  const T* in = x.data<T>();
  T* out = io.output().data<T>();
  for (int64_t line = 0; line < x.size() / size; ++line) {
    Total total = identity;
    for (int64_t step = 0; step < size; ++step) {
      const int64_t at = (line / inner * size + (op.backwards ? size - 1 - step : step)) * inner + line % inner;
      const Total next = combine(total, static_cast<Total>(in[at]));
      out[at] = static_cast<T>(op.exclusive ? total : next);
      total = next;
    }
  }
}

}  // namespace

void Cumulate::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_axis(axis, x.rank());
  require_support(kind == CumulateKind::log_sum_exp ? is_real(x.element) : is_number(x.element), name, x.element);
  in.output(x.element, x.dims);
}

void Cumulate::evaluate(Eval& io) const {
  visit_type(io.input(0).type(), [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      // Integers wrap around. Floats round at each step, as the frameworks' do.
      using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
      if (kind == CumulateKind::sum) accumulate<T>(*this, io, Total{0}, std::plus());
      if (kind == CumulateKind::product) accumulate<T>(*this, io, Total{1}, std::multiplies());
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (kind == CumulateKind::log_sum_exp)
        accumulate<T>(*this, io, -std::numeric_limits<double>::infinity(), log_add_exp);
    }
  });
}

}  // namespace inferry
