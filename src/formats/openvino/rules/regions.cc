#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/cumulate.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/ragged.h"
#include "ops/resample.h"
#include "ops/roi_pool.h"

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

// Pools rows of picture and corners. From the first whose picture is -1, the rows give zeros.
template <class PoolRegions>
Value pool_rows(Builder& b, IrNode& n, const PoolRegions& pool_regions) {
  const Value rows = require_size(b, n.input_of_rank(1, 2, 2), 1, integer(b, 5));
  const Value owners = cast(b, pick(b, rows, 1, 0), i64);
  const Value ended = cast(b, b.emit(Cumulate{}, {cast(b, binary(b, BinaryKind::equal, owners, -1), i64)}), boolean);
  const Value x = to_channels_last(b, n.input_of_rank(0, 4, 4));
  return to_channels_first(b, pool_regions(x, slice(b, rows, 1, 1, 5), owners, ended));
}

Value pool_whole_cells(Builder& b, IrNode& n, const RoiPool& op) {
  return pool_rows(b, n, [&](Value x, Value corners, Value owners, Value ended) {
    return b.emit(op, {x, corners, select(b, ended, integer(b, -1), owners)});
  });
}

// The bilinear method takes corners as shares of the picture.
Value roi_pooling(Builder& b, IrNode& n) {
  const Integers sizes = n.integers("output_size");
  if (!sizes.empty() && sizes.size() != 2) throw invalid("output_size needs 2 numbers");
  const int64_t height = n.count("pooled_h", sizes.empty() ? 0 : sizes[0]);
  const int64_t width = n.count("pooled_w", sizes.empty() ? 0 : sizes[1]);
  const RoiPool op{height, width, n.real("spatial_scale")};
  if (n.choice<bool>("method", {{"max", true}, {"bilinear", false}})) return pool_whole_cells(b, n, op);
  return pool_rows(b, n, [&](Value x, Value corners, Value owners, Value ended) {
    const Value crops =
        b.emit(CropAndResize{}, {x, gather(b, corners, integers(b, {1, 0, 3, 2}), 1),
                                 select(b, ended, integer(b, 0), owners), integers(b, {height, width})});
    return select(b, with_trailing_rank(b, ended, 4), zero(b, f32), crops);
  });
}

Value position_sensitive_pooling(Builder& b, IrNode& n) {
  n.choice<bool>("mode", {{"average", true}});
  // These two are for the bilinear mode.
  n.ignore("spatial_bins_x");
  n.ignore("spatial_bins_y");
  const int64_t side = n.count("group_size", 1);
  const Value y = pool_whole_cells(b, n, {side, side, n.real("spatial_scale"), side});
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
