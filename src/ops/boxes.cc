#include "ops/boxes.h"

#include <cmath>

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/search.h"

namespace inferry {
namespace {

using enum ElementType;

constexpr size_t kMaxAnchorShapes = 4096;

std::array<Value, 2> pairs_of(Builder& b, Value boxes) {
  boxes = require_size(b, boxes, normalize_axis(-1, boxes.rank()), integer(b, 4));
  return {slice(b, boxes, -1, 0, 2), slice(b, boxes, -1, 2, 4)};
}

Value corners_around(Builder& b, Value centre, Value size) {
  const Value half = mul(b, size, 0.5);
  return concat(b, {sub(b, centre, half), add(b, centre, half)}, -1);
}

}  // namespace

Value to_centred(Builder& b, Value corners) {
  const auto [low, high] = pairs_of(b, corners);
  return concat(b, {mul(b, add(b, low, high), 0.5), sub(b, high, low)}, -1);
}

Value to_corners(Builder& b, Value centred) {
  const auto [centre, size] = pairs_of(b, centred);
  return corners_around(b, centre, size);
}

Value anchor_grid(Builder& b, Value shapes, Value rows, Value columns, Value step, std::array<float, 2> offset) {
  const auto moves = [&](Value count, int axis, int coordinate) {
    const Value cells = add(b, cast(b, positions(b, count, axis, 4), f32), offset[coordinate]);
    const Value moved = b.constant(Tensor::vector<float>(coordinate == 0 ? std::vector<float>{1, 0, 1, 0}  //
                                                                         : std::vector<float>{0, 1, 0, 1}));
    return mul(b, mul(b, cells, pick(b, step, 0, coordinate)), moved);
  };
  return merge_axes(b, add(b, add(b, moves(rows, 0, 1), moves(columns, 1, 0)), shapes), 0, 3);
}

Value region_anchors(Builder& b, float base, const std::vector<float>& ratios, const std::vector<float>& scales,
                     AnchorRounding rounding) {
  if (ratios.size() * scales.size() > kMaxAnchorShapes) {
    throw over_limit("a cell cannot have more than {} anchors", kMaxAnchorShapes);
  }
  const auto rounded = [&](float side) { return rounding == AnchorRounding::none ? side : std::round(side); };
  std::vector<float> centred;
  for (const float ratio : ratios) {
    const float square = base * base / ratio;
    const float width = rounded(std::sqrt(rounding == AnchorRounding::area_and_sides ? std::floor(square) : square));
    const float height = rounded(width * ratio);
    for (const float scale : scales) centred.insert(centred.end(), {base / 2, base / 2, width * scale, height * scale});
  }
  return to_corners(b, b.constant(Tensor::of({std::ssize(centred) / 4, 4}, centred)));
}

Value decode_boxes(Builder& b, Value deltas, Value anchors, std::optional<float> largest_size_delta) {
  const auto [centre, size] = pairs_of(b, anchors);
  auto [shift, growth] = pairs_of(b, deltas);
  if (largest_size_delta) growth = binary(b, BinaryKind::min, growth, *largest_size_delta);
  return corners_around(b, add(b, mul(b, shift, size), centre), mul(b, unary(b, UnaryKind::exp, growth), size));
}

Value unsuppressed(Builder& b, Value boxes, Value members, float overlap, int64_t most) {
  const auto [low, high] = pairs_of(b, boxes);
  const Value upright = concat(b, {low, binary(b, BinaryKind::max, low, high)}, -1);
  const Value count = size_of(b, boxes, 1);
  const Value ranks = mul(b, cast(b, members, f32), cast(b, sub(b, count, positions(b, count)), f32));
  const Value limit = binary(b, BinaryKind::min, count, integer(b, most));
  const Value kept = b.emit(NonMaxSuppression{}, {upright, ranks, limit, scalar(b, f32, overlap), zero(b, f32)});
  const Value marks =
      b.emit(ScatterND{}, {filled(b, f32, 0, sizes_of(b, boxes, 0, 2)), gather(b, kept, integers(b, {0, 2}), 1),  //
                           filled(b, f32, 1, sizes_of(b, kept, 0, 1))});
  return cast(b, marks, boolean);
}

Value best_first(Builder& b, Value scores, int64_t most) {
  const Value count = size_of(b, scores, 1);
  const Value wanted = most > 0 ? binary(b, BinaryKind::min, count, integer(b, most)) : count;
  return b.emit_all(TopK{1}, {scores, wanted})[1];
}

Value true_first(Builder& b, Value flags) { return best_first(b, cast(b, flags, f32), 0); }

Value take_rows(Builder& b, Value x, Value places) { return b.emit(GatherND{1}, {x, unsqueeze(b, places, {-1})}); }

}  // namespace inferry
