#pragma once

#include <array>
#include <optional>

#include "graph/builder.h"

namespace inferry {

// The steps of anchor-based detectors, composed from common ops. Boxes are float32 and lie along the last axis, as
// corners (x1, y1, x2, y2) or centred (x, y, width, height).

Value to_centred(Builder& b, Value corners);
Value to_corners(Builder& b, Value centred);

// Corners [rows * columns * k, 4]: each of the k boxes of `shapes` [k, 4], moved to each cell of a grid in turn.
// Cell (column, row) lies at ((column, row) + offset) * step. `step` is [2]; `rows` and `columns` are int64 scalars.
Value anchor_grid(Builder& b, Value shapes, Value rows, Value columns, Value step, std::array<float, 2> offset);

// The shapes of Faster R-CNN's anchors, as corners [ratios * scales, 4] about the centre of the square from 0 to
// `base`. A ratio is height over width.
enum class AnchorRounding : uint8_t {
  none,
  sides,           // To whole pixels, before scaling.
  area_and_sides,  // The square of the width is first rounded down.
};
Value region_anchors(Builder& b, float base, const std::vector<float>& ratios, const std::vector<float>& scales,
                     AnchorRounding rounding);

// Corners, from centred anchors and the deltas that broadcast against them, already multiplied by any variances.
// A delta moves the centre by a share of the anchor's size, and scales that size by its exponential.
Value decode_boxes(Builder& b, Value deltas, Value anchors, std::optional<float> largest_size_delta = {});

// Greedy suppression of corners [batch, n, 4] that are in order, best first. The booleans `members` [batch, classes, n]
// say which compete in each class. A member stays unless its intersection over union with an earlier one that stayed
// exceeds `overlap`, or `most` of its class have stayed. A box with x2 < x1 or y2 < y1 overlaps nothing.
// Gives booleans [batch, n].
Value unsuppressed(Builder& b, Value boxes, Value members, float overlap, int64_t most = INT64_MAX);

// These give int64 positions [batch, k], in which ties keep their order.
// The best of the scores [batch, n]: all n if `most` is not positive.
Value best_first(Builder& b, Value scores, int64_t most);
// All of the booleans [batch, n], the true ones first.
Value true_first(Builder& b, Value flags);

// The rows of x [batch, n, ...] at positions [batch, k].
Value take_rows(Builder& b, Value x, Value places);

}  // namespace inferry
