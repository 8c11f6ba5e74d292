#include "cli/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json_writer.h"
#include "base/view.h"

namespace inferry::cli {
namespace {

// An answer that is all but zero is judged by its absolute error.
constexpr double kLeastNorm = 1e-6;

std::string values_at(const Tensor& found, const Tensor& expected, int64_t position) {
  return fmt::format("{} is {}, expected {}", to_string(index_at(position, found.shape(), found.rank())),
                     JsonWriter().element(found, position).take(), JsonWriter().element(expected, position).take());
}

Comparison compare_exactly(const Tensor& found, const Tensor& expected, FunctionRef<bool(int64_t)> is_equal) {
  int64_t differing = 0;
  int64_t first = 0;
  for (int64_t at = 0; at < found.size(); ++at) {
    if (!is_equal(at) && differing++ == 0) first = at;
  }
  if (differing == 0) return {true, "equal"};
  return {false, fmt::format("{} of {} values differ: {}", differing, found.size(), values_at(found, expected, first))};
}

std::vector<double> widened(const Tensor& floats) {
  std::vector<double> wide(floats.size());
  visit_type(floats.type(), [&]<class T>() {
    if constexpr (is_float(element_type_of<T>())) {
      using Number = std::conditional_t<std::is_class_v<T>, float, T>;
      std::ranges::transform(floats.values<T>(), wide.begin(), [](T value) { return static_cast<Number>(value); });
    }
  });
  return wide;
}

Comparison compare_floats(const Tensor& found, const Tensor& expected, double tolerance) {
  const std::vector<double> ours = widened(found);
  const std::vector<double> theirs = widened(expected);
  const auto are_finite = [&](int64_t at) { return std::isfinite(ours[at]) && std::isfinite(theirs[at]); };
  Comparison special = compare_exactly(found, expected, [&](int64_t at) {
    return are_finite(at) || ours[at] == theirs[at] || (std::isnan(ours[at]) && std::isnan(theirs[at]));
  });
  if (!special.agrees) return special;

  // Dividing by the peak keeps the squares from overflowing.
  double peak = kLeastNorm;
  for (int64_t at = 0; at < found.size(); ++at) peak = are_finite(at) ? std::max(peak, std::abs(theirs[at])) : peak;
  double error_squares = 0;
  double expected_squares = 0;
  double widest = 0;
  int64_t widest_at = 0;
  for (int64_t at = 0; at < found.size(); ++at) {
    if (!are_finite(at)) continue;
    const double gap = std::abs(ours[at] - theirs[at]) / peak;
    error_squares += gap * gap;
    expected_squares += (theirs[at] / peak) * (theirs[at] / peak);
    if (gap > widest) widest_at = at;
    widest = std::max(widest, gap);
  }
  if (widest == 0) return special;
  const double error = std::sqrt(error_squares) / std::max(std::sqrt(expected_squares), kLeastNorm / peak);
  if (error <= tolerance) return {true, fmt::format("relative error {:.1e}", error)};
  return {false, fmt::format("relative error {:.1e}; at worst, {}", error, values_at(found, expected, widest_at))};
}

// As a .npy file holds it.
std::string_view without_trailing_zeros(std::string_view text) {
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

}  // namespace

Comparison compare(const Tensor& found, const Tensor& expected, double tolerance) {
  if (found.type() != expected.type() || found.shape() != expected.shape()) {
    return {false, fmt::format("expected {} {}", to_string(expected.type()), to_string(expected.shape()))};
  }
  if (is_float(found.type())) return compare_floats(found, expected, tolerance);
  if (found.type() == ElementType::string) {
    return compare_exactly(found, expected, [&](int64_t at) {
      return without_trailing_zeros(found.data<std::string>()[at]) == expected.data<std::string>()[at];
    });
  }
  const size_t width = size_of(found.type());
  const auto bytes = [width](const Tensor& tensor, int64_t at) {
    return std::string_view(static_cast<const char*>(tensor.raw()) + static_cast<size_t>(at) * width, width);
  };
  return compare_exactly(found, expected, [&](int64_t at) { return bytes(found, at) == bytes(expected, at); });
}

}  // namespace inferry::cli
