#include "ops/movement.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/gpu/indexing.h"
#include "backends/gpu/lowering.h"
#include "ops/resize.h"
#include "ops/rules.h"
#include "ops/shape.h"

namespace inferry::gpu {
namespace {

Operands lower_reshape(const Lowering& in) { return {in.input(0).reshape(in.writer, in.outputs[0])}; }

Operands lower_transpose(const Lowering& in) { return {in.input(0).permute(in.op<Transpose>().order)}; }

Operands lower_expand(const Lowering& in) {
  const bool repeats = in.shape(0).count() < in.outputs[0].count();
  return {(repeats ? in.inputs[0].settled(in.writer) : in.inputs[0]).formula(in.writer).broadcast_to(in.outputs[0])};
}

Operands lower_slice(const Lowering& in) {
  const auto& op = in.op<Slice>();
  return {in.input(0).viewed(in.outputs[0], [&](Array array) {
    for (int i = 0; i < std::ssize(op.axes); ++i) {
      const int axis = op.axes[i];
      const int64_t size = array.shape[axis];
      const int64_t start = index_value(in.known(1), i);
      const int64_t first = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1);
      array = array.narrow(axis, first, in.outputs[0][axis], op.steps[i]);
    }
    return array;
  })};
}

Operands lower_concat(const Lowering& in) {
  const int axis = in.op<Concat>().axis;
  const Array out = in.writer.allocate(in.inputs[0].element(), in.outputs[0]);
  for (int64_t at = 0; const Operand& part : in.inputs) {
    part.formula(in.writer).store(in.writer, out.narrow(axis, at, part.shape()[axis]));
    at += part.shape()[axis];
  }
  return {out};
}

Operands pad_with_constant(const Lowering& in) {
  const Array out = in.writer.allocate(in.inputs[0].element(), in.outputs[0]);
  in.input(3).reshape(in.writer, {}).store(in.writer, out);
  Formula kept = in.input(0);
  Array inside = out;
  for (int i = 0; const int axis : in.op<Pad>().axes) {
    const int64_t before = index_value(in.known(1), i);
    const int64_t after = index_value(in.known(2), i++);
    Shape shape = kept.shape();
    shape[axis] += std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
    if (shape[axis] <= 0) return {out};
    kept = kept.viewed(
        shape, [&](const Array& array) { return array.narrow(axis, std::max<int64_t>(-before, 0), shape[axis]); });
    inside = inside.narrow(axis, std::max<int64_t>(before, 0), shape[axis]);
  }
  kept.store(in.writer, inside);
  return {out};
}

// Padding the numbers of an axis's cells says which of them each cell of the output repeats.
Operands lower_pad(const Lowering& in) {
  const auto& op = in.op<Pad>();
  if (op.mode == PadMode::constant) return pad_with_constant(in);
  Formula x = in.input(0);
  for (int i = 0; const int axis : op.axes) {
    Tensor cells(ElementType::i32, {x.shape()[axis]});
    std::iota(cells.values<int32_t>().begin(), cells.values<int32_t>().end(), 0);
    const auto amount = [&](int input) { return Tensor::vector<int64_t>({index_value(in.known(input), i)}); };
    const Tensor sources = evaluate(Pad{{0}, op.mode}, {cells, amount(1), amount(2)}).front();
    Shape shape = x.shape();
    shape[axis] = sources.size();
    x = gather(in.writer, x, in.writer.constant(sources), {.axis = axis}, shape);
    ++i;
  }
  return {x};
}

constexpr const char* kResize = R"(
  const int cell = i / width % cells;
  const int first = i / width / cells * inputs * width + i % width;
  f32 sum = starts(cell) == starts(cell + 1) ? as_float(outside) : 0.0f;
  for (int tap = starts(cell); tap < starts(cell + 1); ++tap) {
    const f32 value = x(first + sources(tap) * width);
    sum = tap == starts(cell) ? weights(tap) * value : fma(weights(tap), value, sum);
  }
  set_y(i, sum);
)";

Array resize_axis(ScriptWriter& writer, const Resize& op, const Resize::Axis& axis, const Array& x) {
  const int along = op.axes[axis.position];
  Shape shape = x.shape;
  shape[along] = axis.output;
  const Array y = writer.allocate(x.type, shape);

  std::vector<int32_t> starts{0};
  std::vector<int32_t> sources;
  std::vector<float> weights;
  std::vector<ResizeTap> taps(op.max_taps(axis));
  for (int64_t cell = 0; cell < axis.output; ++cell) {
    for (const ResizeTap& tap : std::span(taps).first(op.taps(axis, cell, taps.data()))) {
      sources.push_back(static_cast<int32_t>(tap.index));
      weights.push_back(tap.weight);
    }
    starts.push_back(static_cast<int32_t>(sources.size()));
  }
  writer.launch_each({.name = "Resize",
                      .body = kResize,
                      .buffers = {{"y", y},
                                  {"x", x},
                                  {"starts", writer.constant(Tensor::vector(starts))},
                                  {"sources", writer.constant(Tensor::vector(sources))},
                                  {"weights", writer.constant(Tensor::vector(weights))}},
                      .words = {{"inputs", axis.input},
                                {"cells", axis.output},
                                {"width", shape.count(along + 1, shape.rank())},
                                {"outside", std::bit_cast<int32_t>(op.outside)}}},
                     shape.count());
  return y;
}

Operands lower_resize(const Lowering& in) {
  const auto& op = in.op<Resize>();
  Formula x = in.input(0);
  for (int position = 0; position < std::ssize(op.axes); ++position) {
    const Resize::Axis axis = op.axis_at(position, in.shape(0), in.outputs[0], in.known(1));
    if (!op.leaves_alone(axis)) x = resize_axis(in.writer, op, axis, x.dense(in.writer));
  }
  return {x};
}

}  // namespace

std::vector<DeviceRule> movement_rules() {
  return {{.op = Reshape::name, .lower = lower_reshape, .deciding = {1, 2}},
          {Squeeze::name, lower_reshape},
          {Unsqueeze::name, lower_reshape},
          {Transpose::name, lower_transpose},
          {.op = Expand::name, .lower = lower_expand, .deciding = {1, 2}},
          {.op = Slice::name, .lower = lower_slice, .deciding = {1, 3}},
          {Concat::name, lower_concat},
          {.op = Pad::name, .lower = lower_pad, .deciding = {1, 3}},
          {Resize::name, lower_resize, is_float32, {1, 2}}};
}

}  // namespace inferry::gpu
