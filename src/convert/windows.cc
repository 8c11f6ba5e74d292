#include <algorithm>
#include <limits>
#include <utility>

#include "convert/layout.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace inferry::conversion {
namespace {

// The formats' own `same` padding is this one only without dilation, and where no window skips cells.
bool has_usual_same_padding(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& a) { return a.dilation == 1 && a.size >= a.stride; });
}

// With `given` padding, unless that hangs on an open size.
Window resolved(Window window, Value x) {
  Window given{.rounding = window.padding == Padding::given ? window.rounding : WindowRounding::down};
  window.rounding = given.rounding;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const std::optional<int64_t> size = x.dim(axis + 1).fixed();
    if (window.padding != Padding::given && !size && window.axes[axis].stride != 1) return window;
    given.axes.push_back(window.resolve(axis, size.value_or(1)));
  }
  return given;
}

// Rounding up is rounding down with more padding at the end.
Window rounded_down(Window window, Value x) {
  for (int axis = 0; window.rounding != WindowRounding::down && axis < window.rank(); ++axis) {
    WindowAxis& along = window.axes[axis];
    const int64_t most = along.after + along.stride - 1;
    if (const std::optional<int64_t> size = x.dim(axis + 1).fixed()) {
      const int64_t reach = along.origin(window.output_size(axis, *size).value() - 1) + along.extent();
      along.after = std::max<int64_t>(reach - *size, 0);
    } else {
      along.after = window.rounding == WindowRounding::up ? most : std::min(most, along.extent() - 1);
    }
  }
  window.rounding = WindowRounding::down;
  return window;
}

// x with the window's padding, which the window then loses.
Value move_padding(Builder& b, Value x, Window& window, double fill) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    WindowAxis& along = window.axes[axis];
    Value before = integer(b, std::exchange(along.before, 0));
    Value after = integer(b, std::exchange(along.after, 0));
    if (window.padding != Padding::given) {
      const Value rest = binary(b, BinaryKind::mod, sub(b, size_of(b, x, axis + 1), 1), integer(b, along.stride));
      const Value total = binary(b, BinaryKind::max, sub(b, integer(b, along.extent() - 1), rest), 0);
      before = div(b, window.padding == Padding::same_upper ? total : add(b, total, 1), 2);
      after = sub(b, total, before);
    }
    x = pad(b, x, axis + 1, before, after, scalar(b, x.element(), fill));
  }
  window.padding = Padding::given;
  return x;
}

Value plain_conv(Builder& b, Conv op, Values inputs) {
  op.window = rounded_down(resolved(op.window, inputs[0]), inputs[0]);
  if (op.window.padding != Padding::given && !has_usual_same_padding(op.window))
    inputs[0] = move_padding(b, inputs[0], op.window, 0);
  return emit_channels_first(b, op, inputs);
}

// What negative padding adds holds only the bias.
Value plain_conv_transpose(Builder& b, ConvTranspose op, Values inputs) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.before >= 0 && -axis.after < axis.stride; };
  if (std::ranges::all_of(op.window.axes, is_plain)) return emit_channels_first(b, op, inputs);
  const Window window = op.window;
  for (WindowAxis& axis : op.window.axes) axis.before = axis.after = 0;
  const Value nothing = zero(b, inputs[0].element());
  Value y = emit_channels_first(b, op, {inputs[0], inputs[1], expand(b, nothing, shape_of(b, inputs[2]))});
  for (int axis = 0; axis < window.rank(); ++axis)
    y = pad(b, y, axis + 1, integer(b, -window.axes[axis].before), integer(b, -window.axes[axis].after), nothing);
  return add(b, y, inputs[2]);
}

Value plain_pool(Builder& b, Pool op, Value x) {
  Window window = resolved(op.window, x);
  op.window = rounded_down(window, x);
  const bool has_plain_padding =
      window.padding == Padding::given
          ? std::ranges::all_of(op.window.axes,
                                [](const WindowAxis& a) { return std::max(a.before, a.after) < a.size; })
          : has_usual_same_padding(window);
  if (op.kind == PoolKind::average_padded && (!has_plain_padding || op.window.axes != window.axes)) {
    // The padding that was asked for counts, and that which stands for the rounding does not.
    for (int axis = 0; axis < window.rank(); ++axis) {
      int64_t& after = window.axes[axis].after;
      after = std::min(after, op.window.axes[axis].after);
      op.window.axes[axis].after -= after;
      op.window.axes[axis].before = 0;
    }
    op.window.padding = Padding::given;
    return plain_pool(b, {PoolKind::average, op.window}, move_padding(b, x, window, 0));
  }
  if (op.kind == PoolKind::average && !has_plain_padding) {
    op.kind = PoolKind::average_padded;
    const Value share = plain_pool(b, op, filled(b, x.element(), 1, shape_of(b, x)));
    return div(b, plain_pool(b, op, x), binary(b, BinaryKind::max, share, std::numeric_limits<float>::min()));
  }
  if (!has_plain_padding) {
    const bool is_unsigned = x.element() >= ElementType::u8;
    const double lowest = x.element() == ElementType::i8 ? INT8_MIN : std::numeric_limits<float>::lowest();
    x = move_padding(b, x, op.window, is_unsigned ? 0 : lowest);
  }
  return emit_channels_first(b, op, {x});
}

}  // namespace

Values plain_window(const Patch& p) {
  Builder& b = p.builder();
  if (const auto* conv = p.is<Conv>()) return {plain_conv(b, *conv, p.inputs())};
  if (const auto* conv = p.is<ConvTranspose>()) return {plain_conv_transpose(b, *conv, p.inputs())};
  const auto* pool = p.is<Pool>();
  return pool != nullptr ? Values{plain_pool(b, *pool, p.input(0))} : Values{};
}

Integers window_list(const Window& window, int64_t WindowAxis::* field) {
  Integers list;
  for (const WindowAxis& axis : window.axes) list.push_back(axis.*field);
  return list;
}

Integers output_padding(const Window& window) {
  Integers list;
  for (const WindowAxis& axis : window.axes) list.push_back(std::max<int64_t>(-axis.after, 0));
  return list;
}

bool is_dilated(const Window& window) {
  return std::ranges::count(window.axes, 1, &WindowAxis::dilation) < window.rank();
}

}  // namespace inferry::conversion
