#include "formats/keras/layers/convolution.h"

#include "formats/keras/layers/activation.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace inferry::keras {
namespace {

// The input with its channels last.
Value image(Builder& b, LayerCall& n) {
  const Value x = n.real_input();
  // The class's name has the number of spatial axes.
  const std::string& type = n.layer().type;
  const int rank = type[type.find_first_of("123")] - '0' + 2;
  if (x.rank() != rank) throw invalid("its input must have rank {}, but has shape {}", rank, to_string(x.dims()));
  return n.channels_first() ? to_channels_last(b, x) : x;
}

Value restore(Builder& b, LayerCall& n, Value y) { return n.channels_first() ? to_channels_first(b, y) : y; }

const Dim& channels(Value x) { return x.dims().back(); }

Value convolution(Builder& b, LayerCall& n) {
  const Value x = image(b, n);
  n.ignore("rank");
  const Conv op{read_window(n, "kernel_size", x.rank() - 2), n.count("groups", 1)};
  const int64_t filters = n.count("filters");
  const Value kernel = convolution_kernel(b, n, op.window, floor_div(channels(x), op.groups), filters);
  return activate(b, n, restore(b, n, b.emit(op, {x, kernel, bias_or_zeros(b, n, filters)})));
}

Value depthwise(Builder& b, LayerCall& n, Value x, bool has_bias) {
  Conv op{read_window(n, "kernel_size", x.rank() - 2)};
  Dims dims;
  for (const WindowAxis& axis : op.window.axes) dims.emplace_back(axis.size);
  dims.insert(dims.end(), {channels(x), n.count("depth_multiplier", 1)});
  n.ignore("groups rank");
  Value kernel = n.weight(dims);
  op.groups = kernel.dim(op.window.rank()).value();
  kernel = unsqueeze(b, move_axis(b, merge_axes(b, kernel, op.window.rank(), x.rank()), -1, 0), {1});
  const int64_t outputs = kernel.dim(0).value();
  return b.emit(
      op, {x, kernel, has_bias ? bias_or_zeros(b, n, outputs) : filled(b, x.element(), 0, integers(b, {outputs}))});
}

Value separable(Builder& b, LayerCall& n) {
  const Value x = depthwise(b, n, image(b, n), false);
  const Window point{.axes = std::vector<WindowAxis>(x.rank() - 2)};
  const int64_t filters = n.count("filters");
  const Value kernel = convolution_kernel(b, n, point, channels(x), filters);
  return activate(b, n, restore(b, n, b.emit(Conv{point}, {x, kernel, bias_or_zeros(b, n, filters)})));
}

Value transposed(Builder& b, LayerCall& n) {
  const Value x = image(b, n);
  n.ignore("rank");
  if (n.count("groups", 1) != 1) n.refuse("groups");
  ConvTranspose op{read_window(n, "kernel_size", x.rank() - 2)};
  const bool same = std::exchange(op.window.padding, Padding::given) != Padding::given;
  const Integers extra = n.repeated("output_padding", op.window.rank(), 0);
  for (int index = 0; WindowAxis & axis : op.window.axes) {
    // How much shorter the output is than all that the kernel reaches.
    int64_t cropped = axis.extent() - axis.stride;
    if (!same) cropped = std::min<int64_t>(cropped, 0);
    if (n.has("output_padding")) cropped = (same ? axis.extent() / 2 * 2 : 0) - extra[index++];
    axis.before = std::max<int64_t>(cropped, 0) / 2;
    axis.after = cropped - axis.before;
  }
  const int64_t filters = n.count("filters");
  const Value kernel = convolution_kernel(b, n, op.window, filters, channels(x));
  return activate(b, n, restore(b, n, b.emit(op, {x, kernel, bias_or_zeros(b, n, filters)})));
}

// Each output cell has a matrix of its own, which multiplies its patch.
Value locally_connected(Builder& b, LayerCall& n) {
  Value x = image(b, n);
  const int rank = x.rank() - 2;
  const Window window = read_window(n, "kernel_size", rank);
  if (n.integer("implementation", 1) != 1) n.refuse("implementation");
  if (n.text("padding") != "valid") n.refuse("padding");
  const Shape sizes = to_integers(b.require_constant(sizes_of(b, x, 1, rank + 1), "the input's size"));
  Integers cells(rank);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const WindowAxis& along = window.axes[axis];
    cells[axis] = window.output_size(axis, sizes[axis]).value();
    const Value starts = mul(b, positions(b, integer(b, cells[axis]), 0, 2), integer(b, along.stride));
    x = gather(b, x, add(b, starts, positions(b, integer(b, along.size))), axis + 1);
  }
  if (rank == 2) x = transpose(b, x, {0, 1, 3, 2, 4, 5});
  if (n.channels_first()) x = move_axis(b, x, -1, rank + 1);
  x = move_axis(b, merge_axes(b, merge_axes(b, x, rank + 1, x.rank()), 1, rank + 1), 0, 1);

