#include "ops/reduce.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/numbers.h"
#include "ops/rows.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// The elements of a tensor, in groups that differ only on some axes.
template <class T>
class Groups {
 public:
  Groups(Eval& io, std::span<const int> axes) : io_(io), x_(io.input(0)), shape_(x_.shape()) {
    for (const int axis : axes) shape_[axis] = 1;
  }

  int64_t members() const { return x_.size() / shape_.count(); }

  // For each group, `first` after total = add(total, element, group) for each of its elements.
  template <class Total, class Add>
  const Total* fold(Total first, Add add) const {
    auto* totals = io_.scratch<Total>(shape_.count());
    std::fill_n(totals, shape_.count(), first);
    for_each([=](T value, int64_t /*position*/, int64_t group) { totals[group] = add(totals[group], value, group); });
    return totals;
  }

  // Sets each element of an output of the input's shape to function(element, group).
  template <class Function>
  void map(Function function) const {
    T* out = io_.output().data<T>();
    for_each([=](T value, int64_t position, int64_t group) { out[position] = static_cast<T>(function(value, group)); });
  }

 private:
  template <class Visit>
  void for_each(Visit visit) const {
    const T* x = x_.data<T>();
    for_each_row(x_.shape(), {shape_}, [=](Row row) {
      for (int64_t i = 0; i < row.count; ++i) visit(x[row.first + i], row.first + i, row.at(0, i));
    });
  }

  Eval& io_;
  const Tensor& x_;
  Shape shape_;
};

template <class T>
const T* smallest(const Groups<T>& groups) {
  using Limits = std::numeric_limits<T>;
  return groups.fold(Limits::has_infinity ? Limits::infinity() : Limits::max(),
                     [](T total, T value, int64_t /*group*/) { return smaller(total, value); });
}

template <class T>
const T* largest(const Groups<T>& groups) {
  using Limits = std::numeric_limits<T>;
  return groups.fold(Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest(),
                     [](T total, T value, int64_t /*group*/) { return larger(total, value); });
}

template <class T>
const Wide<T>* sums(const Groups<T>& groups) {
  return groups.fold(Wide<T>{0}, [](Wide<T> total, T value, int64_t /*group*/) { return total + widen(value); });
}

template <class T>
const Wide<T>* products(const Groups<T>& groups) {
  return groups.fold(Wide<T>{1}, [](Wide<T> total, T value, int64_t /*group*/) { return total * widen(value); });
}

template <class T>
T divided(Wide<T> total, int64_t count) {
  if constexpr (std::floating_point<T>) {
    return static_cast<T>(total / static_cast<double>(count));
  } else {
    using Whole = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return static_cast<T>(count == 0 ? 0 : static_cast<Whole>(total) / static_cast<Whole>(count));
  }
}

template <class T>
void reduce_as(const Reduce& op, Eval& io) {
  const Groups<T> groups(io, op.axes);
  const std::span<T> out = io.output().values<T>();
  if (op.kind == ReduceKind::min || op.kind == ReduceKind::max) {
    std::copy_n(op.kind == ReduceKind::min ? smallest(groups) : largest(groups), out.size(), out.begin());
  } else if constexpr (Number<T>) {
    const Wide<T>* totals = op.kind == ReduceKind::product ? products(groups) : sums(groups);
    const int64_t count = op.kind == ReduceKind::mean ? groups.members() : 1;
    for (size_t i = 0; i < out.size(); ++i) out[i] = divided<T>(totals[i], count);
  }
}

void follow_product(const Dims& symbols, Type& result) try {
  set_symbols(result, {product(symbols)});
} catch (const Error&) {
  result.symbols.reset();  // The numbers overflowed, and will wrap around when they are computed.
}

}  // namespace

void Reduce::infer(Infer& in) const {
  const Type& x = in.input(0);
  const bool compares = kind == ReduceKind::min || kind == ReduceKind::max;
  require_support(is_number(x.element) || (compares && x.element == ElementType::boolean), name, x.element);
  require_ascending_axes(axes, x.rank());
  Type result = x.without_content();
  for (const int axis : axes) result.dims[axis] = 1;
  if (x.symbols && kind == ReduceKind::product) follow_product(*x.symbols, result);
  in.output(std::move(result));
}

void Reduce::evaluate(Eval& io) const {
  visit_type(io.output().type(), [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) reduce_as<T>(*this, io);
  });
}

void Softmax::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element), name, x.element);
  require_axis(axis, x.rank());
  in.output(x.without_content());
}

void Softmax::evaluate(Eval& io) const {
  visit_real(io.output().type(), [&]<class T>() {
    const Groups<T> rows(io, std::span(&axis, 1));
    const T* peaks = largest(rows);
    const auto shifted = [=](double x, int64_t row) { return x - peaks[row]; };
    // The sum less a peak's own 1, which would round away the logarithm of a probability near 1.
    const double* ties =
        rows.fold(-1.0, [=](double sum, T x, int64_t row) { return sum + (shifted(x, row) == 0 ? 1 : 0); });
    const double* rest = rows.fold(0.0, [=](double sum, T x, int64_t row) {
      return shifted(x, row) == 0 ? sum : sum + std::exp(shifted(x, row));
    });
    rows.map([&](T x, int64_t row) {
      const double others = ties[row] + rest[row];
      return logarithm ? shifted(x, row) - std::log1p(others) : std::exp(shifted(x, row)) / (1 + others);
    });
  });
}

void Normalize::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_support(is_real(x.element), name, x.element);
  require_ascending_axes(axes, x.rank());
  in.output(x.without_content());
}

void Normalize::evaluate(Eval& io) const {
  visit_real(io.output().type(), [&]<class T>() {
    const Groups<T> groups(io, axes);
    const auto count = static_cast<double>(groups.members());
    const double* totals = centred ? sums(groups) : nullptr;
    const auto deviation = [=](double x, int64_t group) { return totals != nullptr ? x - totals[group] / count : x; };
    const double* squares = groups.fold(
        0.0, [=](double sum, T x, int64_t group) { return sum + deviation(x, group) * deviation(x, group); });
    groups.map([&](T x, int64_t group) { return deviation(x, group) / std::sqrt(squares[group] / count + epsilon); });
  });
}

}  // namespace inferry
