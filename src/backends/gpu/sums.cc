#include "backends/gpu/sums.h"

#include <algorithm>
#include <utility>

#include "backends/gpu/elementwise.h"
#include "base/errors.h"

namespace inferry::gpu {
namespace {

std::optional<Matrices> as_matrices(const Array& array) {
  const auto along = [&](int line, int within) -> std::optional<Matrices> {
    const int64_t length = array.shape[within];
    const int64_t leading = array.shape[line] == 1 ? length : array.strides[line];
    const int64_t batch_stride = array.shape[0] == 1 ? 0 : array.strides[0];
    if ((length > 1 && array.strides[within] != 1) || leading < length || batch_stride < 0) return std::nullopt;
    return Matrices{batch_stride, static_cast<int32_t>(leading), line == 2 ? 1 : 0};
  };
  const std::optional<Matrices> by_rows = along(1, 2);
  return by_rows ? by_rows : along(2, 1);
}

Array readable(ScriptWriter& writer, const Formula& operand, ElementType type) {
  const Array* array = operand.array();
  return array != nullptr && array->type == type && as_matrices(*array) ? *array : operand.copied_as(writer, type);
}

Array aligned(ScriptWriter& writer, const Formula& term, ElementType type, int alignment) {
  const Array array = term.dense_as(writer, type);
  return array.alignment() >= alignment ? array : term.copied_as(writer, type);
}

// Writes the task with these terms, if the libraries can do that.
std::optional<Array> try_call(ScriptWriter& writer, const Sums& sums, Task::Terms terms, std::optional<Array> out) {
  terms.alignment = std::min({sums.left.alignment(), sums.right.alignment(), out ? out->alignment() : INT32_MAX});
  const ElementType type = float_type(terms.is_half);
  // Before the libraries see the sizes.
  Array::dense(nullptr, type, sums.shape);
  std::shared_ptr<const Routine> routine = writer.find_routine({sums.task.work, terms});
  if (!routine) return std::nullopt;

  std::vector<std::optional<Array>> buffers(Task::kWorkspace);
  buffers[Task::kLeft] = sums.left;
  buffers[Task::kRight] = sums.right;
  if (terms.has_bias) buffers[Task::kBias] = aligned(writer, *sums.bias, type, terms.alignment);
  if (terms.has_residual) buffers[Task::kResidual] = aligned(writer, *sums.residual, type, terms.alignment);
  if (!out) out = writer.allocate(type, sums.shape);
  buffers[Task::kOutput] = out;
  writer.call(std::move(routine), std::move(buffers),
              fmt::format("{}{}{}{}{}", sums.name, terms.is_half ? " float16" : "", terms.has_bias ? " + bias" : "",
                          terms.has_residual ? " + residual" : "", terms.has_relu ? " + relu" : ""));
  return out;
}

Error no_algorithm(const Sums& sums) {
  return unsupported("the GPU's libraries have no algorithm for this product of {} by {}", to_string(sums.left.shape),
                     to_string(sums.right.shape));
}

}  // namespace

bool Sums::takes_bias(const Shape& addend) const {
  return !has_relu && !bias && addend.rank() > 0 && addend.back() == shape.back() && addend.count() == shape.back();
}

Formula Sums::compute(ScriptWriter& writer) const {
  const Node* const reader = writer.node();
  writer.set_node(node);
  // All of the terms, then those but the relu, then none.
  Task::Terms fused{bias.has_value(), residual.has_value(), has_relu, task.terms.is_half};
  std::optional<Array> sums = try_call(writer, *this, fused, {});
  if (!sums && std::exchange(fused.has_relu, false)) sums = try_call(writer, *this, fused, {});
  if (!sums && (fused.has_bias || fused.has_residual)) sums = try_call(writer, *this, fused = task.terms, {});
  if (!sums && !otherwise) throw no_algorithm(*this);
  Formula result = sums ? *sums : otherwise(writer);
  writer.set_node(reader);

  if (bias && !fused.has_bias) result = apply(writer, Binary{BinaryKind::add}, shape, result, *bias);
  if (residual && !fused.has_residual) result = apply(writer, Binary{BinaryKind::add}, shape, result, *residual);
  return has_relu && !fused.has_relu ? apply(writer, Unary{UnaryKind::relu}, result) : result;
}

void Sums::store(ScriptWriter& writer, const Array& target) const {
  if (!try_call(writer, *this, task.terms, target)) throw no_algorithm(*this);
}

Sums multiply(ScriptWriter& writer, const Formula& left, const Formula& right, bool is_half) {
  Sums sums{.left = readable(writer, left, float_type(is_half)),
            .right = readable(writer, right, float_type(is_half)),
            .shape = {left.shape()[0], left.shape()[1], right.shape()[2]},
            .name = "MatMul",
            .node = writer.node()};
  sums.task = {Product{sums.shape[0], sums.shape[1], sums.shape[2], left.shape()[2], *as_matrices(sums.left),
                       *as_matrices(sums.right)},
               {.is_half = is_half}};
  return sums;
}

}  // namespace inferry::gpu
