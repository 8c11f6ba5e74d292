#include "ops/resample.h"

#include <numbers>

#include "base/errors.h"
#include "ops/numbers.h"
#include "ops/resize.h"
#include "ops/rules.h"

namespace inferry {
namespace {

using enum ElementType;
using Taps = std::vector<ResizeTap>;

float radius_of(Filter filter) {
  switch (filter) {
    case Filter::keys_cubic:
    case Filter::mitchell_cubic: return 2;
    case Filter::gaussian: return 1.5F;
    case Filter::lanczos3: return 3;
    case Filter::lanczos5: return 5;
    default: return 1;
  }
}

// Mitchell and Netravali's family of cubics.
float cubic(float x, float b, float c) {
  if (x < 1) return (((12 - 9 * b - 6 * c) * x + 12 * b + 6 * c - 18) * x * x + 6 - 2 * b) / 6;
  return ((((-b - 6 * c) * x + 6 * b + 30 * c) * x - 12 * b - 48 * c) * x + 8 * b + 24 * c) / 6;
}

float weight_of(Filter filter, float distance) {
  const float radius = radius_of(filter);
  if (distance >= radius) return 0;
  const auto sinc = [](float x) {
    return x == 0 ? 1 : std::sin(std::numbers::pi_v<float> * x) / (std::numbers::pi_v<float> * x);
  };
  switch (filter) {
    case Filter::box: return distance == 0.5F ? 0.5F : static_cast<float>(distance < 0.5F);
    case Filter::triangle: return 1 - distance;
    case Filter::keys_cubic: return cubic(distance, 0, 0.5F);
    case Filter::mitchell_cubic: return cubic(distance, 1.0F / 3, 1.0F / 3);
    case Filter::gaussian: return std::exp(-2 * distance * distance);
    default: return sinc(distance) * sinc(distance / radius);
  }
}

int64_t cell_at(float position, int64_t size) {
  return std::clamp<int64_t>(to_integer<int64_t>(position), 0, size - 1);
}

// What lies beyond the end counts as the last cell.
Taps area_taps(float from, float to, float step, int64_t size) {
  if (step == 0) return {{cell_at(from, size), 1}};
  Taps taps;
  for (int64_t cell = cell_at(from, size); cell < size && static_cast<float>(cell) < to; ++cell) {
    const float end = cell == size - 1 ? to : std::min(to, static_cast<float>(cell + 1));
    taps.push_back({cell, (end - std::max(from, static_cast<float>(cell))) / step});
  }
  return taps;
}

Taps filter_taps(Filter filter, float centre, float stretch, int64_t size) {
  if (!(centre >= 0 && centre <= static_cast<float>(size))) return {};
  const float reach = radius_of(filter) * stretch;
  const int64_t last = cell_at(std::floor(centre + reach - 0.5F), size);
  Taps taps;
  float total = 0;
  for (int64_t cell = cell_at(std::ceil(centre - reach - 0.5F), size); cell <= last; ++cell) {
    taps.push_back({cell, weight_of(filter, std::fabs((static_cast<float>(cell) + 0.5F - centre) * (1 / stretch)))});
    total += taps.back().weight;
  }
  for (ResizeTap& tap : taps) tap.weight = total == 0 ? 0 : tap.weight / total;
  return taps;
}

// Where one output cell of a crop falls on one axis.
struct Sample {
  bool inside;
  int64_t low;
  int64_t high;
  float fraction;
};

Sample sample_of(float from, float to, int64_t cell, int64_t cells, int64_t size, bool nearest) {
  const auto last = static_cast<float>(size - 1);
  float at = cells > 1 ? from * last + static_cast<float>(cell) * ((to - from) * last / static_cast<float>(cells - 1))
                       : 0.5F * (from + to) * last;
  if (size == 0 || !(at >= 0 && at <= last)) return {};
  if (nearest) at = std::round(at);
  return {true, cell_at(at, size), cell_at(std::ceil(at), size), at - std::floor(at)};
}

}  // namespace

void Resample::infer(Infer& in) const {
  Dims dims = in.input(0).dims;
  require_axis(axis, in.input(0).rank());
  for (const int index : {0, 2, 3}) require_element(in.input(index), f32, "an input");
  for (const int index : {2, 3}) require_one_element(in.input(index), "each of step and offset");
  if (dims[axis] == 0) throw invalid("axis {} of shape {} is empty", axis, to_string(dims));
  const std::optional<Dims> size = index_vector(in.input(1), 1, "the size");
  dims[axis] = size ? size->front() : Dim::unknown();
  in.output(f32, std::move(dims));
}

void Resample::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const int64_t size = x.dim(axis);
  const int64_t cells = io.output().dim(axis);
  const int64_t blocks = x.shape().count(0, axis);
  const int64_t width = x.shape().count(axis + 1, x.rank());
  const float step = *io.input(2).data<float>();
  const float offset = *io.input(3).data<float>();
  if (!(step >= 0) || !std::isfinite(step)) throw invalid("a picture cannot be sampled in steps of {}", step);
  for (int64_t cell = 0; cell < cells; ++cell) {
    const auto at = [&](float within) { return (static_cast<float>(cell) + within) * step + offset; };
    const Taps taps = filter == Filter::area
                          ? area_taps(at(0), at(1), step, size)
                          : filter_taps(filter, at(0.5F), antialias ? std::max(step, 1.0F) : 1, size);
    for (int64_t block = 0; block < blocks; ++block) {
      float* out = io.output().data<float>() + (block * cells + cell) * width;
      std::fill_n(out, width, 0.0F);
      for (const ResizeTap& tap : taps) {
        const float* row = x.data<float>() + (block * size + tap.index) * width;
        for (int64_t i = 0; i < width; ++i) out[i] += tap.weight * row[i];
      }
    }
  }
}

