#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inferry/shape.h"

namespace inferry {

// An integer that may not be known yet: a number, or a polynomial over symbols such as "batch * (height + 1) / 2".
// Shape rules are written once on Dims. They run on symbols when a graph is built, and on numbers when it is planned.
class Dim {
 public:
  Dim(int64_t value = 0) : value_(value) {}
  // A size about which nothing is known but that it is not negative. It equals only itself.
  static Dim unknown();

  bool is_fixed() const { return !symbolic_; }
  std::optional<int64_t> fixed() const { return symbolic_ ? std::nullopt : std::optional(value_); }
  // The number; throws if there is none.
  int64_t value() const;
  bool is_never_negative() const;

  // True only if the two are equal whatever the symbols stand for. To ask the opposite, use differs().
  friend bool operator==(const Dim& a, const Dim& b);
  // Arithmetic on numbers throws on overflow.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator*(const Dim& a, const Dim& b);
  Dim& operator+=(const Dim& other) { return *this = *this + other; }
  Dim& operator*=(const Dim& other) { return *this = *this * other; }

  // Rounds towards minus infinity. The divisor must be positive. Symbols cancel: (6 * n) / (2 * n) is 3.
  friend Dim floor_div(const Dim& a, const Dim& divisor);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);
  // The size of two axes broadcast together, which the caller has not found to be incompatible.
  friend Dim broadcast(const Dim& a, const Dim& b);
  friend std::string to_string(const Dim& dim);

 private:
  struct Polynomial;
  explicit Dim(Polynomial polynomial);
  static Dim opaque(const char* function, const Dim& a, const Dim& b, bool never_negative);
  Polynomial polynomial() const;

  int64_t value_ = 0;
  std::shared_ptr<const Polynomial> symbolic_;
};

// True only if both are numbers, and not the same one: the test for raising a shape error.
inline bool differs(const Dim& a, const Dim& b) { return a.is_fixed() && b.is_fixed() && a != b; }
inline Dim ceil_div(const Dim& a, const Dim& divisor) { return floor_div(a + divisor - 1, divisor); }

using Dims = std::vector<Dim>;

Dims to_dims(const Shape& shape);
Dims unknown_dims(int rank);
// The shape, if every size is a number.
std::optional<Shape> fixed_shape(std::span<const Dim> dims);
Dim product(std::span<const Dim> dims);
// NumPy's broadcasting. Throws, showing both shapes, if they cannot fit.
Dims broadcast(const Dims& a, const Dims& b);
std::string to_string(const Dims& dims);

}  // namespace inferry
