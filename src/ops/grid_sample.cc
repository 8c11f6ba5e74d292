#include "ops/grid_sample.h"

#include <array>
#include <cmath>

#include "base/errors.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

constexpr int kMaxSpatialAxes = 3;
// Farther than any input reaches, and safe to convert to an integer.
constexpr float kFar = 1e15F;

struct Taps {
  std::array<ResizeTap, 4> items{};
  int count = 0;
};

// Keys' kernel, with the coefficient -0.75.
float cubic_weight(float distance) {
  constexpr float kA = -0.75F;
  const float d = std::abs(distance);
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : kA * (((d - 5) * d + 8) * d - 4);
}

// The cell that stands in for `index`, or -1 for zero.
int64_t padded_index(const GridSample& op, int64_t index, int64_t size) {
  if (op.padding == GridPadding::zeros) return index < size ? std::max<int64_t>(index, -1) : -1;
  if (op.padding == GridPadding::border || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const bool on_centres = op.units == GridUnits::corners;
  const int64_t period = on_centres ? 2 * size - 2 : 2 * size;
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase - (on_centres ? 0 : 1);
}

Taps taps_at(const GridSample& op, float coordinate, int64_t size) {
  Taps taps;
  const auto add = [&](int64_t index, float weight) {
    const int64_t cell = padded_index(op, index, size);
    if (cell >= 0) taps.items[taps.count++] = {cell, weight};
  };
  const auto length = static_cast<float>(size);
  float unbounded = coordinate;
  if (op.units == GridUnits::edges) unbounded = ((coordinate + 1) * length - 1) / 2;
  if (op.units == GridUnits::corners) unbounded = (coordinate + 1) / 2 * (length - 1);
  if (std::isnan(unbounded)) {
    add(0, unbounded);
    return taps;
  }
  const float at = std::clamp(unbounded, -kFar, kFar);
  const auto below = static_cast<int64_t>(std::floor(at));
  const float fraction = at - std::floor(at);
  switch (op.interpolation) {
    case Interpolation::nearest: add(std::llrint(at), 1); break;
    case Interpolation::linear:
      add(below, 1 - fraction);
      add(below + 1, fraction);
      break;
    case Interpolation::cubic:
      for (int step = -1; step <= 2; ++step) add(below + step, cubic_weight(static_cast<float>(step) - fraction));
      break;
  }
  return taps;
}

}  // namespace

void GridSample::infer(Infer& in) const {
  const Type& x = in.input(0);
  const Type& grid = in.input(1);
  if (x.rank() < 3 || x.rank() > kMaxSpatialAxes + 2) throw unsupported("it cannot sample shape {}", to_string(x.dims));
  require_rank(grid, x.rank(), "the grid");
  require_element(x, ElementType::f32, "the input");
  require_element(grid, ElementType::f32, "the grid");
  Dims dims = grid.dims;
  dims.front() = x.dims.front();
  dims.back() = x.rank() - 2;
  require_dims(grid, dims, "the grid");
  if (std::count(x.dims.begin() + 1, x.dims.end() - 1, Dim(0)) > 0) throw invalid("the input has no cells to sample");
  dims.back() = x.dims.back();
  in.output(x.element, std::move(dims));
}

void GridSample::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const Tensor& grid = io.input(1);
  const int axes = x.rank() - 2;
  const int64_t channels = x.shape().back();
  const int64_t points = grid.shape().count(1, axes + 1);
  const Shape strides = dense_strides(x.shape());
  for (int64_t point = 0; point < x.dim(0) * points; ++point) {
    const std::span<float> out = io.output().values<float>().subspan(point * channels, channels);
    std::ranges::fill(out, 0.0F);
    std::array<Taps, kMaxSpatialAxes> taps;
    Shape counts;
    for (int axis = 0; axis < axes; ++axis) {
      taps[axis] = taps_at(*this, grid.data<float>()[point * axes + axes - 1 - axis], x.dim(axis + 1));
      counts.push_back(taps[axis].count);
    }
    if (counts.count() == 0) continue;
    Shape choice = Shape::filled(axes, 0);
    do {
      const float* pixel = x.data<float>() + point / points * strides[0];
      float weight = 1;
      for (int axis = 0; axis < axes; ++axis) {
        const ResizeTap& tap = taps[axis].items[choice[axis]];
        pixel += tap.index * strides[axis + 1];
        weight *= tap.weight;
      }
      for (float& value : out) value += weight * *pixel++;
    } while (next_index(choice, counts));
  }
}

}  // namespace inferry
