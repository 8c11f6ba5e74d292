#include <algorithm>
#include <array>

#include "backends/cpu/fast.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry::cpu {

void evaluate_fast(const Concat& op, Eval& io) {
  const Shape& shape = io.output().shape();
  const int64_t rows = shape.count(0, op.axis);
  const int64_t stride = shape.count(op.axis, shape.rank());
  parallel_ranges(io, rows, stride, [&](int64_t first, int64_t last, int /*worker*/) {
    float* out = io.output().data<float>() + first * stride;
    for (int input = 0; input < io.input_count(); ++input) {
      const int64_t width = io.input(input).size() / rows;
      copy_rows({io.input(input).data<float>() + first * width, width, out, stride, last - first, width});
      out += width;
    }
  });
}

void evaluate_fast(const Gather& op, Eval& io) {
  const Tensor& data = io.input(0);
  const Tensor& indices = io.input(1);
  const int64_t count = indices.size();
  const int64_t rows = data.dim(op.axis);
  const int64_t width = data.shape().count(op.axis + 1, data.rank());
  auto* const offsets = io.scratch<int64_t>(count);
  const int64_t* const wide = indices.type() == ElementType::i64 ? indices.data<int64_t>() : nullptr;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = wide != nullptr ? wide[i] : index_value(indices, i);
    offsets[i] = (index >= 0 && index < rows ? index : op.checked_row(index, i, rows)) * width;
  }

  parallel_ranges(io, io.output().size() / width, width, [&](int64_t first, int64_t last, int /*worker*/) {
    const float* block = data.data<float>() + first / count * rows * width;
    float* out = io.output().data<float>() + first * width;
    for (int64_t i = first % count; first < last; ++first, out += width) {
      if (width == 1) {
        *out = block[offsets[i]];
      } else {
        std::copy_n(block + offsets[i], width, out);
      }
      if (++i == count) {
        i = 0;
        block += rows * width;
      }
    }
  });
}

// Each thread copies the rows that it is likely to have made, and to read next.
void evaluate_fast(const Slice& op, Eval& io) {
  const View from = op.view_of(io);
  const View to(io.output());
  std::array strides{from.strides, to.strides};
  Shape shape = to.shape;
  collapse_axes(shape, strides);
  if (shape.rank() != 2 || strides[0][1] != 1) return copy(from, to);
  const auto* const source = reinterpret_cast<const float*>(from.data);
  parallel_ranges(io, shape[0], shape[1], [&](int64_t first, int64_t last, int /*worker*/) {
    copy_rows({source + first * strides[0][0], strides[0][0], io.output().data<float>() + first * shape[1], shape[1],
               last - first, shape[1]});
  });
}

// Works on planes of two axes: the output's last, and the one that is contiguous in the input or else the one before.
void evaluate_fast(const Transpose& op, Eval& io) {
  Shape shape = io.output().shape();
  std::array strides{View(io.input(0)).permute(op.order).strides, dense_strides(shape)};
  collapse_axes(shape, strides);
  const Shape& read = strides[0];
  const Shape& write = strides[1];
  const float* const from = io.input(0).data<float>();
  float* const to = io.output().data<float>();
  const int last = shape.rank() - 1;
  if (last == 0) {
    return parallel_ranges(io, shape[0], 1, [&](int64_t first, int64_t end, int /*worker*/) {
      copy_rows({from + first, 0, to + first, 0, 1, end - first});
    });
  }

  const bool moves_rows = read[last] == 1;
  const int other = moves_rows ? last - 1 : static_cast<int>(std::ranges::find(read, 1) - read.begin());
  const int64_t height = shape[other];
  const int64_t width = shape[last];
  // A plane is cut into pieces small enough for the cache.
  const int64_t piece_height = std::min(height, std::max<int64_t>(round_up<int64_t>(2048 / width, 16), 16));
  const int64_t piece_width = moves_rows ? width : std::min<int64_t>(width, 1024);
  shape[other] = ceil_div(height, piece_height);
  shape[last] = ceil_div(width, piece_width);
  parallel_ranges(io, shape.count(), piece_height * piece_width, [&](int64_t first, int64_t end, int /*worker*/) {
    for (Shape piece = index_at(first, shape, shape.rank()); first < end; ++first, next_index(piece, shape)) {
      Shape index = piece;
      const int64_t rows = std::min(piece_height, height - (index[other] *= piece_height));
      const int64_t columns = std::min(piece_width, width - (index[last] *= piece_width));
      const float* source = from + offset_of(index, read);
      float* target = to + offset_of(index, write);
      if (moves_rows) {
        copy_rows({source, read[other], target, write[other], rows, columns});
      } else {
        transpose_rows({source, read[last], target, write[other], columns, rows});
      }
    }
  });
}

}  // namespace inferry::cpu
