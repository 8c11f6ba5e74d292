#include <cmath>
#include <numbers>

#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/ragged.h"
#include "ops/search.h"
#include "ops/spectrum.h"

namespace inferry::openvino {
namespace {

// The steps of Mask R-CNN, as Open Model Zoo's instance segmentation models have them. Boxes include their last pixel.

using enum ElementType;

Value last_pixel(Builder& b) { return b.constant(Tensor::vector<float>({0, 0, 1, 1})); }

Value moved_boxes(Builder& b, Value corners, Value deltas, float largest_size_delta) {
  const Value outer = decode_boxes(b, deltas, to_centred(b, add(b, corners, last_pixel(b))), largest_size_delta);
  return sub(b, outer, last_pixel(b));
}

// The first `count` rows at these positions, and zeros if there are too few.
Value leading_rows(Builder& b, Value x, Value places, int64_t count) {
  return with_length(b, gather(b, x, slice(b, places, 0, 0, count), 0), 0, integer(b, count));
}

Value prior_grid(Builder& b, IrNode& n) {
  const Value map = n.input_of_rank(1, 4, 4);
  const Value picture = n.input_of_rank(2, 4, 4);
  Values steps;
  for (const int axis : {3, 2}) {
    const int64_t cells = n.integer(axis == 3 ? "w" : "h", 0);
    if (cells != 0) require_size(b, map, axis, integer(b, cells));
    const float step = n.real(axis == 3 ? "stride_x" : "stride_y", 0);
    steps.push_back(step != 0 ? scalar(b, f32, step)
                              : div(b, cast(b, size_of(b, picture, axis), f32), cast(b, size_of(b, map, axis), f32)));
  }
  const Value shapes = n.input_of_rank(0, 2, 2);
  const Value anchors =
      anchor_grid(b, shapes, size_of(b, map, 2), size_of(b, map, 3), join_sizes(b, steps), {0.5, 0.5});
  return n.flag("flatten", true) ? anchors : split_axis(b, anchors, 0, {sizes_of(b, map, 2, 4), size_of(b, shapes, 0)});
}

Values generate_proposals(Builder& b, IrNode& n) {
  const Value limits = sub(b, gather(b, n.input_of_rank(0, 1, 1), integers(b, {1, 0, 1, 0}), 0), 1);
  const Value deltas = reshape(b, move_axis(b, n.input_of_rank(2, 3, 3), 0, 2), {-1, 4});
  const Value corners =
      clip(b, moved_boxes(b, n.input_of_rank(1, 2, 2), deltas, std::log(1000.0F / 16)), zero(b, f32), limits);
  const Value sides = slice(b, to_centred(b, add(b, corners, last_pixel(b))), 1, 2, 4);
  const Value is_small =
      binary(b, BinaryKind::less, squeeze(b, reduce(b, ReduceKind::min, sides, {1}), {1}), n.real("min_size"));
  const Value scores =
      select(b, is_small, zero(b, f32), reshape(b, move_axis(b, n.input_of_rank(3, 3, 3), 0, 2), {-1}));

  const int64_t most = n.count("post_nms_count");
  const Value order = best_first(b, unsqueeze(b, scores, {0}), n.count("pre_nms_count"));
  const Value everyone = filled(b, boolean, 1, shape_of(b, unsqueeze(b, order, {1})));
  const Value kept = unsuppressed(b, gather(b, corners, order, 0), everyone, n.real("nms_threshold"), most);
  const Value places = compress(b, squeeze(b, order, {0}), squeeze(b, kept, {0}), 0);
  return {leading_rows(b, corners, places, most), leading_rows(b, scores, places, most)};
}

Value best_regions(Builder& b, IrNode& n) {
  const Value order = sorting_order(b, n.input_of_rank(1, 1, 1), true);
  return leading_rows(b, n.input_of_rank(0, 2, 2), order, n.count("max_rois"));
}

// A region is pooled from the level of the pyramid that suits its size, where the third suits 224 pixels.
Values region_features(Builder& b, IrNode& n) {
  const Value regions = n.input_of_rank(0, 2, 2);
  const Integers shrinkings = n.integers("pyramid_scales");
  const int levels = n.input_count() - 1;
  if (std::ssize(shrinkings) < levels)
    throw invalid("it has {} pyramid_scales for {} levels", shrinkings.size(), levels);
  const Value area = squeeze(b, reduce(b, ReduceKind::product, slice(b, to_centred(b, regions), 1, 2, 4), {1}), {1});
  const Value octaves =
      div(b, unary(b, UnaryKind::log, add(b, div(b, unary(b, UnaryKind::sqrt, area), 224), 1e-6)), std::numbers::ln2);
  const Value suited = clip(b, unary(b, UnaryKind::floor, add(b, octaves, 2)), 0, levels - 1);
  const Value own_level = select(b, less(b, zero(b, f32), area), suited, scalar(b, f32, -1));

  const int64_t side = n.count("output_size");
  RoiAlign op{.height = side, .width = side, .samples = n.integer("sampling_ratio"), .half_pixel = n.flag("aligned")};
  const Value channels = size_of(b, n.input_of_rank(1, 4, 4), 1);
  Value features = filled(b, f32, 0, join_sizes(b, {size_of(b, regions, 0), integers(b, {side, side}), channels}));
  for (int level = 0; level < levels; ++level) {
    const Value places = squeeze(b, b.emit(NonZero{}, {binary(b, BinaryKind::equal, own_level, level)}), {0});
    op.scale = 1 / static_cast<float>(shrinkings[level]);
    // A region is at least one cell large, even if it is aligned.
    const Value own = gather(b, regions, places, 0);
    const Value low = slice(b, own, 1, 0, 2);
    const Value wide =
        concat(b, {low, binary(b, BinaryKind::max, slice(b, own, 1, 2, 4), add(b, low, 1 / op.scale))}, 1);
    const Value pooled =
        b.emit(op, {to_channels_last(b, n.input(level + 1)), wide, filled(b, i64, 0, shape_of(b, places))});
    features = b.emit(ScatterND{}, {features, unsqueeze(b, places, {1}), pooled});
  }
  return {to_channels_first(b, features), regions};
}

// Boxes, classes and scores: by class, unless there are too many, and then the best first.
Values detections(Builder& b, IrNode& n) {
  n.ignore("class_agnostic_box_regression");  // OpenVINO does not heed these two.
  n.input(3);
  const Value regions = n.input_of_rank(0, 2, 2);
  const auto by_class = [&](Value x) { return slice(b, move_axis(b, x, 1, 0), 0, 1, INT64_MAX); };
  const Value scores = by_class(n.input_of_rank(2, 2, 2));
  const Value deltas = by_class(split_axis(b, n.input_of_rank(1, 2, 2), 1, n.count("num_classes")));
  const Value weights = b.constant(Tensor::vector(n.reals("deltas_weights")));
  const Value corners =
      binary(b, BinaryKind::max, moved_boxes(b, regions, div(b, deltas, weights), n.real("max_delta_log_wh")), 0);

  const Value narrowest = reduce(b, ReduceKind::min, slice(b, to_centred(b, regions), 1, 2, 4), {1});
  const Value real_scores = select(b, less(b, zero(b, f32), squeeze(b, narrowest, {1})), scores, zero(b, f32));
  // Each class has boxes of its own, and so counts as a picture.
  const Value rows =
      b.emit(NonMaxSuppression{},
             {add(b, corners, last_pixel(b)), unsqueeze(b, real_scores, {1}), integer(b, n.count("post_nms_count")),
              scalar(b, f32, n.real("nms_threshold")), scalar(b, f32, n.real("score_threshold"))});
  const Value places = gather(b, rows, integers(b, {0, 2}), 1);
  const Value own_scores = b.emit(GatherND{}, {scores, places});
  const int64_t most = n.count("max_detections_per_image");
  const Value count = size_of(b, rows, 0);
  const Value order =
      select(b, less(b, integer(b, most), count), sorting_order(b, own_scores, true), positions(b, count));
  return {leading_rows(b, b.emit(GatherND{}, {corners, places}), order, most),
          leading_rows(b, cast(b, add(b, pick(b, rows, 1, 0), 1), i32), order, most),
          leading_rows(b, own_scores, order, most)};
}

constexpr auto kRules = std::to_array<Rule>({
    {"ExperimentalDetectronDetectionOutput", detections},
    {"ExperimentalDetectronGenerateProposalsSingleImage", generate_proposals},
    {"ExperimentalDetectronPriorGridGenerator", prior_grid},
    {"ExperimentalDetectronROIFeatureExtractor", region_features},
    {"ExperimentalDetectronTopKROIs", best_regions},
});

}  // namespace

Rules detectron_rules() { return kRules; }

}  // namespace inferry::openvino
