#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "ops/elementwise.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({
    "abs",          "neg",        "sign",  "floor",    "ceil",  "round",     "sqrt",       "reciprocal", "exp",
    "log",          "erf",        "sin",   "cos",      "tan",   "asin",      "acos",       "atan",       "sinh",
    "cosh",         "tanh",       "asinh", "acosh",    "atanh", "relu",      "leaky_relu", "elu",        "sigmoid",
    "hard_sigmoid", "hard_swish", "silu",  "softplus", "gelu",  "gelu_tanh", "invert",     "is_nan",
});
static_assert(kNames.size() == static_cast<size_t>(UnaryKind::is_nan) + 1);

bool takes(UnaryKind kind, ElementType type) {
  if (kind == UnaryKind::invert) return is_integer(type) || type == ElementType::boolean;
  return kind <= UnaryKind::round || kind == UnaryKind::relu || kind == UnaryKind::is_nan ? is_number(type)
                                                                                          : is_real(type);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

template <class T>
T apply_to_integer(UnaryKind kind, T x) {
  const bool negative = std::cmp_less(x, 0);
  switch (kind) {
    case UnaryKind::abs: return negative ? static_cast<T>(-widen(x)) : x;
    case UnaryKind::neg: return static_cast<T>(-widen(x));
    case UnaryKind::sign: return static_cast<T>(negative ? -1 : int{x != 0});
    case UnaryKind::relu: return negative ? T{0} : x;
    case UnaryKind::invert: return static_cast<T>(~x);
    default: return x;
  }
}

}  // namespace

std::string_view to_string(UnaryKind kind) { return kNames[static_cast<size_t>(kind)]; }

double Unary::apply(double x) const {
  switch (kind) {
    case UnaryKind::abs: return std::fabs(x);
    case UnaryKind::neg: return -x;
    case UnaryKind::sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case UnaryKind::floor: return std::floor(x);
    case UnaryKind::ceil: return std::ceil(x);
    case UnaryKind::round: return std::nearbyint(x);
    case UnaryKind::sqrt: return std::sqrt(x);
    case UnaryKind::reciprocal: return 1 / x;
    case UnaryKind::exp: return std::exp(x);
    case UnaryKind::log: return std::log(x);
    case UnaryKind::erf: return std::erf(x);
    case UnaryKind::sin: return std::sin(x);
    case UnaryKind::cos: return std::cos(x);
    case UnaryKind::tan: return std::tan(x);
    case UnaryKind::asin: return std::asin(x);
    case UnaryKind::acos: return std::acos(x);
    case UnaryKind::atan: return std::atan(x);
    case UnaryKind::sinh: return std::sinh(x);
    case UnaryKind::cosh: return std::cosh(x);
    case UnaryKind::tanh: return std::tanh(x);
    case UnaryKind::asinh: return std::asinh(x);
    case UnaryKind::acosh: return std::acosh(x);
    case UnaryKind::atanh: return std::atanh(x);
    case UnaryKind::relu: return x < 0 ? 0 : x;
    case UnaryKind::leaky_relu: return x < 0 ? alpha * x : x;
    case UnaryKind::elu: return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case UnaryKind::sigmoid: return logistic(x);
    case UnaryKind::hard_sigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case UnaryKind::hard_swish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case UnaryKind::silu: return x * logistic(x);
    case UnaryKind::softplus: return larger(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
    case UnaryKind::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case UnaryKind::gelu_tanh: return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case UnaryKind::invert:
    case UnaryKind::is_nan: break;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

void Unary::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(takes(kind, x.element), to_string(kind), x.element);
  in.output(kind == UnaryKind::is_nan ? ElementType::boolean : x.element, x.dims);
}

void Unary::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  Tensor& y = io.output();
  if (x.type() == ElementType::boolean) std::ranges::transform(x.values<bool>(), y.data<bool>(), std::logical_not());
  visit_number(x.type(), [&]<class T>() {
    if (kind == UnaryKind::is_nan) {
      std::ranges::transform(x.values<T>(), y.data<bool>(), [](T value) { return std::isnan(value); });
    } else if constexpr (std::floating_point<T>) {
      std::ranges::transform(x.values<T>(), y.data<T>(), [&](T value) { return static_cast<T>(apply(value)); });
    } else {
      std::ranges::transform(x.values<T>(), y.data<T>(), [&](T value) { return apply_to_integer(kind, value); });
    }
  });
}

}  // namespace inferry
