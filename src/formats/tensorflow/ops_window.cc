#include "formats/tensorflow/ops_common.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/pool_indices.h"
#include "ops/resize.h"

namespace inferry::tensorflow {
namespace {

// A node's tensors and per-axis lists, seen with the channels last.
class Layout {
 public:
  Layout(Builder& b, TfNode& n, int input) : b_(b), n_(n), channels_first_(has_channels_first(n)) {
    x_ = n.input_of_rank(input, 3, 5);
    if (channels_first_) x_ = to_channels_last(b, x_);
  }

  Value input() const { return x_; }
  Value output(Value y) const { return channels_first_ ? to_channels_first(b_, y) : y; }
  int first_spatial_axis() const { return channels_first_ ? 2 : 1; }

  // The spatial part of a list with `width` numbers for each axis. The others must be `neutral`, as is an absent list.
  Integers spatial(Integers values, std::string_view what, int width = 1, int64_t neutral = 1) const {
    const int count = x_.rank() * width;
    if (values.empty()) values.assign(count, neutral);
    if (std::ssize(values) != count) throw invalid("{} must have {} numbers, not {}", what, count, values.size());
    if (channels_first_) std::rotate(values.begin() + width, values.begin() + 2 * width, values.end());
    for (int i = 0; i < width; ++i) {
      if (values[i] != neutral || values[count - 1 - i] != neutral) {
        throw unsupported("{} must be {} for the batch and the channels", what, neutral);
      }
    }
    return {values.begin() + width, values.end() - width};
  }

  Window window(const Integers& sizes, const Integers& all_strides, std::string_view dilations_name) const {
    const Integers strides = spatial(all_strides, "the strides");
    const Integers dilations = spatial(n_.integers(dilations_name), "the dilations");
    const Integers pads = spatial(n_.integers("explicit_paddings"), "the padding", 2, 0);
    Window window{
        .padding = n_.choice<Padding>(
            "padding", {{"VALID", Padding::given}, {"EXPLICIT", Padding::given}, {"SAME", Padding::same_upper}})};
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      window.axes.push_back({sizes[axis], strides[axis], dilations[axis], pads[2 * axis], pads[2 * axis + 1]});
    }
    window.check();
    return window;
  }

 private:
  Builder& b_;
  TfNode& n_;
  bool channels_first_;
  Value x_;
};

// The filter [window..., a, b] as [b, a, window...], or as [a * b, 1, window...] if it is depthwise.
struct Filter {
  Shape shape;
  Value weights;
  Window window;

  Filter(Builder& b, TfNode& n, const Layout& layout, bool depthwise, int input = 1) {
    const int rank = layout.input().rank();
    weights = n.input_of_rank(input, rank, rank);
    shape = b.require_shape(weights, "the filter's shape");
    if (depthwise) weights = unsqueeze(b, merge_axes(b, weights, rank - 2, rank), {rank - 2});
    std::vector<int> order{rank - 1, rank - 2};
    for (int axis = 0; axis < rank - 2; ++axis) order.push_back(axis);
    weights = transpose(b, weights, order);
    window = layout.window({shape.begin(), shape.end() - 2}, n.integers("strides"), "dilations");
  }

