#include "backends/cpu/lowering.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/attention.h"
#include "backends/cpu/conv.h"
#include "backends/cpu/fast.h"
#include "backends/cpu/fusion.h"
#include "backends/cpu/join_layers.h"
#include "backends/cpu/matmul.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/projected_table.h"
#include "backends/cpu/recurrent.h"
#include "backends/cpu/row_scan.h"
#include "ops/arrange.h"
#include "passes/cells.h"
#include "passes/passes.h"
#include "passes/quantised.h"
#include "passes/recurrent_layers.h"
#include "passes/unread_parts.h"

namespace inferry::cpu {
namespace {

bool is_float32(const Patch& p) { return !p.inputs().empty() && p.input(0).element() == ElementType::f32; }

// The shape of weights that a packed kernel can take.
std::optional<Shape> packable_shape(Value weights) {
  const std::optional<Shape> shape = fixed_shape(weights.dims());
  return shape && shape->count() > 0 ? shape : std::nullopt;
}

// Weights that multiply x: as whole numbers, which the epilogue is told, if both are quantised.
Value packed_for(Builder& b, WeightStore& store, const Pack& op, Value x, Value weights, Epilogue& epilogue) {
  const Grid grid = op.keeps_floats ? Grid{} : grid_of(x);
  const bool has_steps = grid.step > 1e-30 && grid.step < 1e30;
  const Value whole = has_steps ? packed_whole(b, store, op, weights, grid.largest()) : Value();
  if (!whole) return packed(b, store, op, weights);
  epilogue.input_step = static_cast<float>(grid.step);
  return whole;
}

Values pack_conv(const Patch& p, const Conv& op, const Shape& shape, WeightStore& store) {
  Builder& b = p.builder();
  Value x = p.input(0);
  const Value weights = p.input(1);
  PackedConv conv{op, shape};
  // Several filters for each channel are one filter for each copy of the channel.
  if (op.groups > 1 && shape[1] == 1 && shape[0] > op.groups && x.dims().back().is_fixed()) {
    std::vector<int64_t> sources(shape[0]);
    for (int64_t output = 0; output < shape[0]; ++output) sources[output] = output / (shape[0] / op.groups);
    x = gather(b, x, integers(b, sources), -1);
    conv.op.groups = shape[0];
  }
  if (conv.is_lanewise()) {
    return {p.emit(conv, {x, move_axis(b, move_axis(b, weights, 1, -1), 0, -1), p.input(2)})};
  }
  if (const Tensor* constant = weights.constant()) conv.winograd = WinogradWeights::make(op, *constant, store);
  const Value matrix = packed_for(b, store, {true, op.groups, conv.winograd != nullptr}, x, weights, conv.epilogue);
  return {p.emit(conv, {x, matrix, p.input(2)})};
}

Values pack_recurrent(const Patch& p, const Recurrent& op, const Shape& w, TableFinder& tables, WeightStore& store) {
  const std::optional<Shape> r = packable_shape(p.input(Recurrent::kR));
  if (!r || !Chain::takes(op.gate.kind) || !Chain::takes(op.candidate.kind) || !Chain::takes(op.output.kind)) return {};
  Builder& b = p.builder();
  const auto pack = [&](Value weights) {
    return packed(b, store, {true, op.directions()}, merge_axes(b, weights, 0, 2));
  };
  Values inputs = p.inputs();
  if (op.cell == Cell::gru) {
    const int64_t gates = 2 * r->back();
    inputs.push_back(pack(slice(b, inputs[Recurrent::kR], 1, gates, INT64_MAX)));
    inputs[Recurrent::kR] = slice(b, inputs[Recurrent::kR], 1, 0, gates);
  }
  for (const int weights : {Recurrent::kW, Recurrent::kR}) inputs[weights] = pack(inputs[weights]);
  PackedLayer layer{op, w, *r, static_cast<int>(inputs.size())};
  layer.project_table(b, inputs, tables, store);
  return b.emit_all(PackedRecurrent{{layer}}, inputs);
}

Values pack_weights(const Patch& p, TableFinder& tables, WeightStore& store) {
  const std::optional<Shape> shape = is_float32(p) && p.inputs().size() > 1 ? packable_shape(p.input(1)) : std::nullopt;
  if (!shape) return {};
  Builder& b = p.builder();
  if (const auto* conv = p.is<Conv>()) return pack_conv(p, *conv, *shape, store);
  if (const auto* layer = p.is<Recurrent>()) return pack_recurrent(p, *layer, *shape, tables, store);
  if (const auto* conv = p.is<ConvTranspose>()) {
    const Value weights = packed(b, store, {false, conv->groups}, to_channels_last(b, p.input(1)));
    return {p.emit(PackedConvTranspose{*conv, *shape}, {p.input(0), weights, p.input(2)})};
  }
  const auto* product = p.is<MatMul>();
  const int rank = shape->rank();
  if (product == nullptr || p.input(1).constant() == nullptr || shape->count(0, rank - 2) != 1) return {};
  const int64_t depth = (*shape)[rank - (product->transpose_b ? 1 : 2)];
  const int64_t columns = shape->count() / depth;
  PackedMatMul op{depth, columns};
  const Value weights =
      packed_for(b, store, {product->transpose_b}, p.input(0), merge_axes(b, p.input(1), 0, rank - 1), op.epilogue);
  const Value bias = b.constant(Tensor::zeros(ElementType::f32, {columns}));
  return {p.emit(op, {with_rank(b, p.input(0), rank), weights, bias})};
}

bool are_neighbours(const std::vector<int>& axes) {
  return !axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes);
}

bool are_last(const std::vector<int>& axes, int rank) { return are_neighbours(axes) && axes.back() == rank - 1; }

// A filter that stays within each frame of a video is one for pictures, to which Winograd's method applies.
Values convolve_frames(const Patch& p) {
  const auto* op = is_float32(p) ? p.is<Conv>() : nullptr;
  if (op == nullptr || op->window.rank() != 3 || op->window.axes.front() != WindowAxis{}) return {};
  Builder& b = p.builder();
  Conv flat = *op;
  flat.window.axes.erase(flat.window.axes.begin());
  const Value x = p.input(0);
  const Value frames = p.emit(flat, {merge_axes(b, x, 0, 2), squeeze(b, p.input(1), {2}), p.input(2)});
  return {split_axis(b, frames, 0, {sizes_of(b, x, 0, 2)})};
}

// The kernels reduce one run of neighbouring axes, and normalise the last axes. Other cases are composed from those.
Values decompose(const Patch& p) {
  if (!is_float32(p)) return {};
  Builder& b = p.builder();
  Value x = p.input(0);
  if (const auto* op = p.is<Reduce>(); op != nullptr && op->axes.size() > 1 && !are_neighbours(op->axes)) {
    for (const int axis : op->axes) x = p.emit(Reduce{op->kind, {axis}}, {x});
    return {x};
  }
  if (const auto* op = p.is<Softmax>(); op != nullptr && !are_last({op->axis}, x.rank())) {
    return {move_axis(b, p.emit(Softmax{x.rank() - 1, op->logarithm}, {move_axis(b, x, op->axis, -1)}), -1, op->axis)};
  }
  if (const auto* op = p.is<Normalize>(); op != nullptr && !op->axes.empty() && !are_last(op->axes, x.rank())) {
    const auto mean = [&](Value value) { return p.emit(Reduce{ReduceKind::mean, op->axes}, {value}); };
    if (op->centred) x = sub(b, x, mean(x));
    return {div(b, x, unary(b, UnaryKind::sqrt, add(b, mean(mul(b, x, x)), op->epsilon)))};
  }
  return {};
}

// A Transpose that moves only axes of size 1 moves no data.
Values transpose_as_view(const Patch& p) {
  const auto* op = p.is<Transpose>();
  if (op == nullptr) return {};
  std::vector<int> others;
  std::vector<int64_t> sources;
  std::vector<int64_t> targets;
  for (int axis = 0; const int source : op->order) {
    if (p.input(0).dim(source) == 1) {
      sources.push_back(source);
      targets.push_back(axis);
    } else {
      others.push_back(source);
    }
    ++axis;
  }
  if (!std::ranges::is_sorted(others)) return {};
  return {unsqueeze(p.builder(), squeeze(p.builder(), p.input(0), sources), targets)};
}

template <class... Plain>
Values first_fast(const Patch& p) {
  Values result;
  ((p.is<Plain>() != nullptr && (result = {p.emit(Fast<Plain>{*p.is<Plain>()}, p.inputs())}, true)) || ...);
  return result;
}

Values use_fast_kernel(const Patch& p) {
  if (!is_float32(p)) return {};
  if (const auto* chain = p.is<Chain>()) return {p.emit(FastChain{Expression(*chain)}, p.inputs())};
  const auto* reduce = p.is<Reduce>();
  if (reduce != nullptr && (reduce->kind == ReduceKind::product || !are_neighbours(reduce->axes))) return {};
  if (const auto* norm = p.is<Normalize>(); norm != nullptr && norm->axes.empty()) return {};
  return first_fast<Concat, Gather, Slice, Transpose, MatMul, Pool, Resize, Reduce, Softmax, Normalize>(p);
}

// Programs fold their own copies of constants. Large ones that are equal become one.
Values share_constants(const Patch& p, WeightStore& store) {
  constexpr size_t kSmallestShared = size_t{64} << 10;
  Values inputs = p.inputs();
  for (Value& input : inputs) {
    const Tensor* constant = input.constant();
    const bool has_weights = p.is<Gather>() != nullptr || p.is<MatMul>() != nullptr || p.is<Binary>() != nullptr;
    if (has_weights && constant != nullptr && is_plain(constant->type()) && constant->byte_size() >= kSmallestShared) {
      input = p.builder().constant(store.get_tensor(*constant, "plain", [&] { return *constant; }));
    }
  }
  return inputs == p.inputs() ? Values{} : p.builder().emit_all(p.op(), inputs);
}

}  // namespace

Graph lower(Graph graph, WeightStore& store) {
  graph = rewrite_fully(std::move(graph), std::array<Rule, 5>{convolve_frames, decompose, drop_integer_casts,
                                                              recurrent_rule(Purpose::running), take_last_state});
  graph = rewrite(skip_unread_parts(std::move(graph)), std::array<Rule, 2>{fuse_attention, read_backwards});
  TableFinder layer_tables;
  const std::array<Rule, 5> packing{[&](const Patch& p) { return fuse_scan(p, store); },
                                    [&](const Patch& p) { return pack_weights(p, layer_tables, store); },
                                    fuse_into_epilogue, transpose_as_view,
                                    [&](const Patch& p) { return share_constants(p, store); }};
  graph = rewrite_consuming(std::move(graph), packing, [&] { layer_tables = {}; });
  TableFinder tables;
  graph = rewrite(graph, std::array{Rule([&](const Patch& p) { return project_table(p, tables, store); })});
  graph = fuse_chains(graph);
  graph = rewrite(graph, std::array<Rule, 2>{fuse_as_tail, use_fast_kernel});
  return join_layers(rewrite(graph, std::array<Rule, 3>{fuse_pooling, fuse_expansion, fuse_concat}));
}

}  // namespace inferry::cpu
