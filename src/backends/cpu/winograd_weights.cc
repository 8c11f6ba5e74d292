#include "backends/cpu/winograd_weights.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/epilogue.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/pairing.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"

namespace inferry::cpu {

// This keeps a value that would overflow in the transforms from hiding in a channel that the filter ignores.
constexpr float kLeastSensitivity = 1e-12F;

WinogradWeights::WinogradWeights(const Shape& shape, std::vector<float> sensitivity, const WeightStore& store)
    : outputs_(shape[0]), channels_(shape[1]), sensitivity_(std::move(sensitivity)), store_(store) {
  if (!pairing_pays(channels_, outputs_)) return;
  for (const float size : sensitivity_) balance_.push_back(size > kLeastSensitivity ? size : 0);
  make_balance(balance_);
}

void WinogradWeights::make_slab(int m, int row, const Eval& io, int64_t column, Form form, float* out,
                                int64_t stride) const {
  const int64_t columns = std::min(kWinogradSlab, outputs_ - column);
  const float* const filter = io.input(kWeights).data<float>() + 9 * channels_ * column;
  for_each_panel(columns, [&](int64_t first, int64_t width) {
    float* const panel = out + stored_depth(form, channels_) * first;
    winograd_weights(m, row, filter + 9 * channels_ * first, channels_ * width, panel, stride);
  });
  for (int i = 0; i < m + 2 && form == Form::balanced; ++i)
    balance_matrix(out + i * stride, channels_, columns, balance());
}

std::shared_ptr<WinogradWeights> WinogradWeights::make(const Conv& op, const Tensor& weights, WeightStore& store) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1; };
  if (op.groups != 1 || op.window.rank() != 2 || !std::ranges::all_of(op.window.axes, is_plain) || weights.dim(1) < 8) {
    return nullptr;
  }
  return store.get<WinogradWeights>(weights, "winograd", [&]() -> std::shared_ptr<WinogradWeights> {
    std::vector<float> sizes(weights.dim(1));
    const float* weight = weights.data<float>();
    for (int64_t output = 0; output < weights.dim(0); ++output) {
      for (float& size : sizes) {
        for (const float* end = weight + 9; weight != end; ++weight) size += *weight * *weight;
      }
    }
    const float largest = std::ranges::max(sizes);
    if (!std::ranges::all_of(sizes, [](float size) { return std::isfinite(size); }) || largest == 0) return nullptr;
    for (float& size : sizes) size = std::max(std::sqrt(size / largest), kLeastSensitivity);
    return std::make_shared<WinogradWeights>(weights.shape(), std::move(sizes), store);
  });
}

Packed WinogradWeights::kept_for(int m, int64_t tiles, Eval& io) {
  constexpr int64_t kAlwaysKeptBytes = int64_t{10} << 20;
  constexpr int64_t kManyTiles = 60;
  const bool narrows = store_.precision() == Precision::fast && narrowing_pays(channels_ / 2, outputs_);
  Packed result(nullptr, narrows ? Form::narrow : made_form());
  const int64_t rows = stored_depth(result.form, channels_);
  const int64_t positions = positions_of(m);
  const int64_t bytes = positions * packed_size(rows, outputs_) * int64_t{sizeof(float)};
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<void>& kept = transformed_[m / 2 - 1];
  const bool pays = narrows || bytes <= (tiles < 2 * kManyTiles ? 2 : 1) * kAlwaysKeptBytes || tiles < kManyTiles;
  std::shared_ptr<void> memory = kept || !pays ? kept : store_.allocate_growth(bytes);
  if (!memory) return {nullptr, made_form()};
  auto* const transformed = static_cast<float*>(memory.get());
  result.data = transformed;
  if (kept) return result;

  const PerWorker<float> wide(io, narrows ? (m + 2) * channels_ * kWinogradSlab : 0);
  io.parallel_for(ceil_div(outputs_, kWinogradSlab) * (m + 2), [&](int64_t task, int worker) {
    const int64_t column = task / (m + 2) * kWinogradSlab;
    const int row = static_cast<int>(task % (m + 2));
    const int64_t columns = std::min(kWinogradSlab, outputs_ - column);
    const int64_t stride = packed_size(rows, columns);
    float* const out = transformed + rows * positions * column + row * (m + 2) * stride;
    if (!narrows) return make_slab(m, row, io, column, result.form, out, stride);
    const int64_t wide_stride = packed_size(channels_, columns);
    make_slab(m, row, io, column, Form::floats, wide[worker], wide_stride);
    for (int i = 0; i < m + 2; ++i) narrow_matrix(wide[worker] + i * wide_stride, channels_, columns, out + i * stride);
  });
  kept = std::move(memory);  // Only now, since a cancelled run leaves it unfinished.
  return result;
}

}  // namespace inferry::cpu
