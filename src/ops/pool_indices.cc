#include "ops/pool_indices.h"

#include <cmath>

#include "base/errors.h"
#include "base/memory.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// The part of one window that is inside the input.
struct Cells {
  Shape first;
  Shape steps;
  Shape counts;
};

Cells cells_of(const Window& window, const Shape& input, const Shape& output_index) {
  Cells cells;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t size = input[axis + 1];
    const WindowAxis along = window.resolve(axis, size);
    const int64_t start = output_index[axis + 1] * along.stride - along.before;
    const int64_t skipped = ceil_div(std::max<int64_t>(-start, 0), along.dilation);
    const int64_t end = std::min(along.size, ceil_div(std::max<int64_t>(size - start, 0), along.dilation));
    cells.first.push_back(start + skipped * along.dilation);
    cells.steps.push_back(along.dilation);
    cells.counts.push_back(std::max<int64_t>(end - skipped, 0));
  }
  return cells;
}

}  // namespace

void MaxPoolIndices::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_rank(x, window.rank() + 2, "the input");
  require_element(x, ElementType::f64, "the input");
  Dims dims = x.dims;
  for (int axis = 0; axis < window.rank(); ++axis) dims[axis + 1] = window.output_size(axis, x.dims[axis + 1]);
  in.output(ElementType::i64, std::move(dims));
}

void MaxPoolIndices::evaluate(Eval& io) const {
  const Shape& input = io.input(0).shape();
  const Shape strides = dense_strides(input);
  const int axes = window.rank();
  const int64_t channels = input.back();
  auto* peaks = io.scratch<double>(channels);
  for (int64_t cell = 0; cell * channels < io.output().size(); ++cell) {
    int64_t* best = io.output().data<int64_t>() + cell * channels;
    std::fill_n(best, channels, -1);
    const Shape index = index_at(cell, io.output().shape(), axes + 1);
    const Cells cells = cells_of(window, input, index);
    if (cells.counts.count() == 0) continue;
    Shape tap = Shape::filled(axes, 0);
    do {
      const double* pixel = io.input(0).data<double>() + index[0] * strides[0];
      int64_t position = 0;
      for (int axis = 0; axis < axes; ++axis) {
        const int64_t at = cells.first[axis] + tap[axis] * cells.steps[axis];
        pixel += at * strides[axis + 1];
        position += at * (column_major ? input.count(1, axis + 1) : strides[axis + 1] / channels);
      }
      for (int64_t channel = 0; channel < channels; ++channel) {
        if (best[channel] >= 0 && (pixel[channel] <= peaks[channel] || std::isnan(peaks[channel]))) continue;
        peaks[channel] = pixel[channel];
        best[channel] = position;
      }
    } while (next_index(tap, cells.counts));
  }
}

}  // namespace inferry
