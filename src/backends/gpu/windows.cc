#include <fmt/core.h>

#include <algorithm>

#include "backends/gpu/lowering.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace inferry::gpu {
namespace {

using Axes = decltype(Convolution::axes);

constexpr int kAxes = std::tuple_size_v<Axes>;
// With this and kMostElements, no position in the padding overflows an int.
constexpr int64_t kLongestWindow = int64_t{1} << 22;
constexpr int64_t kMostPatchElements = int64_t{1} << 24;

// A kernel's output is [item, cell0, cell1, cell2, channel].
constexpr const char* kWindowDefinitions = R"(
#define SPLIT_CELL(number) \
  const int cell2 = (number) % output2; \
  const int cell1 = (number) / output2 % output1; \
  const int cell0 = (number) / output2 / output1 % output0; \
  const int item = (number) / output2 / output1 / output0;
#define ORIGIN(axis) (cell##axis * stride##axis - before##axis)
#define SOURCE(axis) (ORIGIN(axis) + tap##axis * dilation##axis)
#define PIXEL(at0, at1, at2) (((item * input0 + (at0)) * input1 + (at1)) * input2 + (at2))
#define TAP ((tap0 * size1 + tap1) * size2 + tap2)

FUNCTION int taps_within(int room, int size, int dilation) {
  return room <= 0 ? 0 : min(size, dilation == 1 ? room : (room - 1) / dilation + 1);
}
// How many of the cell's taps come before this input cell.
#define TAPS_BEFORE(axis, limit) taps_within((limit) - ORIGIN(axis), size##axis, dilation##axis)
#define EACH_TAP_OF(axis) \
  for (int tap##axis = TAPS_BEFORE(axis, 0), end##axis = TAPS_BEFORE(axis, input##axis); tap##axis < end##axis; ++tap##axis)
#define EACH_TAP EACH_TAP_OF(0) EACH_TAP_OF(1) EACH_TAP_OF(2)
)";

constexpr const char* kPool = R"(
  SPLIT_CELL(i / channels)
  f32 total = is_max ? -F32_INFINITY : 0.0f;
  f32 lost = 0;
  int count = 0;
  EACH_TAP {
    const f32 value = x(PIXEL(SOURCE(0), SOURCE(1), SOURCE(2)) * channels + i % channels);
    if (is_max) {
      total = LARGER(total, value);
    } else {
      ACCUMULATE(total, lost, value)
    }
    ++count;
  }
  const f32 padded = (f32)TAPS_BEFORE(0, input0 + after0) * (f32)TAPS_BEFORE(1, input1 + after1) *
                     (f32)TAPS_BEFORE(2, input2 + after2);
  const f32 divisor = is_max ? 1.0f : counts_padding ? padded : (f32)count;
  set_y(i, count > 0 ? total / divisor : is_max ? F32_LOWEST : 0.0f);
)";

// The weights are [tap, channel].
constexpr const char* kDepthwise = R"(
  SPLIT_CELL(i / channels)
  const int channel = i % channels;
  const int source = channel / (channels / groups);
  f32 sum = bias(channel);
  EACH_TAP {
    sum = fma(x(PIXEL(SOURCE(0), SOURCE(1), SOURCE(2)) * groups + source), weights(TAP * channels + channel), sum);
  }
  set_y(i, sum);
)";

// What each of some rows reads, as [row, group, tap, channel].
constexpr const char* kPatches = R"(
  const int tap = i / channels % (size0 * size1 * size2);
  const int line = i / channels / (size0 * size1 * size2);
  const int tap0 = tap / size2 / size1, tap1 = tap / size2 % size1, tap2 = tap % size2;
  SPLIT_CELL(first_row + line / groups)
  const bool is_inside = (u32)SOURCE(0) < (u32)input0 && (u32)SOURCE(1) < (u32)input1 && (u32)SOURCE(2) < (u32)input2;
  set_y(i, is_inside ? x((PIXEL(SOURCE(0), SOURCE(1), SOURCE(2)) * groups + line % groups) * channels + i % channels)
                     : 0.0f);
)";

