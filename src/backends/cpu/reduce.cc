#include "backends/cpu/kernels/reduce.h"

#include <algorithm>
#include <array>

#include "backends/cpu/fast.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"

namespace inferry::cpu {
namespace {

// Combines `count` rows that are `stride` apart. Rows are taken in groups, and groups in groups, so that the error of
// a sum grows with the logarithm of the count.
void reduce_columns(Combine how, const float* x, int64_t count, int64_t stride, int64_t width, float scale,
                    float* out) {
  constexpr int64_t kGroup = 64;
  constexpr int64_t kMaxWidth = 256;
  for (int64_t column = 0; column < width; column += kMaxWidth) {
    const int64_t columns = std::min(kMaxWidth, width - column);
    if (count <= kGroup) {
      std::array<const float*, kGroup> rows{};
      for (int64_t row = 0; row < count; ++row) rows[row] = x + row * stride + column;
      combine_rows(how, std::span(rows).first(count), columns, scale, out + column);
      continue;
    }
    std::array<float, kMaxWidth> part;
    const int64_t step = round_up(ceil_div(count, kGroup), kGroup);
    for (int64_t row = 0; row < count; row += step) {
      reduce_columns(how, x + row * stride + column, std::min(step, count - row), stride, columns, 1,
                     row == 0 ? out + column : part.data());
      const std::array<const float*, 2> both{out + column, part.data()};
      if (row > 0) combine_rows(how, both, columns, row + step < count ? 1 : scale, out + column);
    }
  }
}

// Calls work(input, rows, width, output) on ranges of the rows that axes from `first_axis` on make.
template <class Work>
void for_rows(Eval& io, int first_axis, int64_t cost, Work work) {
  const Tensor& x = io.input(0);
  const int64_t width = x.shape().count(first_axis, x.rank());
  const int64_t rows = x.size() / width;
  const int64_t out_width = io.output().size() / rows;
  parallel_ranges(io, rows, cost * width, [&](int64_t first, int64_t last, int /*worker*/) {
    work(x.data<float>() + first * width, last - first, width, io.output().data<float>() + first * out_width);
  });
}

}  // namespace

void evaluate_fast(const Reduce& op, Eval& io) {
  const Tensor& x = io.input(0);
  const int64_t count = x.shape().count(op.axes.front(), op.axes.back() + 1);
  const int64_t inner = x.shape().count(op.axes.back() + 1, x.rank());
  const float scale = op.kind == ReduceKind::mean ? 1 / static_cast<float>(count) : 1;
  Combine how = Combine::sum;
  if (op.kind == ReduceKind::min) how = Combine::min;
  if (op.kind == ReduceKind::max) how = Combine::max;
  if (inner == 1) {
    return for_rows(io, op.axes.front(), 1, [&](const float* from, int64_t rows, int64_t width, float* to) {
      reduce_each_row(how, from, rows, width, scale, to);
    });
  }

  constexpr int64_t kColumnsPerTask = 128;
  const int64_t pieces = ceil_div(inner, kColumnsPerTask);
  parallel_ranges(io, io.output().size() / inner * pieces, count * inner / pieces,
                  [&](int64_t first, int64_t last, int /*worker*/) {
                    for (int64_t task = first; task < last; ++task) {
                      const int64_t outer = task / pieces;
                      const int64_t column = task % pieces * kColumnsPerTask;
                      reduce_columns(how, x.data<float>() + outer * count * inner + column, count, inner,
                                     std::min(kColumnsPerTask, inner - column), scale,
                                     io.output().data<float>() + outer * inner + column);
                    }
                  });
}

void evaluate_fast(const Softmax& op, Eval& io) {
  for_rows(io, op.axis, 6, [&](const float* from, int64_t rows, int64_t width, float* to) {
    softmax_each_row(from, rows, width, op.logarithm, to);
  });
}

void evaluate_fast(const Normalize& op, Eval& io) {
  for_rows(io, op.axes.front(), 2, [&](const float* from, int64_t rows, int64_t width, float* to) {
    normalize_each_row(from, rows, width, op.centred, op.epsilon, to);
  });
}

}  // namespace inferry::cpu
