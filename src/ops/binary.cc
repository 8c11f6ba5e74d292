#include <array>
#include <utility>

#include "base/errors.h"
#include "ops/elementwise.h"
#include "ops/numbers.h"
#include "ops/rows.h"
#include "ops/rules.h"

namespace inferry {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({
    "add",
    "sub",
    "mul",
    "div",
    "mod",
    "remainder",
    "pow",
    "min",
    "max",
    "prelu",
    "bit_and",
    "bit_or",
    "bit_xor",
    "shift_left",
    "shift_right",
    "equal",
    "less",
    "less_equal",
});
static_assert(kNames.size() == static_cast<size_t>(BinaryKind::less_equal) + 1);

bool takes(BinaryKind kind, ElementType type) {
  const bool boolean = type == ElementType::boolean;
  switch (kind) {
    case BinaryKind::bit_and:
    case BinaryKind::bit_or:
    case BinaryKind::bit_xor: return is_integer(type) || boolean;
    case BinaryKind::shift_left:
    case BinaryKind::shift_right: return is_integer(type);
    case BinaryKind::equal: return is_number(type) || boolean || type == ElementType::string;
    default: return is_number(type);
  }
}

bool is_positive(const Dim& dim) { return (dim - 1).is_never_negative(); }

// The result on sizes, where it is the same whatever the symbols stand for.
std::optional<Dim> combine(BinaryKind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case BinaryKind::add: return a + b;
    case BinaryKind::sub: return a - b;
    case BinaryKind::mul: return a * b;
    case BinaryKind::min: return min(a, b);
    case BinaryKind::max: return max(a, b);
    case BinaryKind::div:
      if (b.fixed().value_or(0) > 0 && (a.is_never_negative() || floor_div(a, b) * b == a)) return floor_div(a, b);
      break;
    case BinaryKind::mod:
      if (b.fixed().value_or(0) > 0) return a - floor_div(a, b) * b;
      break;
    case BinaryKind::equal:
      if (a == b) return 1;
      if (is_positive(a - b) || is_positive(b - a)) return 0;
      break;
    case BinaryKind::less:
      if (is_positive(b - a)) return 1;
      if ((a - b).is_never_negative()) return 0;
      break;
    case BinaryKind::less_equal: return combine(BinaryKind::less, a, b + 1);
    default: break;
  }
  return std::nullopt;
}

void follow_symbols(BinaryKind kind, const Type& a, const Type& b, Type& result) try {
  const std::optional<Dims> left = a.integers();
  const std::optional<Dims> right = b.integers();
  if (!left || !right) return;
  Dims symbols;
  for (size_t i = 0; i < (left->size() == 1 ? right->size() : left->size()); ++i) {
    const std::optional<Dim> symbol = combine(kind, (*left)[i % left->size()], (*right)[i % right->size()]);
    if (!symbol) return;
    symbols.push_back(*symbol);
  }
  set_symbols(result, std::move(symbols));
} catch (const Error&) {
  result.symbols.reset();  // The numbers overflowed, and will wrap around when they are computed.
}

template <class T>
T quotient(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) throw invalid("integer {} is divided by zero", a);
    if (std::cmp_equal(b, -1)) return static_cast<T>(-widen(a));
  }
  return static_cast<T>(a / b);
}

template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(widen(a) - widen(quotient(a, b)) * widen(b));
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rest != 0 && (rest > 0) != (b > 0) ? static_cast<T>(rest + b) : rest;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::integral<T>) {
    if (std::cmp_less(exponent, 0) && base != 1 && std::cmp_not_equal(base, -1)) return 0;
    uint64_t result = 1;
    for (uint64_t factor = widen(base), bits = widen(exponent); bits != 0; factor *= factor, bits >>= 1) {
      if ((bits & 1) != 0) result *= factor;
    }
    return static_cast<T>(result);
  } else {
    return static_cast<T>(std::pow(widen(base), widen(exponent)));
  }
}

