#include "ops/movement.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// Where a slice's bound falls on an axis, if its sign is known. Going backwards, -1 is "before the first".
std::optional<Dim> clamp_bound(const Dim& bound, const Dim& size, bool backwards) {
  Dim lowest = backwards ? -1 : 0;
  Dim highest = size + lowest;
  if (const std::optional<int64_t> number = bound.fixed()) {
    // Exporters write "to the end" as the extreme of int32 or int64.
    if (!size.is_fixed() && *number >= INT32_MAX) return highest;
    if (!size.is_fixed() && *number <= -INT32_MAX) return lowest;
    if (*number == 0 && !backwards) return lowest;
    return *number < 0 ? max(size + bound, lowest) : min(bound, highest);
  }
  if (bound == size) return highest;
  if (bound.is_never_negative()) return min(bound, highest);
  return std::nullopt;
}

struct Stretch {
  Dim first;
  Dim count;
};

Stretch slice_axis(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  const std::optional<Dim> first = clamp_bound(start, size, step < 0);
  const std::optional<Dim> last = clamp_bound(end, size, step < 0);
  if (!first || !last) return {Dim::unknown(), Dim::unknown()};
  const Dim span = step < 0 ? *first - *last : *last - *first;
  const Dim count = floor_div(span - 1, std::abs(std::max(step, -INT64_MAX))) + 1;
  return {*first, span == size ? count : max(count, 0)};
}

// Which of `size` cells the padding at `position` repeats. The position is negative, or `size` or more.
int64_t padding_source(PadMode mode, int64_t position, int64_t size) {
  if (mode == PadMode::edge || size == 1) return position < 0 ? 0 : size - 1;
  const int64_t period = mode == PadMode::wrap ? size : 2 * size - (mode == PadMode::reflect ? 2 : 0);
  const int64_t phase = (position % period + period) % period;
  if (phase < size) return phase;
  return mode == PadMode::reflect ? period - phase : period - 1 - phase;
}

void fill(const View& view, const Tensor& value) { copy(View(value.reshaped({})).broadcast_to(view.shape), view); }

// Pads `axis` of a view whose `count` cells from `first` are written already.
void pad_axis(PadMode mode, const Eval& io, const View& view, int axis, int64_t first, int64_t count) {
  for (const auto& [begin, end] : {std::pair<int64_t, int64_t>(0, first), {first + count, view.shape[axis]}}) {
    if (mode == PadMode::constant) {
      fill(view.narrow(axis, begin, end - begin), io.input(3));
      continue;
    }
    for (int64_t cell = begin; cell < end; ++cell) {
      copy(view.narrow(axis, first + padding_source(mode, cell - first, count), 1), view.narrow(axis, cell, 1));
    }
  }
}

}  // namespace

void Transpose::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_rank(x, static_cast<int>(order.size()), "the input");
  require_axes(order, x.rank());
  Dims dims(order.size());
  std::ranges::transform(order, dims.begin(), [&](int axis) { return x.dims[axis]; });
  in.output(x.element, std::move(dims));
}

void Transpose::evaluate(Eval& io) const { copy(View(io.input(0)).permute(order), View(io.output())); }

void Concat::infer(Infer& in) const {
  const Type& first = in.input(0);
  require_axis(axis, first.rank());
  Type result = first.without_content();
  for (int index = 1; index < in.input_count(); ++index) {
    const Type& part = in.input(index);
    require_same_element(first, part);
    const auto misfit = [&] {
      return invalid("shapes {} and {} cannot be joined on axis {}", to_string(first.dims), to_string(part.dims), axis);
    };
    if (part.rank() != first.rank()) throw misfit();
    for (int i = 0; i < part.rank(); ++i) {
      Dim& dim = result.dims[i];
      if (i != axis && differs(dim, part.dims[i])) throw misfit();
      dim = i == axis ? dim + part.dims[i] : more_precise(dim, part.dims[i]);
    }
  }
  if (has_symbols(in)) {
    // A part that is not known leaves too few symbols, and then none is kept.
    Dims symbols;
    for (int index = 0; index < in.input_count(); ++index) {
      std::ranges::copy(in.input(index).integers().value_or(Dims()), std::back_inserter(symbols));
    }
    set_symbols(result, std::move(symbols));
  }
  in.output(std::move(result));
}

