#include "ops/detection.h"

#include <cmath>

#include "base/errors.h"
#include "ops/rules.h"

namespace inferry {
namespace {

using enum ElementType;

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}
  float area() const { return (bottom - top) * (right - left); }
};

// Intersection over union.
float overlap_of(const Box& a, const Box& b) {
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  return height > 0 && width > 0 ? height * width / (a.area() + b.area() - height * width) : 0;
}

// A region's cell may take this many samples along each side.
constexpr int64_t kMaxSamples = 4096;

// The two input cells around a sample, on one axis.
struct Between {
  int64_t low;
  int64_t high;
  float fraction;
};

// One axis of a region.
struct RegionAxis {
  float start;
  float cell_size;
  int64_t samples;

  RegionAxis(const RoiAlign& op, float from, float to, int64_t cells) {
    const float shift = op.half_pixel ? 0.5F : 0.0F;
    start = from * op.scale - shift;
    const float length = to * op.scale - shift - start;
    cell_size = (op.half_pixel ? length : std::max(length, 1.0F)) / static_cast<float>(cells);
    if (!std::isfinite(cell_size) || (op.samples == 0 && cell_size > kMaxSamples)) {
      throw invalid("a region reaches from {} to {}", from, to).with_remedy("Keep the regions near the picture.");
    }
    samples = op.samples > 0 ? op.samples : static_cast<int64_t>(std::ceil(std::max(cell_size, 0.0F)));
  }

  // Leaves out the samples that fall outside an input of this size.
  std::span<Between> samples_of(int64_t cell, int64_t size, Between* out) const {
    size_t count = 0;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const float at = start + static_cast<float>(cell) * cell_size +
                       (static_cast<float>(sample) + 0.5F) * cell_size / static_cast<float>(samples);
      if (size == 0 || !(at >= -1) || at > static_cast<float>(size)) continue;
      const int64_t low = std::min(static_cast<int64_t>(std::max(at, 0.0F)), size - 1);
      out[count++] =
          low == size - 1 ? Between{low, low, 0} : Between{low, low + 1, std::max(at, 0.0F) - static_cast<float>(low)};
    }
    return {out, count};
  }
};

void pool_cell(bool takes_max, const float* image, int64_t width, std::span<const Between> rows,
               std::span<const Between> columns, int64_t samples, std::span<float> out) {
  const bool all_inside = samples > 0 && std::ssize(rows) * std::ssize(columns) == samples;
  std::ranges::fill(out, takes_max && all_inside ? -INFINITY : 0.0F);
  const auto take = [&](int64_t row, int64_t column, float weight) {
    const float* pixel = image + (row * width + column) * std::ssize(out);
    for (float& value : out) value = takes_max ? std::max(value, weight * *pixel++) : value + weight * *pixel++;
  };
  for (const Between& y : rows) {
    for (const Between& x : columns) {
      take(y.low, x.low, (1 - y.fraction) * (1 - x.fraction));
      take(y.low, x.high, (1 - y.fraction) * x.fraction);
      take(y.high, x.low, y.fraction * (1 - x.fraction));
      take(y.high, x.high, y.fraction * x.fraction);
    }
  }
  if (takes_max || samples == 0) return;
  for (float& value : out) value /= static_cast<float>(samples);
}

}  // namespace

void suppress_overlaps(const float* boxes, const float* scores, float overlap, int64_t most,
                       std::vector<int64_t>& candidates) {
  std::ranges::stable_sort(candidates, std::greater(), [&](int64_t box) { return scores[box]; });
  std::vector<Box> kept;
  for (const int64_t candidate : candidates) {
    if (std::ssize(kept) >= most) break;
    const Box box(boxes + candidate * 4);
    if (std::ranges::any_of(kept, [&](const Box& other) { return overlap_of(box, other) > overlap; })) continue;
    candidates[kept.size()] = candidate;
    kept.push_back(box);
  }
  candidates.resize(kept.size());
}

void NonMaxSuppression::infer(Infer& in) const {
  const Type& scores = in.input(1);
  require_rank(scores, 3, "the scores");
  require_dims(in.input(0), {scores.dims[0], scores.dims[2], 4}, "the boxes");
  require_element(in.input(0), f32, "the boxes");
  require_element(scores, f32, "the scores");
  for (int index = 2; index < std::max(in.input_count(), 4); ++index) {
    require_element(in.input(index), index == 2 ? i64 : f32, "a limit");
    require_dims(in.input(index), {}, "a limit");
  }
  in.output(i64, {Dim::unknown(), 3});
}

