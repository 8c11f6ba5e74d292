#include "graph/dim.h"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "base/errors.h"

namespace inferry {
namespace {

// A product of factors, sorted. A factor is a symbol, or a division, min or max that the algebra cannot open; it is
// named by its own text, so equal expressions are equal factors. One that may be negative starts with '~'.
using Monomial = std::vector<std::string>;

// Larger expressions are of no use to a rewrite, and a file could make them grow without bound.
constexpr size_t kMaxTerms = 16;
constexpr size_t kMaxFactors = 16;
constexpr size_t kMaxFactorText = 48;

std::string new_symbol() {
  static std::atomic<uint64_t> count{0};
  return "s" + std::to_string(++count);
}

int64_t divide_down(int64_t a, int64_t divisor) { return a / divisor - (a % divisor < 0 ? 1 : 0); }

}  // namespace

struct Dim::Polynomial {
  std::map<Monomial, int64_t> terms;
  bool overflowed = false;

  void add(const Monomial& monomial, int64_t coefficient) {
    int64_t& sum = terms[monomial];
    overflowed |= __builtin_add_overflow(sum, coefficient, &sum) || monomial.size() > kMaxFactors;
    if (sum == 0) terms.erase(monomial);
  }
};

Dim::Dim(Polynomial polynomial) {
  auto& terms = polynomial.terms;
  if (polynomial.overflowed || terms.size() > kMaxTerms) polynomial = {.terms = {{{"~" + new_symbol()}, 1}}};
  if (terms.empty()) return;
  if (terms.size() == 1 && terms.begin()->first.empty()) {
    value_ = terms.begin()->second;
  } else {
    symbolic_ = std::make_shared<const Polynomial>(std::move(polynomial));
  }
}

Dim Dim::unknown() { return Dim(Polynomial{.terms = {{{new_symbol()}, 1}}}); }

Dim Dim::opaque(const char* function, const Dim& a, const Dim& b, bool never_negative) {
  std::string text = fmt::format("{}({}, {})", function, to_string(a), to_string(b));
  if (text.size() > kMaxFactorText) text = fmt::format("e{:x}", XXH3_64bits(text.data(), text.size()));
  return Dim(Polynomial{.terms = {{{never_negative ? text : "~" + text}, 1}}});
}

Dim::Polynomial Dim::polynomial() const {
  if (symbolic_) return *symbolic_;
  Polynomial number;
  number.add({}, value_);
  return number;
}

int64_t Dim::value() const {
  if (symbolic_) throw unsupported("size {} must be known before the model runs", to_string(*this));
  return value_;
}

bool Dim::is_never_negative() const {
  if (!symbolic_) return value_ >= 0;
  return std::ranges::all_of(symbolic_->terms, [](const auto& term) {
    return term.second > 0 && std::ranges::none_of(term.first, [](const auto& factor) { return factor[0] == '~'; });
  });
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.symbolic_ == b.symbolic_) return a.value_ == b.value_;
  return a.symbolic_ && b.symbolic_ && a.symbolic_->terms == b.symbolic_->terms;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_fixed() && b.is_fixed()) {
    int64_t sum = 0;
    if (__builtin_add_overflow(a.value_, b.value_, &sum)) throw over_limit("a size does not fit in 64 bits");
    return sum;
  }
  Dim::Polynomial sum = a.polynomial();
  for (const auto& [monomial, coefficient] : b.polynomial().terms) sum.add(monomial, coefficient);
  return Dim(std::move(sum));
}

Dim operator*(const Dim& a, const Dim& b) {
  int64_t coefficient = 0;
  if (a.is_fixed() && b.is_fixed()) {
    if (__builtin_mul_overflow(a.value_, b.value_, &coefficient)) throw over_limit("a size does not fit in 64 bits");
    return coefficient;
  }
  Dim::Polynomial product;
  for (const auto& [left, left_coefficient] : a.polynomial().terms) {
    for (const auto& [right, right_coefficient] : b.polynomial().terms) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      product.overflowed |= __builtin_mul_overflow(left_coefficient, right_coefficient, &coefficient);
      product.add(monomial, coefficient);
    }
  }
  return Dim(std::move(product));
}