void CropAndResize::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_rank(x, 4, "the input");
  require_rank(in.input(2), 1, "the batch indices");
  require_dims(in.input(1), {in.input(2).dims[0], 4}, "the boxes");
  for (const int index : {0, 1, 2}) require_element(in.input(index), index == 2 ? i64 : f32, "an input");
  const Dims sizes = index_vector(in.input(3), 2, "the sizes").value_or(unknown_dims(2));
  in.output(f32, {in.input(1).dims[0], sizes[0], sizes[1], x.dims[3]});
}

void CropAndResize::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const Shape& shape = io.output().shape();
  const int64_t channels = x.dim(3);
  auto* out = io.output().data<float>();
  const auto* box = io.input(1).data<float>();
  const auto mix = [](float a, float b, float fraction) { return fraction == 0 ? a : a + (b - a) * fraction; };
  for (const int64_t batch : io.input(2).values<int64_t>()) {
    if (batch < 0 || batch >= x.dim(0)) {
      throw invalid("batch index {} is outside [0, {})", batch, x.dim(0)).with_remedy("Check the boxes' indices.");
    }
    for (int64_t row = 0; row < shape[1]; ++row) {
      const Sample down = sample_of(box[0], box[2], row, shape[1], x.dim(1), nearest);
      const float* top = x.data<float>() + (batch * x.dim(1) + down.low) * x.dim(2) * channels;
      const float* bottom = top + (down.high - down.low) * x.dim(2) * channels;
      for (int64_t column = 0; column < shape[2]; ++column) {
        const Sample across = sample_of(box[1], box[3], column, shape[2], x.dim(2), nearest);
        for (int64_t channel = 0; channel < channels; ++channel) {
          const auto along = [&](const float* line) {
            return mix(line[across.low * channels + channel], line[across.high * channels + channel], across.fraction);
          };
          *out++ = down.inside && across.inside ? mix(along(top), along(bottom), down.fraction) : outside;
        }
      }
    }
    box += 4;
  }
}

}  // namespace inferry
