#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "passes/passes.h"

namespace inferry {
namespace {

// The `x * c`, `x / c`, `x + c` or `x - c` at this node, where c is finite and varies along the last axis alone.
struct ChannelArithmetic {
  Value x;
  BinaryKind kind;
  std::vector<float> constants;

  bool scales() const { return kind == BinaryKind::mul || kind == BinaryKind::div; }

  // Does the same to `target`, with the constants in the given shape.
  Value apply(Builder& b, Value target, const Shape& shape) const {
    return binary(b, kind, target, b.constant(Tensor::of(shape, constants)));
  }
};

std::optional<ChannelArithmetic> channel_arithmetic(const Patch& p) {
  using enum BinaryKind;
  const auto* op = p.is<Binary>();
  if (op == nullptr || (op->kind != add && op->kind != sub && op->kind != mul && op->kind != div)) return std::nullopt;
  const int side = p.input(0).constant() != nullptr && (op->kind == add || op->kind == mul) ? 1 : 0;
  const Value x = p.input(side);
  const bool has_weights =
      x.made_by<Conv>() != nullptr || x.made_by<ConvTranspose>() != nullptr || x.made_by<MatMul>() != nullptr;
  if (!has_weights || x.operand(1).constant() == nullptr || !p.is_only_use(x) || !p.keeps_shape_of(side))
    return std::nullopt;
  std::optional<std::vector<float>> constants = per_channel(p.input(1 - side), x.dims().back().value());
  const auto is_safe = [op](float c) { return std::isfinite(c) && (op->kind != div || std::isnormal(c)); };
  if (!constants || !std::ranges::all_of(*constants, is_safe)) return std::nullopt;
  return ChannelArithmetic{x, op->kind, std::move(*constants)};
}

// conv(x, w, b) * c -> conv(x, w * c, b * c), conv(x, w, b) + c -> conv(x, w, b + c), and (x @ w) * c -> x @ (w * c)
Values fold_channel_arithmetic(const Patch& p) {
  const std::optional<ChannelArithmetic> found = channel_arithmetic(p);
  if (!found) return {};
  Builder& b = p.builder();
  const Value x = found->x;
  const auto channels = std::ssize(found->constants);
  Values inputs = x.node->inputs;
  Value& weights = inputs[1];
  Shape along_outputs = Shape::filled(weights.rank(), 1);

  if (const auto* product = x.made_by<MatMul>()) {
    if (!found->scales()) return {};
    along_outputs[weights.rank() - (product->transpose_b ? 2 : 1)] = channels;
  } else {
    const auto* transposed = x.made_by<ConvTranspose>();
    if (inputs[2].constant() == nullptr || (found->scales() && transposed != nullptr && transposed->groups != 1))
      return {};
    along_outputs[transposed != nullptr ? 1 : 0] = channels;
    inputs[2] = found->apply(b, inputs[2], {channels});
  }
  if (found->scales()) weights = found->apply(b, weights, along_outputs);
  return {p.emit_over(x, x.node->op, inputs)};
}

// Widens the window's padding by that of the Pad that makes `image`, perhaps through a Transpose, and returns the image
// without it.
std::optional<Value> absorb_padding(Builder& b, Window& window, Value image) {
  const auto* moved = image.made_by<Transpose>();
  const Value padded = moved != nullptr ? image.operand(0) : image;
  const auto* pad = padded.made_by<Pad>();
  if (pad == nullptr || pad->mode != PadMode::constant || window.padding != Padding::given ||
      window.rounding != WindowRounding::down || scalar_of(padded.operand(3)) != 0.0F) {
    return std::nullopt;
  }
  const Tensor* before = padded.operand(1).constant();
  const Tensor* after = padded.operand(2).constant();
  if (before == nullptr || after == nullptr) return std::nullopt;
  for (size_t i = 0; i < pad->axes.size(); ++i) {
    const int64_t front = to_integers(*before)[i];
    const int64_t back = to_integers(*after)[i];
    if (front == 0 && back == 0) continue;
    const auto axis =
        (moved != nullptr ? std::ranges::find(moved->order, pad->axes[i]) - moved->order.begin() : pad->axes[i]) - 1;
    if (axis < 0 || axis >= window.rank() || std::min(front, back) < 0 || std::max(front, back) > INT16_MAX)
      return std::nullopt;
    window.axes[axis].before += front;
    window.axes[axis].after += back;
  }
  return moved != nullptr ? b.emit(*moved, {padded.operand(0)}) : padded.operand(0);
}

// conv(pad(x, 0)) -> conv(x) with more padding; and likewise for an average that counts padding.
Values fold_padding(const Patch& p) {
  if (const auto* conv = p.is<Conv>()) {
    Conv wider = *conv;
    if (const auto image = absorb_padding(p.builder(), wider.window, p.input(0)))
      return {p.emit(wider, {*image, p.input(1), p.input(2)})};
  } else if (const auto* pool = p.is<Pool>(); pool != nullptr && pool->kind != PoolKind::max) {
    const auto is_padded = [](const WindowAxis& axis) { return axis.before != 0 || axis.after != 0; };
    if (pool->kind == PoolKind::average && std::ranges::any_of(pool->window.axes, is_padded)) return {};
    Pool wider{PoolKind::average_padded, pool->window};
    if (const auto image = absorb_padding(p.builder(), wider.window, p.input(0))) return {p.emit(wider, {*image})};
  }
  return {};
}

}  // namespace

std::vector<Rule> folding_rules() { return {fold_channel_arithmetic, fold_padding}; }

}  // namespace inferry
