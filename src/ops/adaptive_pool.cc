#include "ops/adaptive_pool.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/pool.h"
#include "ops/search.h"

namespace inferry {
namespace {

void check_sizes(Value x, const std::vector<int64_t>& sizes) {
  const auto is_wrong = [](int64_t size) { return size < 1 || size > INT32_MAX; };
  if (std::ssize(sizes) != x.rank() - 2 || std::ranges::any_of(sizes, is_wrong)) {
    throw invalid("shape {} cannot be pooled to {}", to_string(x.dims()), to_string(Dims(sizes.begin(), sizes.end())));
  }
}

// The input cells of each bin on one axis.
struct Bins {
  Value cells;   // [bins, most cells in one]. A shorter bin repeats its last.
  Value inside;  // The same shape: false for those repeats.
  Value counts;  // [bins, 1]

  Bins(Builder& b, Value size, int64_t count) {
    const Value bins = integer(b, count);
    const auto divided_up = [&](Value cell) { return div(b, add(b, cell, integer(b, count - 1)), bins); };
    const Value scaled = mul(b, positions(b, bins, 0, 2), size);
    const Value first = div(b, scaled, bins);
    const Value end = divided_up(add(b, scaled, size));
    const Value run = add(b, first, positions(b, add(b, divided_up(size), 1)));
    cells = binary(b, BinaryKind::min, run, sub(b, end, 1));
    inside = less(b, run, end);
    counts = sub(b, end, first);
  }
};

// The ordinary window that gives these sizes, if every axis is known to divide evenly.
std::optional<Window> even_window(Value x, const std::vector<int64_t>& sizes) {
  Window window;
  for (const int64_t size : sizes) {
    const int64_t input = x.dim(2 + window.rank()).fixed().value_or(0);
    if (input == 0 || input % size != 0) return std::nullopt;
    window.axes.push_back({.size = input / size, .stride = input / size});
  }
  return window;
}

}  // namespace

Value adaptive_average_pool(Builder& b, Value x, const std::vector<int64_t>& sizes) {
  check_sizes(x, sizes);
  if (std::ranges::count(sizes, 1) == std::ssize(sizes)) return reduce(b, ReduceKind::mean, x, axes_from(2, x.rank()));
  if (const std::optional<Window> window = even_window(x, sizes)) {
    return to_channels_first(b, b.emit(Pool{PoolKind::average, *window}, {to_channels_last(b, x)}));
  }
  for (int axis = 2; const int64_t size : sizes) {
    const Bins bins(b, size_of(b, x, axis), size);
    const auto spread = [&](Value per_bin) { return with_trailing_rank(b, per_bin, x.rank() + 1 - axis); };
    const Value cells = select(b, spread(bins.inside), gather(b, x, bins.cells, axis), zero(b, x.element()));
    const Value sums = reduce(b, ReduceKind::sum, cells, {axis + 1});
    x = squeeze(b, div(b, sums, spread(cast(b, bins.counts, x.element()))), {axis + 1});
    ++axis;
  }
  return x;
}

// Going from the last axis to the first keeps the first of equal maxima in row-major order.
std::array<Value, 2> adaptive_max_pool(Builder& b, Value x, const std::vector<int64_t>& sizes) {
  check_sizes(x, sizes);
  const Value area = size_of(b, merge_axes(b, x, 2, x.rank()), 2);
  Value places = expand(b, reshape(b, positions(b, area), sizes_of(b, x, 2, x.rank())), shape_of(b, x));
  for (int axis = x.rank() - 1; axis >= 2; --axis) {
    const Bins bins(b, size_of(b, x, axis), sizes[axis - 2]);
    const Value cells = gather(b, x, bins.cells, axis);
    const Value best = b.emit(ArgExtreme{axis + 1}, {cells});
    places = squeeze(b, b.emit(GatherElements{axis + 1}, {gather(b, places, bins.cells, axis), best}), {axis + 1});
    x = squeeze(b, reduce(b, ReduceKind::max, cells, {axis + 1}), {axis + 1});
  }
  return {x, places};
}

}  // namespace inferry
