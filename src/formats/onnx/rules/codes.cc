#include "formats/onnx/rules/codes.h"

#include "base/errors.h"
#include "formats/rule.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::onnx {
namespace {

using enum ElementType;

// Products of 8-bit differences are below 2^16, so float32 sums this many of them exactly.
constexpr int64_t kExactTerms = 256;
constexpr int64_t kMaxExactSums = 64;

}  // namespace

Value to_codes(Builder& b, Value x, Value zero_point) {
  const ElementType type = zero_point.element();
  if (!is_integer(type) || size_of(type) > 2) throw unsupported("it cannot quantise to {}", to_string(type));
  const double count = size_of(type) == 1 ? 256 : 65536;
  const double lowest = type == i8 || type == i16 ? -count / 2 : 0;
  const Value shifted = add(b, unary(b, UnaryKind::round, x), cast(b, zero_point, x.element()));
  return cast(b, clip(b, shifted, lowest, lowest + count - 1), type);
}

Value centred(Builder& b, Value codes, Value zero_point) {
  if (!is_integer(codes.element())) throw unsupported("it cannot dequantise {}", to_string(codes.element()));
  return zero_point ? sub(b, cast(b, codes, f32), cast(b, zero_point, f32)) : cast(b, codes, f32);
}

Values dynamic_codes(Builder& b, Value x) {
  const Integers axes = axes_from(0, x.rank());
  const Value low = binary(b, BinaryKind::min, squeeze(b, reduce(b, ReduceKind::min, x, axes), axes), 0);
  const Value high = binary(b, BinaryKind::max, squeeze(b, reduce(b, ReduceKind::max, x, axes), axes), 0);
  const Value scale =
      select(b, binary(b, BinaryKind::equal, low, high), scalar(b, f32, 1), div(b, sub(b, high, low), 255));
  const Value zero_point = to_codes(b, unary(b, UnaryKind::neg, div(b, low, scale)), zero(b, u8));
  return {to_codes(b, div(b, x, scale), zero_point), scale, zero_point};
}

Value exact_product(Builder& b, Value x, Value y) {
  const int64_t terms = x.rank() > 0 && y.rank() > 1 ? y.dim(y.rank() - 2).fixed().value_or(0) : 0;
  if (terms == 0 || terms > kExactTerms * kMaxExactSums) return matmul(b, cast(b, x, i32), cast(b, y, i32));
  x = require_size(b, x, x.rank() - 1, integer(b, terms));
  Value sum;
  for (int64_t first = 0; first < terms; first += kExactTerms) {
    const int64_t last = first + kExactTerms;
    const Value part = cast(b, matmul(b, slice(b, x, -1, first, last), slice(b, y, -2, first, last)), i32);
    sum = sum ? add(b, sum, part) : part;
  }
  return sum;
}

}  // namespace inferry::onnx
