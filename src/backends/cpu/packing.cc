#include "backends/cpu/packing.h"

#include <fmt/core.h>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/narrow.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

// The first group's matrix.
MatrixSource first_matrix(const Pack& op, const Shape& shape, const float* weights) {
  const int64_t lead = shape[0] / op.groups;
  const int64_t rest = shape.count(1, shape.rank());
  if (!op.columns_first) return {weights, rest, 1, lead, rest};
  const int64_t taps = shape.count(2, shape.rank());
  return {weights, lead, rest, shape[1], taps, taps, 1};
}

int64_t packed_count(const Pack& op, const Shape& shape) {
  const MatrixSource matrix = first_matrix(op, shape, nullptr);
  return op.groups * packed_size(matrix.segments * matrix.length, matrix.columns);
}

void pack_groups(const Pack& op, const Tensor& weights, Tensor& out) {
  for (int64_t group = 0; group < op.groups; ++group) {
    pack(first_matrix(op, weights.shape(), weights.data<float>() + weights.size() / op.groups * group),
         out.data<float>() + out.size() / op.groups * group);
  }
}

Tensor in_pages(ElementType type, int64_t count) {
  const std::shared_ptr<void> memory = allocate_pages(checked_bytes(count, size_of(type)));
  return Tensor::borrow(type, {count}, memory.get(), memory);
}

Tensor wide(const Pack& op, const Tensor& weights) {
  Tensor result = in_pages(ElementType::f32, packed_count(op, weights.shape()));
  pack_groups(op, weights, result);
  return result;
}

// Empty if the weights were to be whole, and are not.
Tensor narrowed(const Pack& op, const Tensor& weights, bool whole) {
  const MatrixSource matrix = first_matrix(op, weights.shape(), nullptr);
  const int64_t depth = matrix.segments * matrix.length;
  const int64_t size = packed_size(narrow_depth(depth), matrix.columns);
  const Tensor floats = wide(op, weights);
  Tensor result = in_pages(ElementType::i32, op.groups * size);
  for (int64_t group = 0; group < op.groups; ++group) {
    const float* const from = Packed(floats).after(depth, matrix.columns, group).data;
    float* const to = static_cast<float*>(result.raw()) + group * size;
    if (!whole) narrow_matrix(from, depth, matrix.columns, to);
    if (whole && !whole_matrix(from, depth, matrix.columns, to)) return {ElementType::i32, Shape{0}};
  }
  return result;
}

}  // namespace

void Pack::infer(Infer& in) const { in.output(ElementType::f32, {packed_count(*this, output_shape(in.input(0)))}); }

void Pack::evaluate(Eval& io) const { pack_groups(*this, io.input(0), io.output()); }

Tensor packed(WeightStore& store, const Pack& op, const Tensor& weights) {
  const MatrixSource matrix = first_matrix(op, weights.shape(), nullptr);
  const bool narrows = op.may_narrow && store.precision() == Precision::fast &&
                       narrowing_pays(matrix.segments * matrix.length, matrix.columns);
  return store.get_tensor(weights, fmt::format("packed {} {} {}", op.columns_first, op.groups, narrows),
                          [&] { return narrows ? narrowed(op, weights, false) : wide(op, weights); });
}

Value packed_whole(Builder& builder, WeightStore& store, const Pack& op, Value weights, double largest_input) {
  const Tensor* constant = weights.constant();
  if (constant == nullptr) return {};
  const MatrixSource matrix = first_matrix(op, constant->shape(), nullptr);
  const int64_t depth = matrix.segments * matrix.length;
  const bool fits =
      largest_input <= 1024 && largest_input * kLargestWholeWeight * static_cast<double>(depth) <= INT32_MAX;
  if (!fits || !narrowing_pays(depth, matrix.columns)) return {};
  const Tensor whole = store.get_tensor(*constant, fmt::format("whole {} {}", op.columns_first, op.groups),
                                        [&] { return narrowed(op, *constant, true); });
  return whole.size() > 0 ? builder.constant(whole) : Value();
}

Value packed(Builder& builder, WeightStore& store, const Pack& op, Value weights) {
  const Tensor* constant = weights.constant();
  return constant != nullptr ? builder.constant(packed(store, op, *constant)) : builder.emit(op, {weights});
}

}  // namespace inferry::cpu
