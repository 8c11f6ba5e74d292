#include <algorithm>
#include <cmath>

#include "formats/mxnet/rules.h"
#include "ops/numbers.h"

namespace inferry::mxnet {
namespace {

using enum ElementType;

// MXNet works out an open size, such as the batch of a recurrent layer's first state, from the ops that follow.
// Here it is 1, and those ops broadcast it.
Value constant_of(Builder& b, MxNode& n, double value) {
  Integers shape = n.integers("shape");
  if (shape.empty() && !is_numpy(n)) throw unsupported("a constant without a shape is not supported");
  for (int64_t& size : shape) {
    if (size == -1 || (size == 0 && !is_numpy(n))) size = 1;
  }
  return filled(b, n.element_type("dtype", f32), value, integers(b, shape));
}

Value filled_like(Builder& b, MxNode& n, double value) {
  return filled(b, n.element_type("dtype", n.input(0).element()), value, shape_of(b, n.input(0)));
}

// Each number comes `repeat` times.
Value progression(Builder& b, MxNode& n, Value count, ElementType type, double step) {
  const Value index = div(b, positions(b, count), integer(b, n.count("repeat", 1)));
  return cast(b, add(b, mul(b, cast(b, index, f64), step), n.number("start", 0)), type);
}

Value arange(Builder& b, MxNode& n) {
  if (n.flag("infer_range") && !n.has("stop")) n.refuse_value("infer_range");
  const double step = n.number("step", 1);
  if (step == 0) throw invalid("the step is 0");
  const ElementType type = n.element_type("dtype", f32);
  // As in Python, a lone bound is the end.
  const double start = n.number("start", 0);
  const double length = std::ceil((n.has("stop") ? n.number("stop") - start : start) / step);
  const Dim count = Dim(to_integer<int64_t>(std::max(length, 0.0))) * n.count("repeat", 1);
  if (n.has("stop")) return progression(b, n, integer(b, count.value()), type, step);
  return cast(b, sub(b, progression(b, n, integer(b, count.value()), f64, step), start), type);
}

Value arange_like(Builder& b, MxNode& n) {
  const Value like = n.input(0);
  const Value count = n.has("axis") ? size_of(b, like, n.integer("axis")) : size_of(b, flattened(b, like), 0);
  const Value numbers = progression(b, n, count, like.element(), n.number("step", 1));
  return n.has("axis") ? numbers : reshape(b, numbers, shape_of(b, like));
}

Value linspace(Builder& b, MxNode& n) {
  const int64_t count = n.count("num");
  const int64_t gaps = std::max<int64_t>(n.flag("endpoint", true) ? count - 1 : count, 1);
  const double step = (n.number("stop") - n.number("start")) / static_cast<double>(gaps);
  return progression(b, n, integer(b, count), n.element_type("dtype", f32), step);
}

Value eye(Builder& b, MxNode& n) {
  const int64_t rows = n.count("N");
  const int64_t columns = n.integer("M", 0) > 0 ? n.count("M") : rows;
  const Value shifted = add(b, positions(b, integer(b, rows)), integer(b, n.integer("k", 0)));
  return cast(b, one_hot(b, shifted, integer(b, columns), 1), n.element_type("dtype", f32));
}

Value zeros(Builder& b, MxNode& n) { return constant_of(b, n, 0); }
Value ones(Builder& b, MxNode& n) { return constant_of(b, n, 1); }

constexpr auto kRules = std::to_array<Rule>({
    {"_arange", arange},
    {"_contrib_arange_like", arange_like},
    {"_eye", eye},
    {"_full", [](Builder& b, MxNode& n) { return constant_of(b, n, n.number("value")); }},
    {"_linspace", linspace},
    {"_npi_arange", arange},
    {"_npi_eye", eye},
    {"_npi_full_like", [](Builder& b, MxNode& n) { return filled_like(b, n, n.number("fill_value")); }},
    {"_npi_ones", ones},
    {"_npi_zeros", zeros},
    {"_ones", ones},
    {"_zeros", zeros},
    {"_zeros_without_dtype", zeros},
    {"ones_like", [](Builder& b, MxNode& n) { return filled_like(b, n, 1); }},
    {"zeros_like", [](Builder& b, MxNode& n) { return filled_like(b, n, 0); }},
});

}  // namespace

Rules creation_rules() { return kRules; }

}  // namespace inferry::mxnet
