#include <algorithm>
#include <utility>

#include "formats/openvino/rules.h"
#include "ops/adaptive_pool.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/deformable.h"
#include "ops/pool.h"
#include "ops/pool_indices.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

// One number for each spatial axis. Writers leave out, or cut short, a list of nothing but the default.
Integers per_axis(IrNode& n, std::string_view name, size_t count, int64_t fallback) {
  Integers values = n.integers(name);
  if (std::ranges::count(values, fallback) == std::ssize(values)) values.assign(count, fallback);
  if (values.size() != count) throw invalid("attribute '{}' needs {} numbers, but has {}", name, count, values.size());
  for (const int64_t value : values) {
    if (value < -INT32_MAX || value > INT32_MAX) throw invalid("attribute '{}' cannot hold {}", name, value);
  }
  return values;
}

Window read_window(IrNode& n, const Integers& sizes, const char* dilations_name = "dilations") {
  using enum Padding;
  Window window{.padding = n.choice<Padding>("auto_pad", {{"explicit", given},
                                                          {"notset", given},
                                                          {"valid", given},
                                                          {"same_upper", same_upper},
                                                          {"same_lower", same_lower}})};
  const bool has_pads = window.padding == given && !same_word(n.text("auto_pad"), "valid");
  const auto pads = [&](const char* name) {
    n.ignore(name);
    return has_pads ? per_axis(n, name, sizes.size(), 0) : Integers(sizes.size());
  };
  const Integers before = pads("pads_begin");
  const Integers after = pads("pads_end");
  const Integers strides = per_axis(n, "strides", sizes.size(), 1);
  const Integers dilations = per_axis(n, dilations_name, sizes.size(), 1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    window.axes.push_back({sizes[axis], strides[axis], dilations[axis], before[axis], after[axis]});
  }
  window.check(true);
  return window;
}

// A convolution's weights without the axis that a grouped one has in front.
struct Filters {
  Value weights;
  int64_t groups = 1;
  Window window;

  Filters(Builder& b, IrNode& n, bool grouped, int index = 1) : weights(n.input(index)) {
    const Value x = n.input(0);
    if (x.rank() < 3 || weights.rank() != x.rank() + (grouped ? 1 : 0)) {
      throw invalid("weights of shape {} do not fit an input of shape {}", to_string(weights.dims()),
                    to_string(x.dims()));
    }
    if (grouped) {
      groups = *b.require_constant(size_of(b, weights, 0), "the number of groups").data<int64_t>();
      weights = merge_axes(b, weights, 0, 2);
    }
    window = read_window(n, to_integers(b.require_constant(sizes_of(b, weights, 2, x.rank()), "the window's size")));
  }
};

// The bias is a layer of its own, which a rewrite folds in.
template <bool kGrouped>
Value convolution(Builder& b, IrNode& n) {
  const Filters filters(b, n, kGrouped);
  const Value x = n.input(0);
  const Value bias = filled(b, x.element(), 0, sizes_of(b, filters.weights, 0, 1));
  return to_channels_first(
      b, b.emit(Conv{filters.window, filters.groups}, {to_channels_last(b, x), filters.weights, bias}));
}

// The window with the padding that x gets.
Window resolved(Builder& b, Window window, Value x) {
  if (window.padding == Padding::given) return window;
  const Integers sizes = to_integers(b.require_constant(sizes_of(b, x, 2, x.rank()), "the input's size"));
  for (int axis = 0; axis < window.rank(); ++axis) window.axes[axis] = window.resolve(axis, sizes[axis]);
  window.padding = Padding::given;
  return window;
}

// The input, the weights and the padding are all bits, of which 0 stands for -1.
Value binary_convolution(Builder& b, IrNode& n) {
  n.choice<bool>("mode", {{"xnor-popcount", true}});
  const Filters filters(b, n, false);
  const ElementType type = n.input(0).element();
  const auto signs = [&](Value bits) {
    return select(b, binary(b, BinaryKind::less_equal, bits, 0), scalar(b, type, -1), scalar(b, type, 1));
  };
  Window window = resolved(b, filters.window, n.input(0));
  Margins margins;
  for (int axis = 2; WindowAxis & along : window.axes) {
    margins.axes.push_back(axis++);
    margins.before.push_back(integer(b, std::exchange(along.before, 0)));
    margins.after.push_back(integer(b, std::exchange(along.after, 0)));
  }
  // Here a byte is filled from its bottom, unlike in any other use of single bits.
  const Value bytes = reshape(b, filters.weights, {-1, 8});
  const Value weights = signs(reshape(b, reverse(b, bytes, 1), shape_of(b, filters.weights)));
  const Value x = padded(b, signs(n.input(0)), margins, scalar(b, type, n.real("pad_value", 0)));
  const Value bias = filled(b, type, 0, sizes_of(b, filters.weights, 0, 1));
  return to_channels_first(b, b.emit(Conv{window}, {to_channels_last(b, x), weights, bias}));
}

Value deformable_convolution(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const Filters filters(b, n, false, 2);
  const DeformableConv op{{resolved(b, filters.window, x), n.count("group", 1)},
                          n.count("deformable_group", 1),
                          !n.flag("bilinear_interpolation_pad")};
  return deformable_conv(b, op, x, n.input_of_rank(1, 4, 4), n.has_input(3) ? n.input_of_rank(3, 4, 4) : Value{},
                         filters.weights, filled(b, x.element(), 0, sizes_of(b, filters.weights, 0, 1)));
}

