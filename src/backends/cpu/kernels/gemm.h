#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/kernels/finish.h"
#include "base/function_ref.h"
#include "inferry/tensor.h"

namespace inferry::cpu {

// A packed matrix of `depth` by `columns` is a series of panels, each `depth` rows of isa().panel_width columns. The
// last panel is only as many vectors wide as it needs, and is padded with zeros. A panel that starts at column j
// therefore starts j * depth floats in.
int64_t packed_size(int64_t depth, int64_t columns);
// Calls visit(first column, padded width) for each panel.
void for_each_panel(int64_t columns, FunctionRef<void(int64_t, int64_t)> visit);

// How a packed matrix holds its numbers: as they are, as in narrow.h, or as in pairing.h.
enum class Form : uint8_t { floats, narrow, balanced };

// In the last two forms, each row of a and each column of b is followed by the float that scales its sums back, and
// then by its correction for paired products.
inline constexpr int64_t kTrailerWords = 2;

// The words that hold `depth` numbers, and those with their trailer.
constexpr int64_t words_for(Form form, int64_t depth) { return form == Form::narrow ? (depth + 1) / 2 : depth; }
constexpr int64_t stored_depth(Form form, int64_t depth) {
  return words_for(form, depth) + (form == Form::floats ? 0 : kTrailerWords);
}

// The type of a tensor of packed matrices tells their form.
constexpr ElementType type_for(Form form) {
  if (form == Form::floats) return ElementType::f32;
  return form == Form::narrow ? ElementType::i32 : ElementType::u32;
}

// Packed matrices, one after another. Balanced ones are followed by their balances, from the last matrix's to the
// first's.
struct Packed {
  Packed(const float* words, Form held = Form::floats) : data(words), form(held) {}
  Packed(const Tensor& tensor) : data(static_cast<const float*>(tensor.raw())), balance_end(data + tensor.size()) {
    for (const Form held : {Form::narrow, Form::balanced}) form = tensor.type() == type_for(held) ? held : form;
  }

  // What follows `count` matrices of this size.
  Packed after(int64_t depth, int64_t columns, int64_t count) const {
    Packed rest = *this;
    rest.data += count * packed_size(stored_depth(form, depth), columns);
    if (form == Form::balanced && balance_end != nullptr) rest.balance_end -= count * depth;
    return rest;
  }
  // `column` is a multiple of the panel width.
  Packed from_column(int64_t depth, int64_t column) const {
    Packed rest = *this;
    rest.data += stored_depth(form, depth) * column;
    return rest;
  }

  const float* data;
  const float* balance_end = nullptr;
  Form form = Form::floats;
};

// Rows of `depth` floats, and where they go in another form, with their trailers. `out` may be `x`.
struct RowsToPrepare {
  const float* x;
  int64_t x_stride;
  float* out;
  int64_t out_stride;
  int64_t rows;
  int64_t depth;

  RowsToPrepare part(int64_t first, int64_t most) const {
    return {x + first * x_stride, x_stride, out + first * out_stride, out_stride, std::min(most, rows - first), depth};
  }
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
// Each panel is followed by room for `spare_rows`.
void pack(const MatrixSource& source, float* packed, int64_t spare_rows = 0);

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
  // Whether the rows of a are in the form of b already.
  bool a_is_prepared = false;
  // Unless 0, a holds small whole multiples of this, and b is from whole_matrix(). Their sums are then exact.
  float a_step = 0;
  // Whether a lone row takes the columns in reverse. Done every other time, it finds the first of them in the cache.
  bool from_the_end = false;

  // The product for some rows and columns. `column` is a multiple of the panel width, and so is `column_count` unless
  // it reaches the end.
  Gemm part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const {
    const int64_t offset = row * c_stride + column;
    return {row_count,
            depth,
            column_count,
            a + row * a_stride,
            a_stride,
            b.from_column(depth, column),
            c + offset,
            c_stride,
            finish.at(offset, column),
            column + column_count < columns};
  }
};
void gemm(const Gemm& product);

}  // namespace inferry::cpu