void Concat::evaluate(Eval& io) const {
  const View out(io.output());
  int64_t at = 0;
  for (int index = 0; index < io.input_count(); ++index) {
    const Tensor& part = io.input(index);
    copy(View(part), out.narrow(axis, at, part.dim(axis)));
    at += part.dim(axis);
  }
}

void Slice::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_axes(axes, x.rank());
  if (steps.size() != axes.size()) throw invalid("there are {} steps for {} axes", steps.size(), axes.size());
  if (std::ranges::count(steps, 0) > 0) throw invalid("a step is 0");
  const std::optional<Dims> starts = index_vector(in.input(1), axes.size(), "the starts");
  const std::optional<Dims> ends = index_vector(in.input(2), axes.size(), "the ends");

  Type result = x.without_content();
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& dim = result.dims[axes[i]];
    if (!starts || !ends) {
      dim = Dim::unknown();
      continue;
    }
    const auto [first, count] = slice_axis(dim, (*starts)[i], (*ends)[i], steps[i]);
    dim = count;
    if (x.symbols && first.is_fixed() && count.is_fixed()) {
      Dims symbols;
      for (int64_t k = 0; k < count.value(); ++k) symbols.push_back((*x.symbols)[first.value() + k * steps[i]]);
      set_symbols(result, std::move(symbols));
    }
  }
  in.output(std::move(result));
}

View Slice::view_of(const Eval& io) const {
  View view(io.input(0));
  for (int i = 0; i < std::ssize(axes); ++i) {
    const auto [first, count] =
        slice_axis(view.shape[axes[i]], index_value(io.input(1), i), index_value(io.input(2), i), steps[i]);
    view = view.narrow(axes[i], first.value(), count.value(), steps[i]);
  }
  return view;
}

void Slice::evaluate(Eval& io) const { copy(view_of(io), View(io.output())); }

void Pad::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_axes(axes, x.rank());
  const std::optional<Dims> before = index_vector(in.input(1), axes.size(), "the padding before");
  const std::optional<Dims> after = index_vector(in.input(2), axes.size(), "the padding after");
  if (mode == PadMode::constant) {
    require_same_element(x, in.input(3));
    require_one_element(in.input(3), "the padding value");
  }
  Dims dims = x.dims;
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& dim = dims[axes[i]];
    dim = before && after ? dim + (*before)[i] + (*after)[i] : Dim::unknown();
  }
  in.output(x.element, std::move(dims));
}

void Pad::evaluate(Eval& io) const {
  const View out(io.output());
  View kept(io.input(0));
  Shape first = Shape::filled(out.shape.rank(), 0);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int axis = axes[i];
    const int64_t before = index_value(io.input(1), i);
    const int64_t count =
        kept.shape[axis] + std::min<int64_t>(before, 0) + std::min<int64_t>(index_value(io.input(2), i), 0);
    if (count <= 0) {
      if (mode == PadMode::constant) return fill(out, io.input(3));
      throw invalid("axis {} of shape {} has no cell left to pad with", axis, to_string(io.input(0).shape()));
    }
    kept = kept.narrow(axis, std::max<int64_t>(-before, 0), count);
    first[axis] = std::max<int64_t>(before, 0);
  }

  // The written part starts as the input, and grows to the full size one axis at a time.
  const auto written_after = [&](size_t padded_axes) {
    View view = out;
    for (const int axis : std::span(axes).subspan(padded_axes)) view = view.narrow(axis, first[axis], kept.shape[axis]);
    return view;
  };
  copy(kept, written_after(0));
  for (size_t done = 0; const int axis : axes) {
    pad_axis(mode, io, written_after(++done), axis, first[axis], kept.shape[axis]);
  }
}

}  // namespace inferry