  const int64_t filters = n.count("filters");
  Value y = move_axis(b, matmul(b, x, n.weight({x.dim(0), x.dim(2), filters})), 1, 0);
  y = restore(b, n, split_axis(b, y, 1, {integers(b, cells)}));
  cells.push_back(filters);
  // With channels first, Keras reshapes the bias and does not transpose it.
  if (const Value bias = n.weight_if("use_bias", to_dims(cells)))
    y = add(b, y, reshape(b, bias, sizes_of(b, y, 1, y.rank())));
  return activate(b, n, y);
}

template <PoolKind kKind>
Value pool(Builder& b, LayerCall& n) {
  const Value x = image(b, n);
  Pool op{kKind, read_window(n, "pool_size", x.rank() - 2)};
  for (WindowAxis& axis : op.window.axes) axis.stride = n.has("strides") ? axis.stride : axis.size;
  return restore(b, n, b.emit(op, {x}));
}

template <ReduceKind kKind>
Value global_pool(Builder& b, LayerCall& n) {
  const Value x = image(b, n);
  const Integers axes = axes_from(1, x.rank() - 1);
  Value y;
  if (kKind == ReduceKind::mean && x.rank() == 3 && n.mask()) {
    const Value keep = unsqueeze(b, n.mask(), {2});
    y = div(b, reduce(b, ReduceKind::sum, select(b, keep, x, zero(b, x.element())), axes),
            reduce(b, ReduceKind::sum, cast(b, keep, x.element()), axes));
  } else {
    y = reduce(b, kKind, x, axes);
  }
  return n.flag("keepdims") ? restore(b, n, y) : squeeze(b, y, axes);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Conv1D Conv2D Conv3D", convolution, Masks::dropped, kernels_and_biases<1>},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", transposed, Masks::dropped, kernels_and_biases<1>},
    {"DepthwiseConv1D DepthwiseConv2D",
     [](Builder& b, LayerCall& n) { return activate(b, n, restore(b, n, depthwise(b, n, image(b, n), true))); },
     Masks::dropped, kernels_and_biases<1>},
    {"SeparableConv1D SeparableConv2D", separable, Masks::dropped, kernels_and_biases<2>},
    {"LocallyConnected1D LocallyConnected2D", locally_connected, Masks::dropped, kernels_and_biases<1>},
    {"AveragePooling1D AveragePooling2D AveragePooling3D", pool<PoolKind::average>},
    {"MaxPooling1D MaxPooling2D MaxPooling3D", pool<PoolKind::max>},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", global_pool<ReduceKind::mean>},
    {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", global_pool<ReduceKind::max>},
});

}  // namespace

Window read_window(LayerCall& n, Key sizes, int rank) {
  n.require(sizes);
  const Integers extents = n.repeated(sizes, rank, 1);
  const Integers strides = n.repeated("strides", rank, 1);
  const Integers dilations = n.repeated("dilation_rate", rank, 1);
  const std::string padding = n.text("padding");
  if (padding != "valid" && padding != "same" && padding != "causal") n.refuse("padding");
  Window window{.padding = padding == "same" ? Padding::same_upper : Padding::given};
  for (int axis = 0; axis < rank; ++axis) {
    WindowAxis& along = window.axes.emplace_back(WindowAxis{extents[axis], strides[axis], dilations[axis]});
    if (padding == "causal") along.before = along.extent() - 1;
  }
  return window;
}

Value convolution_kernel(Builder& b, LayerCall& n, const Window& window, const Dim& inputs, const Dim& outputs) {
  Dims dims;
  std::vector<int> order{-1, -2};
  for (const WindowAxis& axis : window.axes) {
    order.push_back(static_cast<int>(dims.size()));
    dims.emplace_back(axis.size);
  }
  dims.insert(dims.end(), {inputs, outputs});
  Value kernel = n.weight(dims);
  // Theano convolves where the other back ends correlate.
  for (int axis = 0; n.version().theano && axis < window.rank(); ++axis) kernel = reverse(b, kernel, axis);
  return transpose(b, kernel, order);
}

Value bias_or_zeros(Builder& b, LayerCall& n, int64_t size) {
  const Value bias = n.weight_if("use_bias", {size});
  return bias ? bias : filled(b, n.compute_type(), 0, integers(b, {size}));
}

Rules convolution_rules() { return kRules; }

}  // namespace inferry::keras