Dim floor_div(const Dim& a, const Dim& divisor) {
  if (divisor.is_fixed() && divisor.value_ <= 0) throw invalid("a size is divided by {}", divisor.value_);
  if (a.is_fixed() && divisor.is_fixed()) return divide_down(a.value_, divisor.value_);
  const Dim::Polynomial below = divisor.polynomial();
  if (below.terms.size() > 1 || below.terms.begin()->second < 0) return Dim::opaque("div", a, divisor, false);

  // Whole multiples of the divisor come out of the division, which gives (h - 1) / 2 + 1 and (h + 1) / 2 one form.
  const auto& [factors, scale] = *below.terms.begin();
  Dim::Polynomial whole;
  Dim::Polynomial rest;
  for (const auto& [monomial, coefficient] : a.polynomial().terms) {
    if (!std::ranges::includes(monomial, factors)) {
      rest.add(monomial, coefficient);
      continue;
    }
    Monomial quotient;
    std::ranges::set_difference(monomial, factors, std::back_inserter(quotient));
    whole.add(quotient, divide_down(coefficient, scale));
    rest.add(monomial, coefficient % scale + (coefficient % scale < 0 ? scale : 0));
  }
  const Dim remainder(std::move(rest));
  if (remainder == 0 || (remainder.is_fixed() && divisor.is_fixed())) return Dim(std::move(whole));
  return Dim(std::move(whole)) + Dim::opaque("div", remainder, divisor, remainder.is_never_negative());
}

Dim min(const Dim& a, const Dim& b) {
  if (a.is_fixed() && b.is_fixed()) return std::min(a.value_, b.value_);
  if (a == INT64_MIN || b == INT64_MIN) return INT64_MIN;
  if ((b - a).is_never_negative()) return a;
  if ((a - b).is_never_negative()) return b;
  return Dim::opaque("min", a, b, a.is_never_negative() && b.is_never_negative());
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_fixed() && b.is_fixed()) return std::max(a.value_, b.value_);
  if (a == INT64_MIN || b == INT64_MIN) return a == INT64_MIN ? b : a;
  if ((b - a).is_never_negative()) return b;
  if ((a - b).is_never_negative()) return a;
  return Dim::opaque("max", a, b, a.is_never_negative() || b.is_never_negative());
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.is_fixed()) return b;
  if (a.is_fixed()) return a;
  return to_string(a) < to_string(b) ? Dim::opaque("broadcast", a, b, true) : Dim::opaque("broadcast", b, a, true);
}

std::string to_string(const Dim& dim) {
  if (dim.is_fixed()) return std::to_string(dim.value_);
  std::string text;
  for (const auto& [monomial, coefficient] : dim.symbolic_->terms) {
    std::string term = coefficient != 1 || monomial.empty() ? std::to_string(coefficient) : "";
    for (const std::string& factor : monomial) term += (term.empty() ? "" : "*") + factor;
    text += (text.empty() ? "" : "+") + term;
  }
  return text;
}

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

Dims unknown_dims(int rank) {
  Dims dims(rank);
  std::ranges::generate(dims, Dim::unknown);
  return dims;
}

std::optional<Shape> fixed_shape(std::span<const Dim> dims) {
  Shape shape;
  for (const Dim& dim : dims) {
    if (!dim.is_fixed()) return std::nullopt;
    shape.push_back(dim.value());
  }
  return shape;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result *= dim;
  return result;
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = result.size() - shorter.size(); const Dim& other : shorter) {
    Dim& dim = result[axis++];
    if (differs(dim, other) && dim != 1 && other != 1) {
      throw invalid("shapes {} and {} cannot be broadcast together", to_string(a), to_string(b));
    }
    dim = broadcast(dim, other);
  }
  return result;
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (const Dim& dim : dims) text += (text.empty() ? "" : ", ") + to_string(dim);
  return "[" + text + "]";
}

}  // namespace inferry
