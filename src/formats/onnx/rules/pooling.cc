#include "formats/onnx/rules.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/pool.h"
#include "ops/pool_indices.h"

namespace inferry::onnx {
namespace {

Window pool_window(OnnxNode& n) {
  const Value x = n.input_of_rank(0, 3);
  Window window = read_window(n, per_axis(n, "kernel_shape", x.rank() - 2, 0, 1));
  if (n.flag("ceil_mode")) window.rounding = WindowRounding::up_inside;
  return window;
}

Value pool(Builder& b, PoolKind kind, const Window& window, Value x) {
  return to_channels_first(b, b.emit(Pool{kind, window}, {to_channels_last(b, x)}));
}

Values max_pool(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const MaxPoolIndices search{pool_window(n), n.flag("storage_order")};
  const Value y = pool(b, PoolKind::max, search.window, x);
  if (!n.has_output(1)) return {y};
  // The indices count through the whole tensor.
  const Value cells = to_channels_first(b, b.emit(search, {to_channels_last(b, cast(b, x, ElementType::f64))}));
  const Value channels = size_of(b, x, 1);
  const Value plane =
      add(b, mul(b, positions(b, size_of(b, x, 0), 0, x.rank()), channels), positions(b, channels, 1, x.rank()));
  return {y, add(b, cells, mul(b, plane, size_of(b, merge_axes(b, x, 2, x.rank()), 2)))};
}

// Each plane is summed by a convolution with ones.
Value lp_pool(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Window window = pool_window(n);
  const auto p = static_cast<double>(n.count("p", 2));
  Integers sizes{1, 1};
  for (const WindowAxis& axis : window.axes) sizes.push_back(axis.size);
  const Value powers =
      unsqueeze(b, merge_axes(b, binary(b, BinaryKind::pow, unary(b, UnaryKind::abs, x), p), 0, 2), {-1});
  const Value sums =
      b.emit(Conv{window}, {cast(b, powers, ElementType::f64), filled(b, ElementType::f64, 1, integers(b, sizes)),
                            filled(b, ElementType::f64, 0, integers(b, {1}))});
  const Value norms = cast(b, binary(b, BinaryKind::pow, squeeze(b, sums, {-1}), 1 / p), x.element());
  return split_axis(b, norms, 0, {sizes_of(b, x, 0, 2)});
}

Value max_unpool(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Values sizes{sizes_of(b, n.input_of_rank(0, 3), 0, 2)};
  for (int axis = 2; const WindowAxis& along : pool_window(n).axes) {
    const Value spread = mul(b, sub(b, size_of(b, x, axis++), 1), integer(b, along.stride));
    sizes.push_back(add(b, spread, integer(b, along.extent() - along.before - along.after)));
  }
  const Value blank = filled(b, x.element(), 0, n.has_input(2) ? n.sizes_input(2) : join_sizes(b, sizes));
  const auto flat = [&](Value value) { return merge_axes(b, value, 0, value.rank()); };
  return reshape(b, b.emit(ScatterElements{}, {flat(blank), flat(n.input(1)), flat(x)}), shape_of(b, blank));
}

constexpr auto kRules = std::to_array<Rule>({
    {"AveragePool", [](Builder& b, OnnxNode& n) { return average_pool_of(b, n, n.input(0)); }},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxUnpool", max_unpool},
});

}  // namespace

Value average_pool_of(Builder& b, OnnxNode& n, Value x) {
  const Window window = pool_window(n);
  if (!n.flag("count_include_pad")) return pool(b, PoolKind::average, window, x);
  // A last window may reach past the padding. ONNX's own tests count those cells when it is dilated, and ONNX Runtime
  // never does.
  const auto is_dilated = [](const WindowAxis& axis) { return axis.dilation > 1; };
  if (window.rounding != WindowRounding::down && std::ranges::any_of(window.axes, is_dilated)) {
    throw unsupported("dilations with both ceil_mode and count_include_pad are not supported");
  }
  return pool(b, PoolKind::average_padded, window, x);
}

Rules pooling_rules() { return kRules; }

}  // namespace inferry::onnx
