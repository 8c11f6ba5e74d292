#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/cumulate.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/ragged.h"
#include "ops/resample.h"
#include "ops/roi_pool.h"
#include "ops/subscript.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

// Rows of picture, class and box, with their scores and their number. Before opset 5 there are only the rows.
Values non_max_suppression(Builder& b, IrNode& n) {
  Value boxes = n.input_of_rank(0, 3, 3);
  if (n.choice<bool>("box_encoding", {{"corner", false}, {"center", true}})) boxes = to_corners(b, boxes);
  const Value scores = n.input_of_rank(1, 3, 3);
  const auto limit = [&](int index) { return n.has_input(index) ? cast(b, n.scalar_input(index), f32) : zero(b, f32); };
  if (n.has_input(5) && *b.require_constant(limit(5), "sigma").data<float>() != 0) {
    throw unsupported("soft suppression is not supported");
  }
  const Value most = n.has_input(2) ? n.size_input(2) : integer(b, 0);
  Value rows = b.emit(NonMaxSuppression{}, {boxes, scores, most, limit(3), limit(4)});
  if (n.flag("sort_result_descending", true)) {
    rows = gather(b, rows, sorting_order(b, b.emit(GatherND{}, {scores, rows}), true), 0);
  }
  const ElementType type = n.type("output_type", i64);
  const Value count = sizes_of(b, rows, 0, 1);
  const Value own_scores = unsqueeze(b, b.emit(GatherND{}, {scores, rows}), {1});
  return {cast(b, rows, type), concat(b, {cast(b, slice(b, rows, 1, 0, 2), f32), own_scores}, 1), cast(b, count, type)};
}

// Darknet's output layers. Each anchor has coordinates, an objectness and classes; only the box's size stays raw.
Value region_yolo(Builder& b, IrNode& n) {
  n.ignore("anchors");  // For whoever reads the output.
  const Value x = n.input_of_rank(0, 4, 4);
  const int64_t coordinates = n.count("coords");
  const int64_t width = coordinates + 1 + n.count("classes");
  const bool has_softmax = n.flag("do_softmax", true);
  const Integers mask = n.integers("mask");
  const int64_t anchors = n.integer("num");
  const Value entries = split_axis(b, x, 1, {integer(b, has_softmax ? anchors : std::ssize(mask)), integer(b, width)});
  const auto part = [&](int64_t first, int64_t last) { return slice(b, entries, 2, first, last); };
  const auto squashed = [&](int64_t first, int64_t last) { return unary(b, UnaryKind::sigmoid, part(first, last)); };
  Values parts{squashed(0, 2), part(2, coordinates), squashed(coordinates, has_softmax ? coordinates + 1 : width)};
  if (has_softmax) parts.push_back(b.emit(Softmax{2}, {part(coordinates + 1, width)}));
  const Value y = reshape(b, concat(b, parts, 2), shape_of(b, x));
  const int first = n.axis("axis", 4, 1);
  const int last = n.axis("end_axis", 4, 3);
  return has_softmax ? merge_axes(b, y, first, last + 1) : y;
}

// Rows of picture and corners. From the first whose picture is -1, they pool to zeros.
struct Regions {
  Value x;  // With its channels last.
  Value corners;
  Value owners;
  Value ended;

  Regions(Builder& b, IrNode& n) : x(to_channels_last(b, n.input_of_rank(0, 4, 4))) {
    const Value rows = require_size(b, n.input_of_rank(1, 2, 2), 1, integer(b, 5));
    corners = slice(b, rows, 1, 1, 5);
    owners = cast(b, pick(b, rows, 1, 0), i64);
    ended = cast(b, b.emit(Cumulate{}, {cast(b, binary(b, BinaryKind::equal, owners, -1), i64)}), boolean);
  }
};

Value pool_whole_cells(Builder& b, IrNode& n, const RoiPool& op) {
  const Regions regions(b, n);
  return to_channels_first(
      b, b.emit(op, {regions.x, regions.corners, select(b, regions.ended, integer(b, -1), regions.owners)}));
}

// For corners that are shares of the picture. `crop` takes the inputs of a CropAndResize.
Value crop_rows(Builder& b, IrNode& n, FunctionRef<Value(Value, Value, Value)> crop) {
  const Regions regions(b, n);
  const Value crops = crop(regions.x, gather(b, regions.corners, integers(b, {1, 0, 3, 2}), 1),
                           select(b, regions.ended, integer(b, 0), regions.owners));
  return to_channels_first(b, select(b, with_trailing_rank(b, regions.ended, 4), zero(b, f32), crops));
}

