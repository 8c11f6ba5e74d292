#include "ops/deformable.h"

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/formulas.h"
#include "ops/grid_sample.h"

namespace inferry {
namespace {

// 1 at each point of `grid` [batch, taps, cells, 2] that lies within x, as [batch, 1, taps, cells].
Value inside(Builder& b, Value grid, Value x) {
  const Value sizes = cast(b, join_sizes(b, {size_of(b, x, 3), size_of(b, x, 2)}), grid.element());
  const Value within = binary(b, BinaryKind::bit_and, binary(b, BinaryKind::less_equal, zero(b, grid.element()), grid),
                              less(b, grid, sizes));
  return cast(b, to_channels_first(b, reduce(b, ReduceKind::min, within, {3})), grid.element());
}

}  // namespace

Value tapped_cells(Builder& b, const Window& window, int axis, Value outputs) {
  const WindowAxis& along = window.axes[axis];
  const int rank = 2 * window.rank();
  const Value taps = mul(b, positions(b, integer(b, along.size), axis, rank), integer(b, along.dilation));
  return add(b, taps, mul(b, positions(b, outputs, window.rank() + axis, rank), integer(b, along.stride)));
}

// Samples every tap, and then weighs them with a 1x1 convolution.
Value deformable_conv(Builder& b, const DeformableConv& op, Value x, Value offsets, Value mask, Value weights,
                      Value bias) {
  const Window& window = op.conv.window;
  if (window.rank() != 2 || x.rank() != 4 || offsets.rank() != 4 || (mask && mask.rank() != 4)) {
    throw unsupported("a deformable convolution needs two spatial axes");
  }
  if (window.padding != Padding::given) throw unsupported("automatic padding is not supported");
  const Value height = integer(b, window.axes[0].size);
  const Value width = integer(b, window.axes[1].size);
  const auto grouped = [&](Value value) { return merge_axes(b, split_axis(b, value, 1, op.offset_groups), 0, 2); };

  offsets = split_axis(b, grouped(offsets), 1, {height, width, integer(b, 2)});
  Values coordinates;
  for (const int axis : {1, 0}) {
    const Value cells = tapped_cells(b, window, axis, size_of(b, offsets, 4 + axis));
    const Value unmoved = cast(b, sub(b, cells, integer(b, window.axes[axis].before)), x.element());
    coordinates.push_back(unsqueeze(b, add(b, unmoved, pick(b, offsets, 3, axis)), {-1}));
  }
  const Value grid = merge_axes(b, merge_axes(b, concat(b, coordinates, -1), 3, 5), 1, 3);
  const GridSample sample{.padding = op.hard_border ? GridPadding::border : GridPadding::zeros,
                          .units = GridUnits::cells};
  Value taps = to_channels_first(b, b.emit(sample, {to_channels_last(b, grouped(x)), grid}));
  if (op.hard_border) taps = mul(b, taps, inside(b, grid, x));
  if (mask) taps = mul(b, taps, unsqueeze(b, merge_axes(b, grouped(mask), 2, 4), {1}));
  taps = merge_axes(b, split_axis(b, taps, 0, {size_of(b, x, 0), integer(b, op.offset_groups)}), 1, 4);

  const Value flat_weights = unsqueeze(b, merge_axes(b, weights, 1, 4), {2});
  const Value y =
      b.emit(Conv{{.axes = {WindowAxis{}}}, op.conv.groups}, {to_channels_last(b, taps), flat_weights, bias});
  return split_axis(b, to_channels_first(b, y), 2, {sizes_of(b, offsets, 4, 6)});
}

}  // namespace inferry
