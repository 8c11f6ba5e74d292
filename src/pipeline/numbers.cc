#include "pipeline/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.h"
#include "ops/numbers.h"

namespace inferry::pipeline {

void require_numbers(const Setting& step, const Port& port) {
  if (is_float(port.type) || is_integer(port.type)) return;
  throw step.blame(invalid("`{}` needs numbers, but '{}' is {}", step.key(), port.name, to_string(port.type)));
}

template <class Real>
Tensor as_type(const Tensor& numbers) {
  if (numbers.type() == element_type_of<Real>()) return numbers;
  Tensor floats(element_type_of<Real>(), numbers.shape());
  visit_type(numbers.type(), [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string>) {
      throw invalid("numbers are needed, but this is {}", to_string(numbers.type()));
    } else {
      std::ranges::transform(numbers.values<T>(), floats.data<Real>(), convert<Real, T>);
    }
  });
  return floats;
}

template Tensor as_type<float>(const Tensor&);
template Tensor as_type<double>(const Tensor&);

bool set_element(Tensor& tensor, int64_t position, double value) {
  return visit_type(tensor.type(), [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string>) {
      return false;
    } else {
      if constexpr (std::is_integral_v<T>) {
        // Past its own digits, a double may have rounded what was written.
        const double end =
            std::ldexp(1.0, std::min(std::numeric_limits<T>::digits, std::numeric_limits<double>::digits));
        if (value != std::floor(value) || value >= end || value < (std::is_signed_v<T> ? -end : 0)) return false;
      } else if (!std::isfinite(convert<float>(convert<T>(value)))) {
        return false;
      }
      tensor.data<T>()[position] = convert<T>(value);
      return true;
    }
  });
}

}  // namespace inferry::pipeline
