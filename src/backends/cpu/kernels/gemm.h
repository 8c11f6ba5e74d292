#pragma once

#include <cstdint>

#include "backends/cpu/kernels/finish.h"
#include "inferry/tensor.h"

namespace inferry::cpu {

// A packed matrix of `depth` by `columns` is a series of panels, each `depth` rows of isa().panel_width columns. The
// last panel is only as many vectors wide as it needs, and is padded with zeros. A panel that starts at column j
// therefore starts j * depth floats in.
int64_t packed_size(int64_t depth, int64_t columns);

// The words that stand for `depth` numbers in the form of narrow.h.
constexpr int64_t narrow_depth(int64_t depth) { return (depth + 1) / 2 + 1; }

// Packed matrices, one after another.
struct Packed {
  Packed(const float* words, bool narrow = false) : data(words), is_narrow(narrow) {}
  // A tensor of int32 is narrow.
  Packed(const Tensor& tensor) : Packed(static_cast<const float*>(tensor.raw()), tensor.type() == ElementType::i32) {}

  int64_t rows_for(int64_t depth) const { return is_narrow ? narrow_depth(depth) : depth; }
  // What follows `count` matrices of this size, or that many columns of one.
  Packed after(int64_t depth, int64_t columns, int64_t count = 1) const {
    return {data + count * packed_size(rows_for(depth), columns), is_narrow};
  }

  const float* data;
  bool is_narrow;
};

// Where the matrix to pack has its elements. Its rows come in `segments` of `length` each, as a convolution's taps do.
struct MatrixSource {
  const float* data;
  int64_t columns;
  int64_t column_stride;
  int64_t length;
  int64_t row_stride;
  int64_t segments = 1;
  int64_t segment_stride = 0;
};
void pack(const MatrixSource& source, float* packed);

// The rows that the kernel works on at once. NEON keeps two steps of each row in registers, beside the sums.
#if defined(__arm__)
inline constexpr int64_t kGemmRows = 4;
#elif defined(__aarch64__)
inline constexpr int64_t kGemmRows = 5;
#else
inline constexpr int64_t kGemmRows = 6;
#endif

// c = finish(a @ b)
struct Gemm {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  const float* a;
  int64_t a_stride;
  Packed b;
  float* c;
  int64_t c_stride;
  Finish finish;
  // Whether the caller goes on to the packed matrix that follows b in memory, which is then fetched ahead.
  bool b_continues = false;
  // Whether the rows of a have been through narrow_row() already, for a narrow b.
  bool a_is_narrow = false;
  // Unless 0, a holds small whole multiples of this, and b is from whole_matrix(). Their sums are then exact.
  float a_step = 0;

  // The product for some rows and columns. `column` is a multiple of the panel width, and so is `column_count` unless
  // it reaches the end.
  Gemm part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const {
    const int64_t offset = row * c_stride + column;
    return {row_count,
            depth,
            column_count,
            a + row * a_stride,
            a_stride,
            b.after(depth, column),
            c + offset,
            c_stride,
            finish.at(offset, column),
            column + column_count < columns};
  }
};
void gemm(const Gemm& product);

}  // namespace inferry::cpu