// Adds up what the input's pixels give to one cell of a transposed convolution. x is [group, pixel, tap, channel].
constexpr const char* kOverlap = R"(
#define REACH(axis) (cell##axis + before##axis - tap##axis * dilation##axis)
#define EACH_SOURCE_OF(axis) \
  for (int tap##axis = 0; tap##axis < size##axis; ++tap##axis) \
    if (REACH(axis) >= 0 && REACH(axis) % stride##axis == 0 && REACH(axis) / stride##axis < input##axis)
  SPLIT_CELL(i / channels)
  const int width = channels / groups;
  f32 sum = bias(i % channels);
  EACH_SOURCE_OF(0) EACH_SOURCE_OF(1) EACH_SOURCE_OF(2) {
    const int pixel = i % channels / width * pixels + PIXEL(REACH(0) / stride0, REACH(1) / stride1, REACH(2) / stride2);
    sum += x((pixel * size0 * size1 * size2 + TAP) * width + i % width);
  }
  set_y(i, sum);
)";

template <class T>
bool accepts_window(const Node& node) {
  const Window& window = node.op.as<T>()->window;
  return is_float32(node) && window.rank() <= kAxes && std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
           return std::max({axis.extent(), axis.stride, std::abs(axis.before), std::abs(axis.after)}) <= kLongestWindow;
         });
}

Axes place(const Window& window, const Shape& input, const Shape& output) {
  Axes axes;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const WindowAxis along = window.resolve(axis, input[axis + 1]);
    axes[kAxes - window.rank() + axis] = {input[axis + 1], output[axis + 1], along.size, along.stride,
                                          along.dilation,  along.before,     along.after};
  }
  return axes;
}

// Launches one thread for each element of a new array.
Array launch(ScriptWriter& writer, Kernel kernel, const Axes& axes, ElementType type, const Shape& shape) {
  Array y = writer.allocate(type, shape);
  kernel.definitions = kWindowDefinitions;
  kernel.buffers.insert(kernel.buffers.begin(), {"y", y});
  kernel.words.emplace_back("channels", shape.back());
  for (int number = 0; const Convolution::Axis& axis : axes) {
    for (const auto& [name, value] : {std::pair("input", axis.input),
                                      {"output", axis.output},
                                      {"size", axis.size},
                                      {"stride", axis.stride},
                                      {"dilation", axis.dilation},
                                      {"before", axis.before},
                                      {"after", axis.after}}) {
      kernel.words.emplace_back(fmt::format("{}{}", name, number), value);
    }
    ++number;
  }
  writer.launch_each(std::move(kernel), shape.count());
  return y;
}

Operands lower_pool(const Lowering& in) {
  const auto& op = in.op<Pool>();
  const Array x = in.input(0).dense(in.writer);
  Kernel kernel{
      .name = "Pool",
      .body = kPool,
      .buffers = {{"x", x}},
      .words = {{"is_max", op.kind == PoolKind::max}, {"counts_padding", op.kind == PoolKind::average_padded}}};
  return {launch(in.writer, std::move(kernel), place(op.window, x.shape, in.outputs[0]), x.type, in.outputs[0])};
}

// The order that makes weights [first, second, window...] into [first, window..., second].
std::vector<int> second_axis_last(int rank) {
  std::vector<int> order{0};
  for (int axis = 2; axis < rank; ++axis) order.push_back(axis);
  order.push_back(1);
  return order;
}

// The same for [window..., second, first].
std::vector<int> first_axis_last(int rank) {
  std::vector<int> order = second_axis_last(rank);
  std::ranges::rotate(order, order.begin() + 1);
  return order;
}

// What a convolution's weights say of how it is computed.
struct Method {
  Method(const Node& node, const Shape& weights, bool allows_half) {
    const auto* conv = node.op.as<Conv>();
    const int64_t groups = conv != nullptr ? conv->groups : node.op.as<ConvTranspose>()->groups;
    const int64_t first = weights[0] / groups;
    const int64_t rest = weights.count(1, weights.rank());
    is_depthwise = conv != nullptr && groups > 1 && weights[1] == 1;
    is_half = allows_half && !is_depthwise && is_worth_halving(first, rest);
    order = is_depthwise ? first_axis_last(weights.rank()) : second_axis_last(weights.rank());
  }

  bool is_depthwise;
  bool is_half;
  std::vector<int> order;
};

Layout conv_layout(const Node& node, int input, bool allows_half) {
  const std::optional<Shape> weights = fixed_shape(node.inputs[1].dims());
  if (!weights || input == 0) return {};
  const Method method(node, *weights, allows_half);
  return {input == 1 ? method.order : std::vector<int>(), method.is_half};
}

bool is_pointwise(const Convolution& conv) {
  return std::ranges::all_of(conv.axes, [](const Convolution::Axis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  });
}

