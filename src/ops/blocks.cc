#include "ops/blocks.h"

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/deformable.h"
#include "ops/indexing.h"
#include "ops/subscript.h"

namespace inferry {

Value padded(Builder& b, Value x, const Margins& margins, Value fill, PadMode mode) {
  Margins used;
  for (size_t i = 0; i < margins.axes.size(); ++i) {
    if (known(margins.before[i]) == 0 && known(margins.after[i]) == 0) continue;
    used.axes.push_back(margins.axes[i]);
    used.before.push_back(margins.before[i]);
    used.after.push_back(margins.after[i]);
  }
  if (used.axes.empty()) return x;
  return b.emit(Pad{used.axes, mode},
                {x, join_sizes(b, used.before), join_sizes(b, used.after), fill ? fill : zero(b, x.element())});
}

Value blocks_to_batch(Builder& b, Value x, const std::vector<int64_t>& block) {
  const int count = static_cast<int>(block.size());
  const Value rest = sizes_of(b, x, count + 1, x.rank());
  Values apart{size_of(b, x, 0)};
  Values together = apart;
  std::vector<int> order;
  for (int axis = 0; axis < count; ++axis) {
    const Value side = integer(b, block[axis]);
    together.push_back(div(b, size_of(b, x, axis + 1), side));
    apart.insert(apart.end(), {together.back(), side});
    together[0] = mul(b, together[0], side);
    order.push_back(2 * axis + 2);
  }
  order.push_back(0);
  for (int axis = 0; axis < count; ++axis) order.push_back(2 * axis + 1);
  for (int axis = count + 1; axis < x.rank(); ++axis) order.push_back(axis + count);
  x = transpose(b, reshape(b, x, join_sizes(b, {join_sizes(b, apart), rest})), order);
  return reshape(b, x, join_sizes(b, {join_sizes(b, together), rest}));
}

Value batch_to_blocks(Builder& b, Value x, const std::vector<int64_t>& block) {
  const int count = static_cast<int>(block.size());
  Values together{size_of(b, x, 0)};
  std::vector<int> order{count};
  for (int axis = 0; axis < count; ++axis) {
    together[0] = div(b, together[0], integer(b, block[axis]));
    together.push_back(mul(b, size_of(b, x, axis + 1), integer(b, block[axis])));
    order.insert(order.end(), {count + 1 + axis, axis});
  }
  together.push_back(sizes_of(b, x, count + 1, x.rank()));
  for (int axis = count + 1; axis < x.rank(); ++axis) order.push_back(axis + count);
  return reshape(b, transpose(b, split_axis(b, x, 0, {integers(b, block), together[0]}), order),
                 join_sizes(b, together));
}

Value patches(Builder& b, Value x, const Window& window, Value fill) {
  const int rank = window.rank();
  for (int axis = rank; axis > 0; --axis) {
    const WindowAxis& along = window.axes[axis - 1];
    const Value size = size_of(b, x, axis);
    const Value stride = integer(b, along.stride);
    const bool same = window.padding != Padding::given;
    const Value count = div(b, add(b, size, integer(b, along.stride - (same ? 1 : along.extent()))), stride);
    if (same) {
      const Value total = binary(b, BinaryKind::max,
                                 sub(b, add(b, mul(b, sub(b, count, 1), stride), integer(b, along.extent())), size), 0);
      const Value before = div(b, add(b, total, window.padding == Padding::same_lower ? 1 : 0), 2);
      x = pad(b, x, axis, before, sub(b, total, before), fill);
    }
    const Value taps = mul(b, positions(b, integer(b, along.size)), integer(b, along.dilation));
    x = move_axis(b, gather(b, x, add(b, mul(b, positions(b, count, 0, 2), stride), taps), axis), axis + 1, rank + 1);
  }
  return merge_axes(b, x, rank + 1, 2 * rank + 1);
}

// Adds the columns into a padded image, and crops that.
Value columns_to_image(Builder& b, Value x, const Window& window, Value sizes) {
  const Value image = require_size(b, sizes, 0, integer(b, window.rank()));
  if (window.padding != Padding::given || window.axes.empty()) throw invalid("its window is not valid");
  Values lengths;
  Value cells = integer(b, 0);
  Value area = integer(b, 1);
  Dim taps = 1;
  for (int axis = 0; const WindowAxis& along : window.axes) {
    lengths.push_back(add(b, pick(b, image, 0, axis), integer(b, along.before + along.after)));
    const Value outputs =
        add(b, div(b, sub(b, lengths.back(), integer(b, along.extent())), integer(b, along.stride)), 1);
    cells = add(b, mul(b, cells, lengths.back()), tapped_cells(b, window, axis++, outputs));
    area = mul(b, area, lengths.back());
    taps *= along.size;
  }
  const Value block = integer(b, taps.value());
  const Value columns = merge_axes(b, split_axis(b, x, 1, {div(b, size_of(b, x, 1), block), block}), 2, 4);
  const Value blank = filled(b, x.element(), 0, join_sizes(b, {sizes_of(b, columns, 0, 2), area}));
  const Value places = expand(b, merge_axes(b, cells, 0, cells.rank()), shape_of(b, columns));
  Value y = split_axis(b, b.emit(ScatterElements{2, ScatterKind::add}, {blank, places, columns}), 2, lengths);
  for (int axis = 2; const WindowAxis& along : window.axes) {
    y = slice(b, y, axis++, along.before, along.after > 0 ? -along.after : INT64_MAX);
  }
  return y;
}

}  // namespace inferry
