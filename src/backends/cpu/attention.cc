#include "backends/cpu/attention.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/reduce.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"
#include "base/view.h"
#include "ops/arrange.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/reduce.h"
#include "ops/rows.h"
#include "ops/shape.h"

namespace inferry::cpu {
namespace {

using Order = std::vector<int>;

Order unmoved(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape in_order(const Shape& sizes, const Order& order) {
  Shape moved = sizes;
  for (int axis = 0; axis < sizes.rank(); ++axis) moved[axis] = sizes[order[axis]];
  return moved;
}

// PyTorch moves the heads while they are still one axis with the batch, and parts the two afterwards.
Value with_transpose_last(Builder& b, Value value) {
  const auto* moved = value.made_by<Reshape>() != nullptr ? value.operand(0).made_by<Transpose>() : nullptr;
  if (moved == nullptr || value.operand(1).type().integers() != value.dims()) return value;
  const Dims& joined = value.operand(0).dims();
  if (value.dims().size() != joined.size() + 1 ||
      !std::equal(joined.begin() + 1, joined.end(), value.dims().begin() + 2))
    return value;
  const int first = moved->order.front();
  Order order{first};
  for (const int axis : moved->order) order.push_back(axis >= first ? axis + 1 : axis);
  const Values sizes{slice(b, value.operand(1), 0, 0, 2)};
  return transpose(b, split_axis(b, value.operand(0).operand(0), first, sizes), order);
}

// What a Transpose was given, and its order; or else the value itself.
std::pair<Value, Order> before_transpose(Value value, bool needs_rows) {
  const auto* moved = value.made_by<Transpose>();
  if (moved == nullptr || (needs_rows && moved->order.back() != value.rank() - 1))
    return {value, unmoved(value.rank())};
  return {value.operand(0), moved->order};
}

// Moves the constant that `value` is a product with into the scale.
Value without_factor(Value value, Attention& op) {
  if (value.node->op != Op(op.scaling) || op.scaling.kind != BinaryKind::mul || value.operand(0).rank() != value.rank())
    return value;
  const float factor = scalar_of(value.operand(1)).value_or(0);
  if (!(factor > 1e-3F && factor < 1e3F)) return value;
  op.scale *= factor;
  return value.operand(0);
}

Values with_result_moved(const Patch& p, const Transpose& moved) {
  const auto* inner = p.input(0).made_by<Attention>();
  if (inner == nullptr || moved.order.back() != p.output_rank() - 1 || !std::ranges::is_sorted(inner->result_order))
    return {};
  Attention op = *inner;
  op.result_order = moved.order;
  return {p.emit_over(p.input(0), op, p.input(0).node->inputs)};
}

}  // namespace

void Attention::infer(Infer& in) const {
  const auto result_of = [](const Op& op, std::initializer_list<Type> given) {
    std::vector<const Type*> inputs;
    for (const Type& type : given) inputs.push_back(&type);
    return std::move(op.infer(inputs).front());
  };
  const auto moved = [&](Operand operand) { return result_of(Transpose{orders[operand]}, {in.input(operand)}); };
  Type scores = result_of(MatMul{}, {moved(kQueries), moved(kKeys)});
  if (in.input_count() > kMask) scores = result_of(Binary{BinaryKind::add}, {scores, in.input(kMask)});
  in.output(result_of(Transpose{result_order}, {result_of(MatMul{}, {scores, moved(kValues)})}));
}

void Attention::evaluate(Eval& io) const {
  const int rank = io.output().rank();
  const int down = rank - 2;
  const int across = rank - 1;
  std::array<Shape, 4> strides;
  for (int i = 0; i < io.input_count(); ++i) {
    strides[i] = broadcast_strides(io.input(i).shape(), rank);
    if (i != kMask) strides[i] = in_order(strides[i], orders[i]);
  }
  const Shape dense = broadcast_strides(io.output().shape(), rank);
  Shape shape = dense;
  Shape out_strides = dense;
  for (int axis = 0; axis < rank; ++axis) {
    shape[result_order[axis]] = io.output().dim(axis);
    out_strides[result_order[axis]] = dense[axis];
  }
  const int64_t rows = shape[down];
  const int64_t width = shape[across];
  const int64_t depth = io.input(kQueries).shape().back();
  const int64_t length = io.input(kValues).dim(orders[kValues][down]);

  constexpr int64_t kScoresAtOnce = 6 * int64_t{1024};
  const int64_t block = std::max<int64_t>(kScoresAtOnce / (kGemmRows * length + 1), 4) * kGemmRows;
  const int64_t blocks = ceil_div(rows, block);
  const int64_t keys_size = packed_size(depth, length);
  const int64_t values_size = packed_size(length, width);
  const PerWorker<float> scratch(io, keys_size + values_size + std::min(block, rows) * length);
  const int64_t cost = std::min(block, rows) * length * (8 + (depth + width) / 8);
  parallel_ranges(io, shape.count(0, down) * blocks, cost, [&](int64_t first, int64_t last, int worker) {
    float* const keys = scratch[worker];
    float* const values = keys + keys_size;
    float* const scores = values + values_size;
    for (int64_t task = first; task < last; ++task) {
      const Shape head = index_at(task / blocks, shape, down);
      const int64_t row = task % blocks * block;
      const int64_t count = std::min(block, rows - row);
      const auto start_of = [&](Operand operand) {
        return io.input(operand).data<float>() + offset_of(head, strides[operand]);
      };
      if (task == first || row == 0) {
        pack({start_of(kKeys), length, strides[kKeys][across], depth, strides[kKeys][down]}, keys);
        pack({start_of(kValues), width, strides[kValues][across], length, strides[kValues][down]}, values);
      }
      if (length > 0) {
        const int64_t query_stride = strides[kQueries][down];
        gemm({count, depth, length, start_of(kQueries) + row * query_stride, query_stride, keys, scores, length});
        if (scale != 1) apply(scaling.kind, scores, scale, scores, count * length);
        // A mask of one column still counts, since it may be infinite.
        const bool is_spread = length > 1 && io.input_count() > kMask && strides[kMask][across] == 0;
        for (int64_t column = 0; io.input_count() > kMask && column < (is_spread ? length : 1); ++column) {
          add_rows({start_of(kMask) + row * strides[kMask][down], strides[kMask][down], scores + column, length, count,
                    is_spread ? 1 : length});
        }
        softmax_each_row(scores, count, length, false, scores);
      }
      float* const out = io.output().data<float>() + offset_of(head, out_strides) + row * out_strides[down];
      gemm({count, length, width, scores, length, values, out, out_strides[down]});
    }
  });
}

Values fuse_attention(const Patch& p) {
  if (const auto* moved = p.is<Transpose>()) return with_result_moved(p, *moved);
  if (p.op() != Op(MatMul{}) || p.input(0).element() != ElementType::f32) return {};
  const int rank = p.output_rank();
  const auto is_private = [&](Value value) { return value.rank() == rank && p.is_only_use(value); };
  if (p.input(0).node->op != Op(Softmax{rank - 1}) || !is_private(p.input(0))) return {};

  Attention op{.result_order = unmoved(rank)};
  // The product that the scores are, or are a multiple of; or null.
  const auto product_in = [&](Value scores) {
    const auto* binary = scores.made_by<Binary>();
    const bool scales = binary != nullptr && (binary->kind == BinaryKind::mul || binary->kind == BinaryKind::div);
    const std::optional<float> scale = scales && is_private(scores) ? scalar_of(scores.operand(1)) : std::nullopt;
    op.scaling = scale ? *binary : Binary{BinaryKind::mul};
    op.scale = scale.value_or(1);
    const Value product = scale ? scores.operand(0) : scores;
    return product.made_by<MatMul>() != nullptr && is_private(product) ? product : Value();
  };
  const Value scores = p.input(0).operand(0);
  Value product = product_in(scores);
  Value mask;
  for (int side = 0; side < 2 && !product && scores.node->op == Op(Binary{BinaryKind::add}) && is_private(scores);
       ++side) {
    product = product_in(scores.operand(side));
    mask = scores.operand(1 - side);
  }
  if (!product) return {};

  Values inputs{product.operand(0), product.operand(1), p.input(1)};
  for (int i = 0; i < Attention::kMask; ++i) {
    // Constant weights are better packed once.
    if (inputs[i].rank() != rank || (i != Attention::kQueries && inputs[i].constant() != nullptr)) return {};
    if (i != Attention::kValues) inputs[i] = without_factor(inputs[i], op);
    std::tie(inputs[i], op.orders[i]) =
        before_transpose(with_transpose_last(p.builder(), inputs[i]), i == Attention::kQueries);
  }
  Order& keys = op.orders[Attention::kKeys];
  if (product.made_by<MatMul>()->transpose_b) std::swap(keys[rank - 2], keys[rank - 1]);
  if (mask) inputs.push_back(mask);
  return {p.emit(op, inputs)};
}

}  // namespace inferry::cpu