Value roi_pooling(Builder& b, IrNode& n) {
  n.ignore("output_size");  // Writers say the same in up to three ways.
  const Integers sizes = n.integers("output_roi");
  if (!sizes.empty() && sizes.size() != 2) throw invalid("output_roi needs 2 numbers");
  const int64_t height = n.count("pooled_h", sizes.empty() ? 0 : sizes[0]);
  const int64_t width = n.count("pooled_w", sizes.empty() ? 0 : sizes[1]);
  const RoiPool op{height, width, n.real("spatial_scale")};
  if (n.choice<bool>("method", {{"max", true}, {"bilinear", false}})) return pool_whole_cells(b, n, op);
  return crop_rows(b, n, [&](Value x, Value corners, Value owners) {
    return b.emit(CropAndResize{}, {x, corners, owners, integers(b, {height, width})});
  });
}

// Each region is cut into bins, each bin is resized from channels of its own, and the output is their mean.
Value pool_bins_bilinearly(Builder& b, IrNode& n, int64_t side, float scale) {
  constexpr int64_t kMaxBins = 1024;
  const int64_t across = n.count("spatial_bins_x", 1);
  const int64_t down = n.count("spatial_bins_y", 1);
  if (across * down > kMaxBins) throw over_limit("a region cannot have more than {} bins", kMaxBins);
  return crop_rows(b, n, [&](Value x, Value corners, Value owners) {
    const Values maps = split_evenly(b, x, 3, across * down);
    const Value low = mul(b, slice(b, corners, 1, 0, 2), scale);
    const Value bin =
        div(b, sub(b, mul(b, slice(b, corners, 1, 2, 4), scale), low), cast(b, integers(b, {down, across}), f32));
    Value sum;
    for (int64_t at = 0; at < across * down; ++at) {
      const Value place = cast(b, integers(b, {at / across, at % across}), f32);
      const Value box = concat(b, {add(b, low, mul(b, bin, place)), add(b, low, mul(b, bin, add(b, place, 1)))}, 1);
      const Value crop = b.emit(CropAndResize{}, {maps[at], box, owners, integers(b, {side, side})});
      sum = sum ? add(b, sum, crop) : crop;
    }
    return div(b, sum, static_cast<double>(across * down));
  });
}

Value position_sensitive_pooling(Builder& b, IrNode& n) {
  n.ignore("spatial_bins_x");
  n.ignore("spatial_bins_y");
  const int64_t side = n.count("group_size", 1);
  const float scale = n.real("spatial_scale");
  const Value y = n.choice<bool>("mode", {{"average", true}, {"bilinear", false}})
                      ? pool_whole_cells(b, n, {side, side, scale, side})
                      : pool_bins_bilinearly(b, n, side, scale);
  return require_size(b, y, 1, integer(b, n.count("output_dim")));
}

Value roi_align(Builder& b, IrNode& n) {
  enum Alignment : uint8_t { kNone, kAfterScaling, kAroundScaling };
  const Alignment alignment = n.choice<Alignment>(
      "aligned_mode", {{"asymmetric", kNone}, {"half_pixel_for_nn", kAfterScaling}, {"half_pixel", kAroundScaling}});
  n.choice<bool>("mode", {{"avg", true}});
  const RoiAlign op{.height = n.count("pooled_h"),
                    .width = n.count("pooled_w"),
                    .samples = n.integer("sampling_ratio"),
                    .scale = n.real("spatial_scale"),
                    .half_pixel = alignment != kNone};
  const Value regions = alignment == kAroundScaling ? add(b, n.input(1), 0.5) : n.input(1);
  return to_channels_first(b, b.emit(op, {to_channels_last(b, n.input(0)), regions, cast(b, n.input(2), i64)}));
}

constexpr auto kRules = std::to_array<Rule>({
    {"NonMaxSuppression", non_max_suppression},
    {"PSROIPooling", position_sensitive_pooling},
    {"ROIAlign", roi_align},
    {"ROIPooling", roi_pooling},
    {"RegionYolo", region_yolo},
});

}  // namespace

Rules region_rules() { return kRules; }

}  // namespace inferry::openvino