// Automatic padding is none, unless the output's sizes are given. Then `same_upper` crops an odd cell at the start.
template <bool kGrouped>
Value transposed_convolution(Builder& b, IrNode& n) {
  const Filters filters(b, n, kGrouped);
  const Value x = n.input(0);
  ConvTranspose op{filters.window, filters.groups};
  const Padding padding = std::exchange(op.window.padding, Padding::given);
  const Integers extra = per_axis(n, "output_padding", op.window.rank(), 0);
  for (int index = 0; index < op.window.rank(); ++index) {
    WindowAxis& axis = op.window.axes[index];
    axis.after -= extra[index];
    if (!n.has_input(2)) continue;
    const Value spread = mul(b, size_of(b, x, index + 2), integer(b, axis.stride));
    const Tensor& shortfall = b.require_constant(sub(b, spread, element_at(b, n.input(2), index)), "the output's size");
    const int64_t cropped = (Dim(*shortfall.data<int64_t>()) + (axis.extent() - axis.stride)).value();
    if (padding != Padding::given) {
      const int64_t total = max(Dim(cropped) + extra[index], 0).value();
      axis.before = padding == Padding::same_lower ? total / 2 : total - total / 2;
    }
    axis.after = (Dim(cropped) - axis.before).value();
  }
  const Value bias = filled(b, x.element(), 0, mul(b, sizes_of(b, filters.weights, 1, 2), integer(b, op.groups)));
  return to_channels_first(b, b.emit(op, {to_channels_last(b, x), filters.weights, bias}));
}

Window pool_window(IrNode& n) {
  using enum WindowRounding;
  Window window = read_window(n, per_axis(n, "kernel", n.input_of_rank(0, 3).rank() - 2, 0));
  window.rounding =
      n.choice<WindowRounding>("rounding_type", {{"floor", down}, {"ceil", up}, {"ceil_torch", up_inside}});
  return window;
}

Value pool(Builder& b, PoolKind kind, const Window& window, Value x) {
  return to_channels_first(b, b.emit(Pool{kind, window}, {to_channels_last(b, x)}));
}

// Once OpenVINO counts any padding, it also counts where a last window reaches past it.
Value average_pool(Builder& b, IrNode& n) {
  Window window = pool_window(n);
  const auto is_padded = [](const WindowAxis& axis) { return axis.before != 0 || axis.after != 0; };
  const bool has_padding = window.padding != Padding::given || std::ranges::any_of(window.axes, is_padded);
  if (n.flag("exclude-pad", n.flag("exclude_pad", true)) || !has_padding)
    return pool(b, PoolKind::average, window, n.input(0));
  if (window.padding == Padding::given && window.rounding != WindowRounding::down) {
    for (WindowAxis& axis : window.axes) {
      axis.after += axis.stride - 1;
      if (window.rounding == WindowRounding::up_inside) axis.after = std::min(axis.after, axis.extent() - 1);
    }
    window.rounding = WindowRounding::down;
  }
  return pool(b, PoolKind::average_padded, window, n.input(0));
}

// The indices count through the axes from `axis` on.
Values max_pool(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const Window window = pool_window(n);
  const Value y = pool(b, PoolKind::max, window, x);
  const int first = n.axis("axis", x.rank(), 0);
  const ElementType index_type = n.type("index_element_type", ElementType::i64);
  if (!n.is_wanted(1)) return {y};
  const auto count_from = [&](int axis) { return reduce(b, ReduceKind::product, sizes_of(b, x, axis, x.rank()), {0}); };
  Value cells =
      to_channels_first(b, b.emit(MaxPoolIndices{window}, {to_channels_last(b, cast(b, x, ElementType::f64))}));
  for (int axis = first; axis < 2; ++axis) {
    cells = add(b, cells, mul(b, positions(b, size_of(b, x, axis), axis, x.rank()), count_from(axis + 1)));
  }
  if (first > 2) cells = binary(b, BinaryKind::mod, cells, count_from(first));
  return {y, cast(b, cells, index_type)};
}

Value adaptive_average(Builder& b, IrNode& n) {
  return adaptive_average_pool(b, n.input(0), n.constant_integers(1, "the output's size"));
}

Values adaptive_max(Builder& b, IrNode& n) {
  const auto [y, places] = adaptive_max_pool(b, n.input(0), n.constant_integers(1, "the output's size"));
  return {y, cast(b, places, n.type("index_element_type", ElementType::i64))};
}

Value extract_patches(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const Window window = read_window(n, per_axis(n, "sizes", 2, 0), "rates");
  return to_channels_first(b, merge_axes(b, patches(b, to_channels_last(b, x), window, zero(b, x.element())), 3, 5));
}

// The batch axis is optional.
Value col_to_image(Builder& b, IrNode& n) {
  const Value x = n.input_of_rank(0, 2, 3);
  const Window window = read_window(n, n.constant_integers(2, "the window's size"));
  const Value image = columns_to_image(b, with_rank(b, x, 3), window, n.sizes_input(1));
  return x.rank() == 2 ? squeeze(b, image, {0}) : image;
}

constexpr auto kRules = std::to_array<Rule>({
    {"AdaptiveAvgPool", adaptive_average},
    {"AdaptiveMaxPool", adaptive_max},
    {"AvgPool", average_pool},
    {"BinaryConvolution", binary_convolution},
    {"Col2Im", col_to_image},
    {"Convolution", convolution<false>},
    {"ConvolutionBackpropData", transposed_convolution<false>},
    {"DeformableConvolution", deformable_convolution},
    {"ExtractImagePatches", extract_patches},
    {"GroupConvolution", convolution<true>},
    {"GroupConvolutionBackpropData", transposed_convolution<true>},
    {"MaxPool", max_pool},
});

}  // namespace

Rules window_rules() { return kRules; }

}  // namespace inferry::openvino