// A negative count, or one of the type's width or more, shifts every bit out.
template <class T>
T shifted_left(T a, T count) {
  return widen(count) < 8 * sizeof(T) ? static_cast<T>(widen(a) << count) : T{0};
}

template <class T>
T shifted_right(T a, T count) {
  if (widen(count) < 8 * sizeof(T)) return static_cast<T>(a >> count);
  return static_cast<T>(std::cmp_less(a, 0) ? -1 : 0);
}

template <class T, class Result = T, class Function>
void map_pairs(const Eval& io, Function function) {
  const T* a = io.input(0).data<T>();
  const T* b = io.input(1).data<T>();
  auto* out = io.output().data<Result>();
  for_each_row(io.output().shape(), {io.input(0).shape(), io.input(1).shape()}, [=](Row row) {
    for (int64_t i = 0; i < row.count; ++i) {
      out[row.first + i] = static_cast<Result>(function(a[row.at(0, i)], b[row.at(1, i)]));
    }
  });
}

template <class T>
void evaluate_as(BinaryKind kind, const Eval& io) {
  if (kind == BinaryKind::equal) map_pairs<T, bool>(io, std::equal_to());
  if constexpr (std::integral<T>) {
    if (kind == BinaryKind::bit_and) map_pairs<T>(io, std::bit_and());
    if (kind == BinaryKind::bit_or) map_pairs<T>(io, std::bit_or());
    if (kind == BinaryKind::bit_xor) map_pairs<T>(io, std::bit_xor());
  }
  if constexpr (std::integral<T> && Number<T>) {
    if (kind == BinaryKind::shift_left) map_pairs<T>(io, [](T a, T b) { return shifted_left(a, b); });
    if (kind == BinaryKind::shift_right) map_pairs<T>(io, [](T a, T b) { return shifted_right(a, b); });
  }
  if constexpr (Number<T>) {
    switch (kind) {
      case BinaryKind::add: return map_pairs<T>(io, [](T a, T b) { return widen(a) + widen(b); });
      case BinaryKind::sub: return map_pairs<T>(io, [](T a, T b) { return widen(a) - widen(b); });
      case BinaryKind::mul: return map_pairs<T>(io, [](T a, T b) { return widen(a) * widen(b); });
      case BinaryKind::div: return map_pairs<T>(io, [](T a, T b) { return quotient(a, b); });
      case BinaryKind::mod: return map_pairs<T>(io, [](T a, T b) { return floored_remainder(a, b); });
      case BinaryKind::remainder: return map_pairs<T>(io, [](T a, T b) { return truncated_remainder(a, b); });
      case BinaryKind::pow: return map_pairs<T>(io, [](T a, T b) { return power(a, b); });
      case BinaryKind::min: return map_pairs<T>(io, [](T a, T b) { return smaller(a, b); });
      case BinaryKind::max: return map_pairs<T>(io, [](T a, T b) { return larger(a, b); });
      case BinaryKind::prelu:
        return map_pairs<T>(io, [](T a, T b) { return a < T{0} ? widen(a) * widen(b) : widen(a); });
      case BinaryKind::less: return map_pairs<T, bool>(io, std::less());
      case BinaryKind::less_equal: return map_pairs<T, bool>(io, std::less_equal());
      default: break;
    }
  }
}

}  // namespace

std::string_view to_string(BinaryKind kind) { return kNames[static_cast<size_t>(kind)]; }

void Binary::infer(Infer& in) const {
  const Type& a = in.input(0);
  const Type& b = in.input(1);
  require_same_element(a, b);
  require_support(takes(kind, a.element), to_string(kind), a.element);
  Type result{kind >= BinaryKind::equal ? ElementType::boolean : a.element, broadcast(a.dims, b.dims)};
  if (has_symbols(in)) follow_symbols(kind, a, b, result);
  in.output(std::move(result));
}

void Binary::evaluate(Eval& io) const {
  visit_type(io.input(0).type(), [&]<class T>() {
    if constexpr (std::equality_comparable<T>) evaluate_as<T>(kind, io);
  });
}

}  // namespace inferry