  int64_t inputs() const { return std::max<int64_t>(shape[shape.rank() - 2], 1); }
};

// Channels last. The filter is the node's last input.
Value convolved(Builder& b, TfNode& n, const Layout& layout, Value x, bool depthwise) {
  const Filter filter(b, n, layout, depthwise, n.input_count() - 1);
  const int64_t groups = depthwise ? filter.inputs() : x.dims().back().fixed().value_or(0) / filter.inputs();
  const Value bias = filled(b, x.element(), 0, sizes_of(b, filter.weights, 0, 1));
  return b.emit(Conv{filter.window, std::max<int64_t>(groups, 1)}, {x, filter.weights, bias});
}

template <bool kDepthwise>
Value convolve(Builder& b, TfNode& n) {
  if (n.integer("batch_dims", 1) != 1) throw unsupported("a convolution takes one batch axis");
  n.ignore("groups");  // The shapes decide.
  const Layout layout(b, n, 0);
  return layout.output(convolved(b, n, layout, layout.input(), kDepthwise));
}

// optimize_for_inference joins a MirrorPad, and a ResizeBilinear before that, to a convolution.
Value convolve_fused(Builder& b, TfNode& n) {
  Value x = n.input_of_rank(0, 4, 4);
  if (n.input_count() > 3) {
    const auto coordinates =
        n.flag("resize_align_corners") ? ResizeCoordinates::align_corners : ResizeCoordinates::asymmetric;
    const Resize op{
        .axes = {1, 2}, .interpolation = Interpolation::linear, .coordinates = coordinates, .by_steps = true};
    x = b.emit(op, {x, as_int64(b, n.input(1))});
  }
  const Value margins = n.input_of_rank(n.input_count() - 2, 2, 2);
  x = b.emit(
      Pad{{0, 1, 2, 3}, n.choice<PadMode>("mode", {{"REFLECT", PadMode::reflect}, {"SYMMETRIC", PadMode::symmetric}})},
      {x, pick(b, margins, 1, 0), pick(b, margins, 1, 1), zero(b, x.element())});
  return convolved(b, n, Layout(b, n, 0), x, false);
}

// The first input gives the output's sizes, and the padding is what a convolution of that output would get.
template <bool kDepthwise>
Value convolve_transposed(Builder& b, TfNode& n) {
  const Layout layout(b, n, 2);
  const Filter filter(b, n, layout, kDepthwise);
  Value x = layout.input();
  const bool only_spatial = n.sizes_input(0).dim(0) == filter.window.rank();
  const int64_t channels =
      only_spatial ? 0
                   : known(element_at(b, n.input(0), layout.first_spatial_axis() == 2 ? 1 : x.rank() - 1)).value_or(0);
  ConvTranspose op{filter.window, kDepthwise ? filter.inputs() : std::max<int64_t>(channels / filter.inputs(), 1)};
  op.window.padding = Padding::given;
  std::vector<std::tuple<int, Value, Value>> crops;  // Those that only a run knows.
  for (int axis = 1; WindowAxis & along : op.window.axes) {
    const Value size = element_at(b, n.input(0), axis - 1 + (only_spatial ? 0 : layout.first_spatial_axis()));
    const bool same = filter.window.padding != Padding::given;
    const Value room =
        add(b, size, integer(b, along.stride + (same ? -1 : along.before + along.after - along.extent())));
    x = require_size(b, x, axis, div(b, room, integer(b, along.stride)));
    const Value excess =
        sub(b, add(b, mul(b, size_of(b, x, axis), integer(b, along.stride)), integer(b, along.extent() - along.stride)),
            size);
    const Value before = same ? div(b, maximum(b, excess, 0), 2) : integer(b, along.before);
    const Value after = sub(b, excess, before);
    const bool fixed = known(before) && known(after);
    along.before = fixed ? *known(before) : 0;
    along.after = fixed ? *known(after) : 0;
    if (!fixed) crops.emplace_back(axis, mul(b, before, -1), mul(b, after, -1));
    ++axis;
  }
  const Value bias = filled(b, x.element(), 0, mul(b, sizes_of(b, filter.weights, 1, 2), integer(b, op.groups)));
  Value y = b.emit(op, {x, filter.weights, bias});
  for (const auto& [axis, before, after] : crops) y = pad(b, y, axis, before, after, zero(b, y.element()));
  return layout.output(y);
}

Window pool_window(TfNode& n, const Layout& layout) {
  const bool as_inputs = n.input_count() > 1;
  const Integers sizes = as_inputs ? n.constant_integers(1, "the window's size") : n.integers("ksize");
  return layout.window(layout.spatial(sizes, "the window's size"),
                       as_inputs ? n.constant_integers(2, "the strides") : n.integers("strides"), "dilations");
}

template <PoolKind kKind>
Value pool(Builder& b, TfNode& n) {
  const Layout layout(b, n, 0);
  return layout.output(b.emit(Pool{kKind, pool_window(n, layout)}, {layout.input()}));
}

Values max_pool_with_indices(Builder& b, TfNode& n) {
  const Layout layout(b, n, 0);
  const Value x = layout.input();
  const Window window = pool_window(n, layout);
  const Value channels = size_of(b, x, -1);
  Value cells = b.emit(MaxPoolIndices{window}, {cast(b, x, ElementType::f64)});
  if (n.flag("include_batch_in_index")) {
    const Value area = reduce(b, ReduceKind::product, sizes_of(b, x, 1, x.rank() - 1), {0});
    cells = add(b, cells, mul(b, positions(b, size_of(b, x, 0), 0, x.rank()), area));
  }
  return {b.emit(Pool{PoolKind::max, window}, {x}),
          cast(b, add(b, mul(b, cells, channels), positions(b, channels)), n.type("Targmax", ElementType::i64))};
}

Value extract_patches(Builder& b, TfNode& n) {
  const Layout layout(b, n, 0);
  const Value x = layout.input();
  const Window window =
      layout.window(layout.spatial(n.integers("ksizes"), "the window's size"), n.integers("strides"), "rates");
  return merge_axes(b, patches(b, x, window, zero(b, x.element())), x.rank() - 1, x.rank() + 1);
}

Value dilate(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const Value filter = n.input_of_rank(1, 3, 3);
  const Shape shape = b.require_shape(filter, "the filter's shape");
  if (!is_float(x.element())) throw unsupported("only floats can be dilated");
  const Window window = Layout(b, n, 0).window({shape[0], shape[1]}, n.integers("strides"), "rates");
  const Value sums = add(b, patches(b, x, window, scalar(b, x.element(), -INFINITY)), merge_axes(b, filter, 0, 2));
  return reduce_axis(b, ReduceKind::max, sums, 3);
}

constexpr auto kRules = std::to_array<Rule>({
    {"AvgPool", pool<PoolKind::average>},
    {"AvgPool3D", pool<PoolKind::average>},
    {"Conv", convolve<false>},
    {"Conv2D", convolve<false>},
    {"Conv2DBackpropInput", convolve_transposed<false>},
    {"Conv3D", convolve<false>},
    {"Conv3DBackpropInputV2", convolve_transposed<false>},
    {"DepthwiseConv2dNative", convolve<true>},
    {"DepthwiseConv2dNativeBackpropInput", convolve_transposed<true>},
    {"Dilation2D", dilate},
    {"ExtractImagePatches", extract_patches, Halves::kept},
    {"ExtractVolumePatches", extract_patches, Halves::kept},
    {"FusedPadConv2D", convolve_fused},
    {"FusedResizeAndPadConv2D", convolve_fused},
    {"MaxPool", pool<PoolKind::max>},
    {"MaxPool3D", pool<PoolKind::max>},
    {"MaxPoolV2", pool<PoolKind::max>},
    {"MaxPoolWithArgmax", max_pool_with_indices},
});

}  // namespace

Rules window_rules() { return kRules; }

}  // namespace inferry::tensorflow
