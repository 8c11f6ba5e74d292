#include "ops/rows.h"

#include "base/view.h"

namespace inferry {

Shape broadcast_strides(const Shape& operand, int rank) {
  const Shape dense = dense_strides(operand);
  Shape strides = Shape::filled(rank - operand.rank(), 0);
  for (int axis = 0; axis < operand.rank(); ++axis) strides.push_back(operand[axis] == 1 ? 0 : dense[axis]);
  return strides;
}

void for_each_row(const Shape& shape, std::initializer_list<Shape> operands, FunctionRef<void(Row)> visit) {
  if (shape.count() == 0) return;
  std::array<Shape, Row::kMaxOperands> strides;
  size_t count = 0;
  for (const Shape& operand : operands) strides[count++] = broadcast_strides(operand, shape.rank());
  Shape sizes = shape;
  collapse_axes(sizes, std::span(strides).first(count));

  Row row{.count = sizes.back()};
  for (size_t i = 0; i < count; ++i) row.steps[i] = strides[i].back();
  Shape index = Shape::filled(sizes.rank() - 1, 0);
  do {
    for (size_t i = 0; i < count; ++i) row.offsets[i] = offset_of(index, strides[i]);
    visit(row);
    row.first += row.count;
  } while (next_index(index, sizes));
}

}  // namespace inferry
