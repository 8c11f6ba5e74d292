#pragma once

#include <cstdint>
#include <span>

namespace inferry::cpu {

// `rows` runs of `width` floats, and where they go.
struct RowMove {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t to_stride;
  int64_t rows;
  int64_t width;
};
void copy_rows(const RowMove& move);
// Fills each row of the target with the first float of the source's.
void repeat_each(const RowMove& move);
void add_rows(const RowMove& move);
// Row i goes to column i.
void transpose_rows(const RowMove& move);

enum class Combine : uint8_t { sum, min, max };

// out = scale * the rows combined element by element. There is at least one row, and `out` may be one of them.
void combine_rows(Combine how, std::span<const float* const> rows, int64_t width, float scale, float* out);

// out = the sum of the rows, each times its weight.
void blend_rows(std::span<const float* const> rows, const float* weights, int64_t width, float* out);

}  // namespace inferry::cpu