// A convolution as products of patches by weights, some rows at a time.
Formula convolve_by_products(ScriptWriter& writer, const Convolution& conv, const Array& x, const Array& weights,
                             const Shape& shape) {
  const int64_t rows = shape.count() / conv.outputs;
  const int64_t depth = weights.shape.count() / conv.outputs;
  const int64_t width = conv.outputs / conv.groups;
  const Array right = weights.reshape({conv.groups, width, depth}).permute(std::array{0, 2, 1});
  const Array out = writer.allocate(x.type, {rows, conv.groups, width});
  const int64_t most_rows =
      is_pointwise(conv) ? rows : std::max<int64_t>(kMostPatchElements / (depth * conv.groups), 1);
  for (int64_t first = 0; first < rows; first += most_rows) {
    const int64_t count = std::min(most_rows, rows - first);
    const Kernel kernel{.name = "Patches",
                        .body = kPatches,
                        .buffers = {{"x", x}},
                        .words = {{"first_row", first}, {"groups", conv.groups}}};
    const int64_t channels = weights.shape.back();
    const Array patches = is_pointwise(conv) ? x
                                             : launch(writer, kernel, conv.axes, x.type,
                                                      {count, conv.groups, depth / channels, channels});
    const auto by_group = [](const Array& array) { return array.permute(std::array{1, 0, 2}); };
    Sums sums =
        multiply(writer, by_group(patches.reshape({count, conv.groups, depth})), right, x.type == ElementType::f16);
    sums.name = "Conv as MatMul";
    const Array target = by_group(out.narrow(0, first, count));
    target.is_dense() ? sums.store(writer, target) : sums.compute(writer).store(writer, target);
  }
  return out.reshape(shape);
}

Operands lower_conv(const Lowering& in) {
  const auto& op = in.op<Conv>();
  const Shape& shape = in.outputs[0];
  if (in.shape(0).count() == 0) return {in.inputs[2].settled(in.writer).formula(in.writer).broadcast_to(shape)};
  const Method method(in.node, in.shape(1), in.allows_half);
  const Convolution conv{shape[0], in.shape(0).back(), shape.back(), op.groups, place(op.window, in.shape(0), shape)};
  const Formula weights = in.input(1).permute(method.order);
  if (method.is_depthwise) {
    const Array x = in.input(0).dense(in.writer);
    Kernel kernel{.name = "Conv depthwise " + to_string(op.window),
                  .body = kDepthwise,
                  .buffers = {{"x", x}, {"weights", weights.dense(in.writer)}, {"bias", in.input(2).dense(in.writer)}},
                  .words = {{"groups", op.groups}}};
    return {launch(in.writer, std::move(kernel), conv.axes, x.type, shape)};
  }

  Sums sums{.task = {conv, {.is_half = method.is_half}},
            .left = in.input(0).dense_as(in.writer, float_type(method.is_half)),
            .right = weights.dense_as(in.writer, float_type(method.is_half)),
            .shape = shape,
            .name = "Conv " + to_string(op.window),
            .node = &in.node,
            .bias = in.input(2)};
  sums.otherwise = [conv, x = sums.left, right = sums.right, shape](ScriptWriter& writer) {
    return convolve_by_products(writer, conv, x, right, shape);
  };
  return {std::move(sums)};
}

Operands lower_conv_transpose(const Lowering& in) {
  const auto& op = in.op<ConvTranspose>();
  const Shape& shape = in.outputs[0];
  if (in.shape(0).count() == 0) return {in.inputs[2].settled(in.writer).formula(in.writer).broadcast_to(shape)};
  const Method method(in.node, in.shape(1), in.allows_half);
  const int64_t pixels = in.shape(0).count() / in.shape(0).back();
  const int64_t depth = in.shape(0).back() / op.groups;
  const Formula left = in.input(0).reshape(in.writer, {pixels, op.groups, depth}).permute(std::array{1, 0, 2});
  const Formula right =
      in.input(1).permute(method.order).reshape(in.writer, {op.groups, depth, in.shape(1).count(1, shape.rank())});
  Kernel kernel{.name = "ConvTranspose " + to_string(op.window),
                .body = kOverlap,
                .buffers = {{"x", multiply(in.writer, left, right, method.is_half).compute(in.writer).dense(in.writer)},
                            {"bias", in.input(2).dense(in.writer)}},
                .words = {{"groups", op.groups}, {"pixels", pixels}}};
  return {launch(in.writer, std::move(kernel), place(op.window, in.shape(0), shape), ElementType::f32, shape)};
}

}  // namespace

std::vector<DeviceRule> window_rules() {
  return {{Pool::name, lower_pool, accepts_window<Pool>},
          {Conv::name, lower_conv, accepts_window<Conv>, {}, true, conv_layout},
          {ConvTranspose::name, lower_conv_transpose, accepts_window<ConvTranspose>, {}, true, conv_layout}};
}

}  // namespace inferry::gpu
