#include "backends/cpu/packing.h"

#include <fmt/core.h>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/pairing.h"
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

Tensor none() { return {ElementType::f32, Shape{0}}; }

Tensor wide(const Pack& op, const Tensor& weights) {
  Tensor result = in_pages(ElementType::f32, packed_count(op, weights.shape()));
  pack_groups(op, weights, result);
  return result;
}

// Empty if the weights were to be whole, and are not.
Tensor narrowed(const Pack& op, const Tensor& weights, bool whole) {
  const MatrixSource matrix = first_matrix(op, weights.shape(), nullptr);
  const int64_t depth = matrix.segments * matrix.length;
  const int64_t size = packed_size(stored_depth(Form::narrow, depth), matrix.columns);
  const Tensor floats = wide(op, weights);
  Tensor result = in_pages(type_for(Form::narrow), op.groups * size);
  for (int64_t group = 0; group < op.groups; ++group) {
    const float* const from = Packed(floats).after(depth, matrix.columns, group).data;
    float* const to = static_cast<float*>(result.raw()) + group * size;
    if (!whole) narrow_matrix(from, depth, matrix.columns, to);
    if (whole && !whole_matrix(from, depth, matrix.columns, to)) return none();
  }
  return result;
}

// Empty if too few of the products would be paired to make up for scaling the rows.
Tensor balanced(const Pack& op, const Tensor& weights) {
  MatrixSource matrix = first_matrix(op, weights.shape(), weights.data<float>());
  const int64_t depth = matrix.segments * matrix.length;
  const int64_t size = packed_size(stored_depth(Form::balanced, depth), matrix.columns);
  Tensor result = in_pages(type_for(Form::balanced), op.groups * (size + depth));
  auto* const words = static_cast<float*>(result.raw());
  int64_t paired = 0;
  for (int64_t group = 0; group < op.groups; ++group, matrix.data += weights.size() / op.groups) {
    float* const panels = words + group * size;
    const std::span balance(words + result.size() - (group + 1) * depth, depth);
    pack(matrix, panels, kTrailerWords);
    if (!measure_rows(panels, depth, matrix.columns, balance.data())) return none();
    make_balance(balance);
    paired += balance_matrix(panels, depth, matrix.columns, balance.data());
  }
  return 2 * paired >= op.groups * matrix.columns ? result : none();
}

Tensor in_form(Form form, const Pack& op, const Tensor& weights) {
  if (form == Form::narrow) return narrowed(op, weights, false);
  const Tensor result = form == Form::balanced ? balanced(op, weights) : none();
  return result.size() > 0 ? result : wide(op, weights);
}

Form best_form(Precision precision, int64_t depth, int64_t columns) {
  if (precision == Precision::fast && narrowing_pays(depth, columns)) return Form::narrow;
  return pairing_pays(depth, columns) ? Form::balanced : Form::floats;
}

}  // namespace

void Pack::infer(Infer& in) const { in.output(ElementType::f32, {packed_count(*this, output_shape(in.input(0)))}); }

void Pack::evaluate(Eval& io) const { pack_groups(*this, io.input(0), io.output()); }

Tensor packed(WeightStore& store, const Pack& op, const Tensor& weights) {
  const MatrixSource matrix = first_matrix(op, weights.shape(), nullptr);
  const int64_t depth = matrix.segments * matrix.length;
  const Form form = op.keeps_floats ? Form::floats : best_form(store.precision(), depth, matrix.columns);
  return store.get_tensor(weights, fmt::format("packed {} {} {}", op.columns_first, op.groups, static_cast<int>(form)),
                          [&] { return in_form(form, op, weights); });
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