void NonMaxSuppression::evaluate(Eval& io) const {
  const Tensor& scores = io.input(1);
  const int64_t most = *io.input(2).data<int64_t>();
  const float overlap = *io.input(3).data<float>();
  const int64_t count = scores.dim(2);
  std::vector<int64_t> rows;
  std::vector<int64_t> candidates;
  for (int64_t line = 0; line * count < scores.size(); ++line) {
    const int64_t batch = line / scores.dim(1);
    const float* score = scores.data<float>() + line * count;
    candidates.clear();
    for (int64_t box = 0; box < count; ++box) {
      if (io.input_count() > 4 ? score[box] > *io.input(4).data<float>() : !std::isnan(score[box]))
        candidates.push_back(box);
    }
    suppress_overlaps(io.input(0).data<float>() + batch * count * 4, score, overlap, most, candidates);
    for (const int64_t kept : candidates) rows.insert(rows.end(), {batch, line % scores.dim(1), kept});
  }
  io.output() = Tensor::of({std::ssize(rows) / 3, 3}, rows);
}

void SoftSuppression::infer(Infer& in) const {
  require_rank(in.input(1), 1, "the scores");
  require_dims(in.input(0), {in.input(1).dims[0], 4}, "the boxes");
  for (int index = 0; index < 4; ++index) require_element(in.input(index), index == 2 ? i64 : f32, "an input");
  for (const int index : {2, 3}) require_dims(in.input(index), {}, "a limit");
  if (!(sigma > 0)) throw invalid("sigma cannot be {}", sigma);
  const Dim count = Dim::unknown();
  in.output(i64, {count});
  in.output(f32, {count});
}

void SoftSuppression::evaluate(Eval& io) const {
  const auto box = [&](int64_t index) { return Box(io.input(0).data<float>() + index * 4); };
  const float least = *io.input(3).data<float>();
  std::vector<std::pair<float, int64_t>> left;
  for (const float score : io.input(1).values<float>()) left.emplace_back(score, std::ssize(left));
  std::vector<int64_t> taken;
  std::vector<float> scores;
  while (std::ssize(taken) < *io.input(2).data<int64_t>()) {
    std::erase_if(left, [&](const auto& entry) { return !(entry.first > least); });
    if (left.empty()) break;
    const auto best = std::ranges::max_element(left, {}, [](const auto& entry) { return entry.first; });
    scores.push_back(best->first);
    taken.push_back(best->second);
    left.erase(best);
    for (auto& [score, index] : left) {
      const float overlap = overlap_of(box(index), box(taken.back()));
      score *= std::exp(-0.5F / sigma * overlap * overlap);
    }
  }
  io.output(0) = Tensor::vector(taken);
  io.output(1) = Tensor::vector(scores);
}

void RoiAlign::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_rank(x, 4, "the input");
  require_rank(in.input(2), 1, "the batch indices");
  require_dims(in.input(1), {in.input(2).dims[0], 4}, "the regions");
  require_element(x, f32, "the input");
  require_element(in.input(1), f32, "the regions");
  require_element(in.input(2), i64, "the batch indices");
  if (samples < 0 || samples > kMaxSamples) throw invalid("a cell cannot take {} samples on each side", samples);
  in.output(f32, {in.input(1).dims[0], height, width, x.dims[3]});
}

void RoiAlign::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const int64_t channels = x.dim(3);
  auto* buffers = io.scratch<Between>(2 * kMaxSamples);
  auto* out = io.output().data<float>();
  const auto* region = io.input(1).data<float>();
  for (const int64_t batch : io.input(2).values<int64_t>()) {
    if (batch < 0 || batch >= x.dim(0)) {
      throw invalid("batch index {} is outside [0, {})", batch, x.dim(0)).with_remedy("Check the regions' indices.");
    }
    const float* image = x.data<float>() + batch * x.shape().count(1, 4);
    const RegionAxis across(*this, region[0], region[2], width);
    const RegionAxis down(*this, region[1], region[3], height);
    region += 4;
    for (int64_t row = 0; row < height; ++row) {
      const std::span<Between> rows = down.samples_of(row, x.dim(1), buffers);
      for (int64_t column = 0; column < width; ++column, out += channels) {
        pool_cell(takes_max, image, x.dim(2), rows, across.samples_of(column, x.dim(2), buffers + kMaxSamples),
                  down.samples * across.samples, {out, static_cast<size_t>(channels)});
      }
    }
  }
}

}  // namespace inferry
