#include "backends/gpu/indexing.h"

#include "backends/gpu/lowering.h"
#include "ops/check.h"
#include "ops/indexing.h"
#include "ops/rules.h"

namespace inferry::gpu {
namespace {

// Of the threads that meet a bad index, only one with no other before it reports.
constexpr const char* kGather = R"(
  const int column = i % width;
  const int block = i / width / count;
  const int position = block * block_stride + i / width % count * place_stride + column * column_stride;
  const i64 index = indices(position);
  if (index >= lowest && index < rows) {
    set_y(i, x((block * rows + (int)(index < 0 ? index + rows : index)) * width + column));
    return;
  }
  set_y(i, 0);
  if ((block > 0 && block_stride == 0) || (column > 0 && column_stride == 0)) return;
  for (int earlier = position - 1; earlier >= 0; --earlier) {
    if (indices(earlier) < lowest || indices(earlier) >= rows) return;
  }
  if (fault(0) != 0) return;
  set_fault(0, complaint);
  set_fault(1, position);
  set_fault(2, index);
)";

// Whether the indices differ from block to block, and from column to column.
enum class IndexedBy : uint8_t { place, block_and_place, element };

// y[block, place, column] = x[block, index, column], where the blocks are the axes before `op.axis`.
Array gather_rows(ScriptWriter& writer, const Formula& data, const Formula& indices, const Gather& op, IndexedBy by,
                  const Shape& shape) {
  const Array x = data.dense(writer);
  const Array places = indices.dense(writer);
  const Array y = writer.allocate(x.type, shape);
  const int64_t rows = x.shape[op.axis];
  const int64_t width = x.shape.count(op.axis + 1, x.shape.rank());
  const int64_t count = shape.count() / x.shape.count(0, op.axis) / width;
  const int64_t place_stride = by == IndexedBy::element ? width : 1;
  Kernel kernel{.name = "Gather",
                .body = kGather,
                .buffers = {{"y", y}, {"x", x}, {"indices", places}},
                .words = {{"rows", rows},
                          {"lowest", op.negative_from_end ? -rows : 0},
                          {"count", count},
                          {"width", width},
                          {"block_stride", by == IndexedBy::place ? 0 : count * place_stride},
                          {"place_stride", place_stride},
                          {"column_stride", by == IndexedBy::element ? 1 : 0}}};
  writer.allow_fault(kernel, [op, rows](int64_t position, int64_t index) { op.checked_row(index, position, rows); });
  writer.launch_each(std::move(kernel), shape.count());
  return y;
}

Operands lower_gather(const Lowering& in) {
  const auto& op = in.op<Gather>();
  const Formula data = in.input(0);
  const Tensor* index = in.inputs[1].known();
  if (index == nullptr || index->size() != 1) return {gather(in.writer, data, in.input(1), op, in.outputs[0])};
  const int64_t row = op.checked_row(index_value(*index), 0, in.shape(0)[op.axis]);
  return {
      data.viewed(in.outputs[0], [&](const Array& array) { return array.at(op.axis, row).reshape(in.outputs[0]); })};
}

Operands lower_gather_elements(const Lowering& in) {
  const int axis = in.op<GatherElements>().axis;
  Shape reached = in.outputs[0];
  reached[axis] = in.shape(0)[axis];
  const Formula data = in.input(0).viewed(reached, [&](Array array) {
    array.shape = reached;
    return array;
  });
  return {gather_rows(in.writer, data, in.input(1), {axis}, IndexedBy::element, in.outputs[0])};
}

bool indexes_one_axis(const Node& node) { return node.inputs[1].dims().back() == 1; }

Operands lower_gather_nd(const Lowering& in) {
  const Formula data = in.input(0);
  const Gather along{in.op<GatherND>().batch_axes};
  return {gather_rows(in.writer, data, in.input(1), along, IndexedBy::block_and_place, in.outputs[0])};
}

Operands lower_check(const Lowering& in) {
  const auto fail_if_any = [op = in.node.op](const Tensor& faults) { evaluate(op, {Tensor::scalar(0.0F), faults}); };
  if (const Tensor* faults = in.inputs[1].known()) {
    fail_if_any(*faults);
  } else {
    Kernel kernel{.name = "Check",
                  .body = "\n  if (faults(i) && fault(0) == 0) set_fault(0, complaint);\n",
                  .buffers = {{"faults", in.input(1).dense(in.writer)}}};
    in.writer.allow_fault(kernel, [=](int64_t /*position*/, int64_t /*value*/) { fail_if_any(Tensor::scalar(true)); });
    in.writer.launch_each(std::move(kernel), in.shape(1).count());
  }
  return {in.inputs[0]};
}

}  // namespace

Array gather(ScriptWriter& writer, const Formula& data, const Formula& indices, const Gather& op, const Shape& shape) {
  return gather_rows(writer, data, indices, op, IndexedBy::place, shape);
}

std::vector<DeviceRule> indexing_rules() {
  return {{Gather::name, lower_gather},
          {GatherElements::name, lower_gather_elements},
          {GatherND::name, lower_gather_nd, indexes_one_axis},
          {Check::name, lower_check}};
}

}  // namespace inferry::gpu
