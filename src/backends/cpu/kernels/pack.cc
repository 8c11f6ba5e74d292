#include <algorithm>

#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/rows.h"
#include "base/memory.h"

namespace inferry::cpu {

int64_t packed_size(int64_t depth, int64_t columns) { return depth * round_up(columns, isa().lanes); }

void for_each_panel(int64_t columns, FunctionRef<void(int64_t, int64_t)> visit) {
  for (int64_t column = 0; column < columns; column += isa().panel_width)
    visit(column, round_up(std::min(isa().panel_width, columns - column), isa().lanes));
}

void pack(const MatrixSource& source, float* packed, int64_t spare_rows) {
  const int64_t depth = source.segments * source.length;
  for (int64_t column = 0; column < source.columns; column += isa().panel_width) {
    const int64_t columns = std::min(isa().panel_width, source.columns - column);
    const int64_t width = round_up(columns, isa().lanes);
    if (columns < width) std::fill_n(packed, depth * width, 0.0F);
    for (int64_t segment = 0; segment < source.segments; ++segment, packed += source.length * width) {
      const float* from = source.data + column * source.column_stride + segment * source.segment_stride;
      if (source.column_stride == 1) {
        copy_rows({from, source.row_stride, packed, width, source.length, columns});
      } else if (source.row_stride == 1) {
        transpose_rows({from, source.column_stride, packed, width, columns, source.length});
      } else {
        for (int64_t row = 0; row < source.length; ++row) {
          for (int64_t j = 0; j < columns; ++j)
            packed[row * width + j] = from[row * source.row_stride + j * source.column_stride];
        }
      }
    }
    packed += spare_rows * width;
  }
}

}  // namespace inferry::cpu
