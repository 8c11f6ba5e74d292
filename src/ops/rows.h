#pragma once

#include <array>
#include <initializer_list>

#include "base/function_ref.h"
#include "inferry/shape.h"

namespace inferry {

// A run of positions in a tensor, and where they fall in each of the operands that are broadcast to it.
struct Row {
  static constexpr int kMaxOperands = 3;

  int64_t first = 0;
  int64_t count = 0;
  std::array<int64_t, kMaxOperands> offsets{};
  std::array<int64_t, kMaxOperands> steps{};

  // The element of `operand` that belongs to position first + i.
  int64_t at(int operand, int64_t i) const { return offsets[operand] + i * steps[operand]; }
};

// Covers `shape` in row-major order, with rows as long as the dense operands allow.
void for_each_row(const Shape& shape, std::initializer_list<Shape> operands, FunctionRef<void(Row)> visit);

// The strides at which a dense `operand` is read when it is broadcast to `rank` axes.
Shape broadcast_strides(const Shape& operand, int rank);

}  // namespace inferry
