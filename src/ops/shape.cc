#include "ops/shape.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

Type reshaped(const Type& x, Dims dims) {
  Type result{x.element, std::move(dims)};
  if (x.symbols) set_symbols(result, *x.symbols);
  return result;
}

// What a symbolic size asks of `axis`. When the model runs it may turn out to be -1, or a 0 that copies.
Dim symbolic_size(const Dim& size, size_t axis, const Dims& input, bool zero_copies) {
  if (std::ranges::count(input, size) > 0) return size;
  if (!size.is_never_negative()) return Dim::unknown();
  if (!zero_copies || axis >= input.size()) return size;
  // A factor of the input's count is 0 only if the tensor is empty, and stays empty whatever is copied.
  const Dim count = product(input);
  return floor_div(count, size) * size == count ? size : Dim::unknown();
}

// The size on axis `open` that keeps the count. Equal sizes cancel first, so an empty batch does not hide it.
std::optional<Dim> leftover_size(Dims input, const Dims& sizes, size_t open) {
  Dim divisor = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (axis == open) continue;
    if (const auto same = std::ranges::find(input, sizes[axis]); same != input.end()) {
      *same = 1;
    } else {
      divisor *= sizes[axis];
    }
  }
  if (divisor == 0) return std::nullopt;
  return floor_div(product(input), divisor);
}

template <class T>
int64_t range_length(T start, T limit, T step) {
  if (step == 0) throw invalid("the step is 0");
  if constexpr (std::floating_point<T>) {
    const double length = std::ceil(widen(limit - start) / step);
    if (!(length < 0x1p62)) throw invalid("the range from {} to {} by {} does not end", start, limit, step);
    return static_cast<int64_t>(std::max(length, 0.0));
  } else {
    const bool up = step > 0;
    if (up ? limit <= start : start <= limit) return 0;
    const uint64_t span = up ? widen(limit) - widen(start) : widen(start) - widen(limit);
    const uint64_t length = (span - 1) / (up ? widen(step) : -widen(step)) + 1;
    if (length > INT64_MAX) throw over_limit("the range from {} to {} by {} is too long", start, limit, step);
    return static_cast<int64_t>(length);
  }
}

Dim range_length(const Type& start, const Type& limit, const Type& step) {
  if (start.constant && limit.constant && step.constant) {
    int64_t length = 0;
    const std::array bounds{&*start.constant, &*limit.constant, &*step.constant};
    visit_number(start.element, [&]<class T>() {
      length = range_length(*bounds[0]->data<T>(), *bounds[1]->data<T>(), *bounds[2]->data<T>());
    });
    return length;
  }
  const std::optional<Dims> first = start.integers();
  const std::optional<Dims> end = limit.integers();
  const std::optional<Dims> stride = step.integers();
  const int64_t by = stride ? stride->front().fixed().value_or(0) : 0;
  if (!first || !end || by == 0) return Dim::unknown();
  const Dim direction = by > 0 ? 1 : -1;
  return max(0, ceil_div((end->front() - first->front()) * direction, by * direction));
}

}  // namespace

void ShapeOf::infer(Infer& in) const {
  const Type& x = in.input(0);
  in.output({.element = ElementType::i64, .dims = {x.rank()}, .symbols = x.dims});
}

void ShapeOf::evaluate(Eval& io) const { std::ranges::copy(io.input(0).shape(), io.output().data<int64_t>()); }

void Reshape::infer(Infer& in) const {
  const Type& x = in.input(0);
  const int rank = rank_from(in.input(1));
  const std::optional<Dims> sizes = index_vector(in.input(1), rank, "the sizes");
  if (!sizes) return in.output(x.element, unknown_dims(rank));

  const auto misfit = [&] {
    return invalid("shape {} cannot be reshaped to {}", to_string(x.dims), to_string(*sizes));
  };
  Dims dims = *sizes;
  std::optional<size_t> open;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dim& dim = dims[axis];
    if (!dim.is_fixed()) {
      dim = symbolic_size(dim, axis, x.dims, zero_copies);
    } else if (dim == 0 && zero_copies) {
      if (axis >= x.dims.size()) throw misfit();
      dim = x.dims[axis];
    } else if (dim.value() < 0) {
      if (open || dim != -1) throw misfit();
      open = axis;
    }
  }
  if (open) {
    const std::optional<Dim> leftover = leftover_size(x.dims, dims, *open);
    if (!leftover) throw misfit();
    dims[*open] = *leftover;
  }
  if (differs(product(dims), product(x.dims))) throw misfit();
  in.output(reshaped(x, std::move(dims)));
}

void Squeeze::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_ascending_axes(axes, x.rank());
  Dims dims = x.dims;
  for (int removed = 0; const int axis : axes) {
    if (differs(x.dims[axis], 1)) throw invalid("axis {} of shape {} does not have size 1", axis, to_string(x.dims));
    dims.erase(dims.begin() + axis - removed++);
  }
  in.output(reshaped(x, std::move(dims)));
}

void Unsqueeze::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_ascending_axes(axes, x.rank() + static_cast<int>(axes.size()));
  Dims dims = x.dims;
  for (const int axis : axes) dims.insert(dims.begin() + axis, 1);
  in.output(reshaped(x, std::move(dims)));
}

void Expand::infer(Infer& in) const {
  const Type& x = in.input(0);
  const int rank = rank_from(in.input(1));
  const std::optional<Dims> known = index_vector(in.input(1), rank, "the sizes");
  const Dims sizes = known ? *known : unknown_dims(rank);
  if (std::ranges::any_of(sizes, [](const Dim& size) { return size.fixed().value_or(0) < 0; })) {
    throw invalid("shape {} cannot be expanded to {}", to_string(x.dims), to_string(sizes));
  }
  Type result{x.element, broadcast(x.dims, sizes)};
  if (x.symbols && result.rank() <= 1) {
    const int64_t count = product(result.dims).fixed().value_or(0);
    const bool repeats = x.symbols->size() == 1 && count <= kMaxTrackedElements;
    set_symbols(result, repeats ? Dims(count, x.symbols->front()) : *x.symbols);
  }
  in.output(std::move(result));
}

void Expand::evaluate(Eval& io) const { copy(View(io.input(0)).broadcast_to(io.output().shape()), View(io.output())); }

void Range::infer(Infer& in) const {
  const Type& start = in.input(0);
  require_support(is_number(start.element), name, start.element);
  for (int index = 0; index < 3; ++index) {
    require_same_element(start, in.input(index));
    require_one_element(in.input(index), "each of start, limit and step");
  }
  in.output(start.element, {range_length(start, in.input(1), in.input(2))});
}

void Range::evaluate(Eval& io) const {
  visit_number(io.output().type(), [&]<class T>() {
    const Wide<T> start = widen(*io.input(0).data<T>());
    const Wide<T> step = widen(*io.input(2).data<T>());
    for (Wide<T> i = 0; T & value : io.output().values<T>()) value = static_cast<T>(start + step * i++);
  });
}

}  // namespace inferry
