#include <cmath>

#include "formats/mxnet/rules.h"
#include "ops/boxes.h"
#include "ops/detection.h"
#include "ops/indexing.h"
#include "ops/roi_pool.h"
#include "ops/search.h"

namespace inferry::mxnet {
namespace {

using enum ElementType;

Value floats(Builder& b, const std::vector<float>& values) { return b.constant(Tensor::vector(values)); }

std::vector<float> reals_of_length(MxNode& n, const char* name, const std::vector<float>& fallback) {
  std::vector<float> values = n.reals(name, fallback);
  if (values.size() != fallback.size()) n.refuse_value(name);
  return values;
}

bool is_centred(MxNode& n, const char* name, bool fallback) {
  return n.has(name) ? n.choice<bool>(name, {{"corner", false}, {"center", true}}) : fallback;
}

// Each size comes with the first ratio, and each other ratio with the first size.
Value multibox_prior(Builder& b, MxNode& n) {
  const std::vector<float> sizes = n.reals("sizes", {1});
  const std::vector<float> ratios = n.reals("ratios", {1});
  std::vector<float> centred;
  const auto add_shape = [&](float size, float ratio) {
    centred.insert(centred.end(), {0, 0, size * std::sqrt(ratio), size / std::sqrt(ratio)});
  };
  for (const float size : sizes) add_shape(size, ratios.front());
  for (const float ratio : std::span(ratios).subspan(1)) add_shape(sizes.front(), ratio);

  const Value rows = size_of(b, n.input_of_rank(0, 4), 2);
  const Value columns = size_of(b, n.input(0), 3);
  const Value cells = cast(b, join_sizes(b, {columns, rows}), f32);
  // Sizes are shares of the height, also across.
  const Value stretch = tile(b, div(b, cast(b, rows, f32), cells), 0, integer(b, 2));
  const Value shapes = to_corners(b, mul(b, reshape(b, floats(b, centred), {-1, 4}), stretch));
  const std::vector<float> steps = reals_of_length(n, "steps", {-1, -1});
  const std::vector<float> offsets = reals_of_length(n, "offsets", {0.5F, 0.5F});
  const Value step =
      steps[0] > 0 && steps[1] > 0 ? floats(b, {steps[1], steps[0]}) : unary(b, UnaryKind::reciprocal, cells);
  const Value anchors = with_rank(b, anchor_grid(b, shapes, rows, columns, step, {offsets[1], offsets[0]}), 3);
  return n.flag("clip") ? clip(b, anchors, 0, 1) : anchors;
}

// Rows that start with a class, which becomes -1 where `kept` is false.
Value struck_out(Builder& b, Value rows, Value kept) {
  const Value classes = select(b, unsqueeze(b, kept, {2}), slice(b, rows, 2, 0, 1), scalar(b, f32, -1));
  return concat(b, {classes, slice(b, rows, 2, 1, INT64_MAX)}, 2);
}

// Rows of class, score and corners. Those above the threshold come first, and the rest are all -1. The best `nms_topk`
// are sorted, and a suppressed row stays in its place with class -1.
Value multibox_detection(Builder& b, MxNode& n) {
  n.ignore({"background_id"});  // MXNet takes class 0 whatever this says.
  const Value probabilities = slice(b, n.input_of_rank(0, 3, 3), 1, 1, INT64_MAX);
  const Value scores = squeeze(b, reduce(b, ReduceKind::max, probabilities, {1}), {1});
  const Value classes = squeeze(b, cast(b, b.emit(ArgExtreme{1}, {probabilities}), f32), {1});
  const Value deltas = split_axis(b, n.input_of_rank(1, 2, 2), 1, {size_of(b, scores, 1), integer(b, 4)});
  const Value variances = floats(b, reals_of_length(n, "variances", {0.1F, 0.1F, 0.2F, 0.2F}));
  Value boxes = decode_boxes(b, mul(b, deltas, variances), to_centred(b, n.input_of_rank(2, 3, 3)));
  if (n.flag("clip", true)) boxes = clip(b, boxes, 0, 1);

  const Value nothing = scalar(b, f32, -1);
  const Value found = binary(b, BinaryKind::less_equal, scalar(b, f32, n.real("threshold", 0.01F)), scores);
  const Value rows = select(b, unsqueeze(b, found, {2}),
                            concat(b, {unsqueeze(b, classes, {2}), unsqueeze(b, scores, {2}), boxes}, 2), nothing);
  const Value unsorted = take_rows(b, rows, true_first(b, found));
  const float overlap = n.real("nms_threshold", 0.5F);
  const bool across_classes = n.flag("force_suppress");
  const int64_t most = n.integer("nms_topk", -1);
  if (overlap <= 0 || overlap > 1) return unsorted;

  const Value best = take_rows(b, rows, best_first(b, select(b, found, scores, nothing), most));
  const Value best_classes = cast(b, unsqueeze(b, pick(b, best, 2, 0), {1}), i64);
  const Value members =
      across_classes ? less(b, integer(b, -1), best_classes)
                     : binary(b, BinaryKind::equal, best_classes, positions(b, size_of(b, probabilities, 1), 1, 3));
  // An overlap that equals the threshold suppresses too.
  const Value kept = unsuppressed(b, slice(b, best, 2, 2, 6), members, std::nextafter(overlap, 0.0F));
  const Value others = slice(b, unsorted, 1, size_of(b, best, 1), size_of(b, unsorted, 1));
  const Value none = filled(b, boolean, 0, sizes_of(b, others, 0, 2));
  const Value all = concat(b, {struck_out(b, best, kept), struck_out(b, others, none)}, 1);
  return require_size(b, all, 1, size_of(b, rows, 1));
}

// Booleans [batch, classes, n] for the int64 classes [batch, n], whichever numbers they have.
Value class_members(Builder& b, Value classes) {
  const Value all = flattened(b, classes);
  const Value distinct = gather(b, all, b.emit(Unique{}, {all}), 0);
  return binary(b, BinaryKind::equal, unsqueeze(b, classes, {1}), unsqueeze(b, distinct, {1}));
}

// MXNet leaves a box that starts with a negative number as it is, taking it for an empty row.
Value with_format(Builder& b, Value rows, int64_t start, bool centred) {
  const Value boxes = slice(b, rows, 2, start, start + 4);
  const Value changed = select(b, binary(b, BinaryKind::less, slice(b, boxes, 2, 0, 1), 0), boxes,
                               centred ? to_centred(b, boxes) : to_corners(b, boxes));
  return concat(b, {slice(b, rows, 2, 0, start), changed, slice(b, rows, 2, start + 4, INT64_MAX)}, 2);
}

// The rows that survive come first, best first, and the rest are all -1.
Value box_nms(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  const Value rows = merge_axes(b, x, 0, x.rank() - 2);
  const Value nothing = scalar(b, f32, -1);
  const Value scores = pick(b, rows, 2, n.integer("score_index", 1));
  Value valid = less(b, scalar(b, f32, n.real("valid_thresh", 0)), scores);
  const int64_t class_column = n.integer("id_index", -1);
  const Value is_background = binary(b, BinaryKind::equal, pick(b, rows, 2, class_column), n.real("background_id", -1));
  if (class_column >= 0) valid = binary(b, BinaryKind::bit_and, valid, unary(b, UnaryKind::invert, is_background));

  const int64_t most = n.integer("topk", -1);
  const Value order = best_first(b, select(b, valid, scores, scalar(b, f32, -INFINITY)), most);
  const Value best = take_rows(b, rows, order);
  Value members = unsqueeze(b, take_rows(b, valid, order), {1});
  if (!n.flag("force_suppress") && class_column >= 0) {
    members = binary(b, BinaryKind::bit_and, members, class_members(b, cast(b, pick(b, best, 2, class_column), i64)));
  }
  const int64_t start = n.integer("coord_start", 2);
  if (start < 0 || start > INT32_MAX) n.refuse_value("coord_start");
  const bool comes_centred = is_centred(n, "in_format", false);
  const Value boxes = slice(b, best, 2, start, start + 4);
  const Value kept =
      unsuppressed(b, comes_centred ? to_corners(b, boxes) : boxes, members, n.real("overlap_thresh", 0.5F));

  Value result = take_rows(b, select(b, unsqueeze(b, kept, {2}), best, nothing), true_first(b, kept));
  if (is_centred(n, "out_format", false) != comes_centred) result = with_format(b, result, start, !comes_centred);
  result = pad(b, result, 1, integer(b, 0), sub(b, size_of(b, rows, 1), size_of(b, result, 1)), nothing);
  return most == 0 ? x : reshape(b, result, shape_of(b, x));
}

Value box_decode(Builder& b, MxNode& n) {
  const Value spreads = floats(b, {n.real("std0", 1), n.real("std1", 1), n.real("std2", 1), n.real("std3", 1)});
  const Value anchors = is_centred(n, "format", true) ? n.input(1) : to_centred(b, n.input(1));
  const float limit = n.real("clip", -1);
  return decode_boxes(b, mul(b, n.input(0), spreads), anchors, limit > 0 ? std::optional(limit) : std::nullopt);
}

Value box_iou(Builder& b, MxNode& n) {
  const int other_axes = n.input_of_rank(1, 1).rank() - 1;
  const int own_axes = n.input_of_rank(0, 1).rank() - 1;
  std::array boxes{unsqueeze(b, n.input(0), axes_from(own_axes, own_axes + other_axes)), n.input(1)};
  for (Value& box : boxes) {
    box = is_centred(n, "format", false) ? to_corners(b, box) : require_size(b, box, box.rank() - 1, integer(b, 4));
  }
  const auto area_between = [&](Value low, Value high) {
    const Value sides = unary(b, UnaryKind::relu, sub(b, slice(b, high, -1, 2, 4), slice(b, low, -1, 0, 2)));
    return squeeze(b, reduce(b, ReduceKind::product, sides, {-1}), {-1});
  };
  const auto [left, right] = boxes;
  const Value shared = area_between(binary(b, BinaryKind::max, left, right), binary(b, BinaryKind::min, left, right));
  const Value joint = sub(b, add(b, area_between(left, left), area_between(right, right)), shared);
  return select(b, less(b, zero(b, shared.element()), shared), div(b, shared, joint), zero(b, shared.element()));
}

// [batch, anchors * each, height, width] as [batch, height * width * anchors, each].
Value by_anchor(Builder& b, Value x, int64_t anchors, int64_t each) {
  return merge_axes(b, split_axis(b, to_channels_last(b, x), 3, {integer(b, anchors), integer(b, each)}), 1, 4);
}

// A box includes the pixel at its second corner.
Value one_pixel(Builder& b) { return floats(b, {0, 0, 1, 1}); }

// Boxes [batch, n, 4] inside the picture, and scores [batch, n], which are -1 for a box that is too small or that
// comes from the padding. `pictures` is [batch, 1, 3]: height, width and scale.
std::pair<Value, Value> proposal_candidates(Builder& b, MxNode& n, Value pictures) {
  const auto stride = static_cast<float>(n.count("feature_stride", 16));
  const Value shapes = region_anchors(b, stride, n.reals("ratios", {0.5F, 1, 2}), n.reals("scales", {4, 8, 16, 32}),
                                      AnchorRounding::area_and_sides);
  const int64_t count = shapes.dim(0).value();
  const Value odds = require_size(b, n.input_of_rank(0, 4, 4), 1, integer(b, 2 * count));
  const auto grid_of = [&](Value cell) {
    return anchor_grid(b, cell, size_of(b, odds, 2), size_of(b, odds, 3), floats(b, {stride, stride}), {0, 0});
  };
  const Value anchors = grid_of(shapes);
  const Value deltas = by_anchor(b, n.input_of_rank(1, 4, 4), count, 4);
  const Value moved = n.flag("iou_loss") ? add(b, anchors, deltas) : decode_boxes(b, deltas, to_centred(b, anchors));
  const Value extents = gather(b, pictures, integers(b, {1, 0, 1, 0}), 2);
  const Value boxes =
      unary(b, UnaryKind::relu, binary(b, BinaryKind::min, sub(b, moved, one_pixel(b)), sub(b, extents, 1)));

  const auto on_any_side = [&](Value flags) { return reduce(b, ReduceKind::max, flags, {2}); };
  const Value least = mul(b, slice(b, pictures, 2, 2, 3), n.real("rpn_min_size", 16));
  const Value small =
      on_any_side(less(b, add(b, sub(b, slice(b, boxes, 2, 2, 4), slice(b, boxes, 2, 0, 2)), 1), least));
  const Value cell_ends = add(b, grid_of(mul(b, shapes, 0)), stride);
  const Value dropped = binary(b, BinaryKind::bit_or, small, on_any_side(less(b, extents, cell_ends)));
  const Value scores = by_anchor(b, slice(b, odds, 1, count, 2 * count), count, 1);
  return {select(b, small, add(b, boxes, mul(b, least, floats(b, {-0.5F, -0.5F, 0.5F, 0.5F}))), boxes),
          squeeze(b, select(b, dropped, scalar(b, f32, -1), scores), {2})};
}

// Each picture gets the same number of regions: its survivors, over and over.
Values proposal(Builder& b, MxNode& n) {
  n.ignore({"output_score"});
  const Value pictures = unsqueeze(b, require_size(b, n.input_of_rank(2, 2, 2), 1, integer(b, 3)), {1});
  const auto [boxes, scores] = proposal_candidates(b, n, pictures);
  const Value order = best_first(b, scores, n.integer("rpn_pre_nms_top_n", 6000));
  const int64_t wanted = n.count("rpn_post_nms_top_n", 300);
  const Value kept =
      unsuppressed(b, add(b, take_rows(b, boxes, order), one_pixel(b)),
                   filled(b, boolean, 1, shape_of(b, unsqueeze(b, order, {1}))), n.real("threshold", 0.7F), wanted);
  const Value turns =
      binary(b, BinaryKind::mod, positions(b, integer(b, wanted)), reduce(b, ReduceKind::sum, cast(b, kept, i64), {1}));
  const Value chosen = take_rows(b, order, take_rows(b, true_first(b, kept), turns));
  const Value chosen_scores = unsqueeze(b, take_rows(b, scores, chosen), {2});
  const Value owners = expand(b, cast(b, positions(b, size_of(b, scores, 0), 0, 3), f32), shape_of(b, chosen_scores));
  return {merge_axes(b, concat(b, {owners, take_rows(b, boxes, chosen)}, 2), 0, 2), merge_axes(b, chosen_scores, 0, 2)};
}

// A region is its picture's position in the batch, and then its corners.
Value region_owners(Builder& b, MxNode& n) {
  return cast(b, pick(b, require_size(b, n.input_of_rank(1, 2, 2), 1, integer(b, 5)), 1, 0), i64);
}

Value pool_regions(Builder& b, MxNode& n, const Op& op, Value owners) {
  return b.emit(op, {to_channels_last(b, n.input_of_rank(0, 4, 4)), slice(b, n.input(1), 1, 1, 5), owners});
}

Value roi_pooling(Builder& b, MxNode& n) {
  const Integers bins = n.per_axis("pooled_size", 2);
  return to_channels_first(b,
                           pool_regions(b, n, RoiPool{bins[0], bins[1], n.real("spatial_scale")}, region_owners(b, n)));
}

Value position_sensitive_pooling(Builder& b, MxNode& n) {
  const int64_t bins = n.count("pooled_size");
  const RoiPool op{bins, bins, n.real("spatial_scale"), n.integer("group_size", 0) > 0 ? n.count("group_size") : bins};
  const Value pooled = pool_regions(b, n, op, region_owners(b, n));
  return to_channels_first(b, require_size(b, pooled, 3, integer(b, n.count("output_dim"))));
}

// Of [regions, height, width, outputs * bins], each bin keeps the channels that belong to it.
Value own_channels(Builder& b, Value pooled, int64_t bins) {
  const Value outputs = div(b, size_of(b, pooled, 3), integer(b, bins));
  const Value pairs = split_axis(b, merge_axes(b, pooled, 1, 3), 2, {outputs, integer(b, bins)});
  const Value own = expand(b, positions(b, integer(b, bins), 1, 4), shape_of(b, slice(b, pairs, 3, 0, 1)));
  return split_axis(b, squeeze(b, b.emit(GatherElements{3}, {pairs, own}), {3}), 1, {sizes_of(b, pooled, 1, 3)});
}

// A region of a negative picture is padding, and gives zeros.
Value roi_align(Builder& b, MxNode& n) {
  const Integers bins = n.per_axis("pooled_size", 2);
  const RoiAlign op{bins[0], bins[1], std::max<int64_t>(n.integer("sample_ratio", -1), 0), n.real("spatial_scale"),
                    n.flag("aligned")};
  const Value owners = region_owners(b, n);
  Value pooled = pool_regions(b, n, op, unary(b, UnaryKind::relu, owners));
  if (n.flag("position_sensitive")) pooled = own_channels(b, pooled, bins[0] * bins[1]);
  const Value is_real = with_trailing_rank(b, cast(b, less(b, integer(b, -1), owners), f32), 4);
  return to_channels_first(b, mul(b, pooled, is_real));
}

constexpr auto kRules = std::to_array<Rule>({
    {"ROIPooling", roi_pooling},
    {"_contrib_MultiBoxDetection", multibox_detection},
    {"_contrib_MultiBoxPrior", multibox_prior},
    {"_contrib_PSROIPooling", position_sensitive_pooling},
    {"_contrib_Proposal", proposal},
    {"_contrib_ROIAlign", roi_align},
    {"_contrib_box_decode", box_decode},
    {"_contrib_box_iou", box_iou},
    {"_contrib_box_nms", box_nms},
});

}  // namespace

Rules detection_rules() { return kRules; }

}  // namespace inferry::mxnet
