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

}  // namespace

void Pack::infer(Infer& in) const { in.output(ElementType::f32, {packed_count(*this, output_shape(in.input(0)))}); }

void Pack::evaluate(Eval& io) const { pack_groups(*this, io.input(0), io.output()); }

Tensor packed(WeightStore& store, const Pack& op, const Tensor& weights) {
  const MatrixSource matrix = first_matrix(op, weights.shape(), nullptr);
  const int64_t depth = matrix.segments * matrix.length;
  const bool narrows = op.may_narrow && store.precision() == Precision::fast && narrowing_pays(depth, matrix.columns);
  return store.get_tensor(weights, fmt::format("packed {} {} {}", op.columns_first, op.groups, narrows), [&] {
    Tensor wide = in_pages(ElementType::f32, packed_count(op, weights.shape()));
    pack_groups(op, weights, wide);
    if (!narrows) return wide;
    const int64_t size = packed_size(narrow_depth(depth), matrix.columns);
    Tensor narrow = in_pages(ElementType::i32, op.groups * size);
    for (int64_t group = 0; group < op.groups; ++group) {
      narrow_matrix(Packed(wide).after(depth, matrix.columns, group).data, depth, matrix.columns,
                    static_cast<float*>(narrow.raw()) + group * size);
    }
    return narrow;
  });
}

Value packed(Builder& builder, WeightStore& store, const Pack& op, Value weights) {
  const Tensor* constant = weights.constant();
  return constant != nullptr ? builder.constant(packed(store, op, *constant)) : builder.emit(op, {weights});
}

}  // namespace inferry::cpu
