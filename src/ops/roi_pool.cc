#include "ops/roi_pool.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// The input cells of one bin, on one axis.
struct Bin {
  int64_t first;
  int64_t last;
};

Bin bin_of(const RoiPool& op, float from, float to, int64_t bin, int64_t bins, int64_t size) {
  const auto inside = [&](float cell) { return std::clamp<int64_t>(to_integer<int64_t>(cell), 0, size); };
  const auto edge = [&](int64_t index, float length) {
    return static_cast<float>(index) * (length / static_cast<float>(bins));
  };
  if (op.groups == 0) {
    const float start = std::round(from * op.scale);
    const float length = std::max(std::round(to * op.scale) - start + 1, 1.0F);
    return {inside(start + std::floor(edge(bin, length))), inside(start + std::ceil(edge(bin + 1, length)))};
  }
  const float start = std::round(from) * op.scale;
  const float length = std::max((std::round(to) + 1) * op.scale - start, 0.1F);
  return {inside(std::floor(start + edge(bin, length))), inside(std::ceil(start + edge(bin + 1, length)))};
}

// `image` points at the first channel that the bin reads.
void pool_bin(const RoiPool& op, const float* image, const Shape& shape, Bin rows, Bin columns, std::span<float> out) {
  const bool takes_max = op.groups == 0;
  const int64_t step = takes_max ? 1 : op.groups * op.groups;
  if (takes_max) std::ranges::fill(out, std::numeric_limits<float>::lowest());
  for (int64_t row = rows.first; row < rows.last; ++row) {
    for (int64_t column = columns.first; column < columns.last; ++column) {
      const float* pixel = image + (row * shape[2] + column) * shape[3];
      for (int64_t c = 0; c < std::ssize(out); ++c) {
        out[c] = takes_max ? std::max(out[c], pixel[c]) : out[c] + pixel[c * step];
      }
    }
  }
  if (takes_max) return;
  for (float& value : out) value /= static_cast<float>((rows.last - rows.first) * (columns.last - columns.first));
}

}  // namespace

void RoiPool::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_rank(x, 4, "the input");
  require_rank(in.input(2), 1, "the batch indices");
  require_dims(in.input(1), {in.input(2).dims[0], 4}, "the regions");
  require_element(x, ElementType::f32, "the input");
  require_element(in.input(1), ElementType::f32, "the regions");
  require_element(in.input(2), ElementType::i64, "the batch indices");
  if (std::min(height, width) < 1 || groups < 0 || std::max({height, width, groups}) > INT32_MAX) {
    throw invalid("a region cannot have {}x{} bins in {} groups", height, width, groups);
  }
  const int64_t per_output = std::max<int64_t>(groups * groups, 1);
  if (x.dims[3].fixed().value_or(0) % per_output != 0) {
    throw invalid("{} channels do not divide into {}x{} groups", to_string(x.dims[3]), groups, groups);
  }
  in.output(ElementType::f32, {in.input(1).dims[0], height, width, floor_div(x.dims[3], per_output)});
}

void RoiPool::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const int64_t channels = io.output().dim(3);
  io.parallel_for(io.output().dim(0), [&](int64_t index, int /*worker*/) {
    const int64_t batch = io.input(2).data<int64_t>()[index];
    const float* region = io.input(1).data<float>() + index * 4;
    float* out = io.output().data<float>() + index * height * width * channels;
    std::fill_n(out, height * width * channels, 0.0F);
    if (batch < 0 || batch >= x.dim(0)) return;
    const float* image = x.data<float>() + batch * x.shape().count(1, 4);
    for (int64_t row = 0; row < height; ++row) {
      const Bin rows = bin_of(*this, region[1], region[3], row, height, x.dim(1));
      for (int64_t column = 0; column < width; ++column, out += channels) {
        const Bin columns = bin_of(*this, region[0], region[2], column, width, x.dim(2));
        if (rows.last <= rows.first || columns.last <= columns.first) continue;
        const int64_t group = row * groups / height * groups + column * groups / width;
        pool_bin(*this, image + group, x.shape(), rows, columns, {out, static_cast<size_t>(channels)});
      }
    }
  });
}

}  // namespace inferry
