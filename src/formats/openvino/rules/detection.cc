#include <cmath>

#include "formats/openvino/rules.h"
#include "ops/boxes.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/search.h"
#include "ops/spectrum.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

Value both(Builder& b, Value x, Value y) { return binary(b, BinaryKind::bit_and, x, y); }

// The scores that pass a test, and minus infinity for the others.
Value scores_where(Builder& b, Value passes, Value scores) {
  return select(b, passes, scores, scalar(b, f32, -INFINITY));
}

// Makes the first axis `count` long. Only the rows that are `valid`, which come first, stay. The next is marked by a
// -1.
Value with_end_mark(Builder& b, Value rows, Value valid, Value count) {
  const Value found = reduce(b, ReduceKind::sum, cast(b, valid, i64), {-1});
  const int axis = rows.rank() - 2;
  rows = with_length(b, select(b, unsqueeze(b, valid, {-1}), rows, zero(b, f32)), axis, count);
  const Value is_next = unsqueeze(b, binary(b, BinaryKind::equal, positions(b, count), found), {-1});
  const Value is_first_column = binary(b, BinaryKind::equal, positions(b, size_of(b, rows, -1)), 0);
  return select(b, both(b, is_next, is_first_column), scalar(b, f32, -1), rows);
}

// The third input of a DetectionOutput. Each member is [1 or batch, 1, count, 4], if it is there.
struct Priors {
  Value count;
  Value corners;
  Value variances;
  Value exists;  // Booleans [1 or batch, 1, count].

  // Priors that are not normalised are a Proposal's rows: in pixels, each after a number that is -1 at the end.
  Priors(Builder& b, IrNode& n) {
    const Value given = n.input_of_rank(2, 3, 3);
    const bool is_normalized = n.flag("normalized");
    const Value width = integer(b, is_normalized ? 4 : 5);
    count = div(b, size_of(b, given, 2), width);
    corners = split_axis(b, slice(b, given, 1, 0, 1), 2, {count, width});
    if (!n.flag("variance_encoded_in_target")) {
      const Value row = slice(b, require_size(b, given, 1, integer(b, 2)), 1, 1, 2);
      variances = split_axis(b, slice(b, row, 2, integer(b, 0), mul(b, count, 4)), 2, {count, integer(b, 4)});
    }
    const float picture_width = n.real("input_width", 1);
    const float picture_height = n.real("input_height", 1);
    if (is_normalized) return;
    const Value ends = cast(b, binary(b, BinaryKind::equal, pick(b, corners, 3, 0), -1), i64);
    exists = binary(b, BinaryKind::equal, b.emit(Cumulate{.axis = 2}, {ends}), 0);
    const Tensor picture = Tensor::vector<float>({picture_width, picture_height, picture_width, picture_height});
    corners = div(b, slice(b, corners, 3, 1, 5), b.constant(picture));
  }
};

// Corners [batch, 1 or classes, priors, 4]. RefineDet moves the priors by a fifth input first.
Value decoded_boxes(Builder& b, IrNode& n, const Priors& priors, Value sets) {
  const bool by_corners = n.choice<bool>(
      "code_type", {{"caffe.PriorBoxParameter.CORNER", true}, {"caffe.PriorBoxParameter.CENTER_SIZE", false}});
  const auto moved = [&](Value corners, int index) {
    Value deltas =
        move_axis(b, split_axis(b, n.input_of_rank(index, 2, 2), 1, {priors.count, sets, integer(b, 4)}), 2, 1);
    if (priors.variances) deltas = mul(b, deltas, priors.variances);
    corners = by_corners ? add(b, deltas, corners) : decode_boxes(b, deltas, to_centred(b, corners));
    return n.flag("clip_before_nms") ? clip(b, corners, 0, 1) : corners;
  };
  return moved(n.has_input(4) ? moved(priors.corners, 4) : priors.corners, 0);
}

// In MXNet's form a prior counts only for its best class, and `most` is about the whole picture.
Value best_class_only(Builder& b, Value scores, int64_t most) {
  const Value is_best =
      binary(b, BinaryKind::equal, b.emit(ArgExtreme{1}, {scores}), positions(b, size_of(b, scores, 1), 1, 3));
  const Value peaks = squeeze(b, reduce(b, ReduceKind::max, scores, {1}), {1});
  const Value leaders = best_first(b, peaks, most);
  const Value leads = b.emit(ScatterElements{1},
                             {filled(b, f32, 0, shape_of(b, peaks)), leaders, filled(b, f32, 1, shape_of(b, leaders))});
  return scores_where(b, both(b, is_best, unsqueeze(b, cast(b, leads, boolean), {1})), scores);
}

// Boxes that compete in one picture, each class after another and best first. All are [batch, count], and the corners
// have 4 more.
struct Candidates {
  Value labels;
  Value scores;
  Value corners;
  Value kept;

  Candidates at(Builder& b, Value places) const {
    const auto taken = [&](Value x) { return take_rows(b, x, places); };
    return {taken(labels), taken(scores), taken(corners), taken(kept)};
  }
};

// `scores` are [batch, labels, priors].
Candidates suppress_by_class(Builder& b, IrNode& n, Value boxes, Value scores, Value labels, bool has_one_class) {
  const Value lines = merge_axes(b, scores, 0, 2);
  const Value order = best_first(b, lines, n.integer("top_k", -1));
  const auto by_class = [&](Value x) { return split_axis(b, x, 0, {sizes_of(b, scores, 0, 2)}); };
  const auto by_picture = [&](Value x) { return merge_axes(b, by_class(x), 1, 3); };
  const Value own_labels = expand(b, unsqueeze(b, labels, {1}), shape_of(b, by_class(order)));
  Value places = by_class(order);
  if (!n.flag("share_location", true)) places = add(b, places, mul(b, own_labels, size_of(b, scores, 2)));
  const Value corners = take_rows(b, merge_axes(b, boxes, 1, 3), merge_axes(b, places, 1, 3));

  const Value best = b.emit(GatherElements{1}, {lines, order});
  const Value least = scalar(b, f32, n.real("confidence_threshold", 0));
  const Value passes = binary(b, has_one_class ? BinaryKind::less_equal : BinaryKind::less, least, best);
  const Value kept = unsuppressed(b, reshape(b, corners, join_sizes(b, {shape_of(b, order), integer(b, 4)})),
                                  unsqueeze(b, passes, {1}), n.real("nms_threshold"));
  return {merge_axes(b, own_labels, 1, 3), by_picture(best), corners, by_picture(kept)};
}

// The best `most` of each picture, still in their order.
Candidates keep_best(Builder& b, const Candidates& all, int64_t most) {
  const Value best = best_first(b, scores_where(b, all.kept, all.scores), most);
  return all.at(b, b.emit(TopK{1, false}, {best, size_of(b, best, 1)}));
}

// Rows of picture, label, score and corners, by picture, then by label, then best first.
Value detection_output(Builder& b, IrNode& n) {
  n.ignore("num_classes");  // The shapes say the same.
  const Priors priors(b, n);
  const Value batch = size_of(b, n.input_of_rank(1, 2, 2), 0);
  const Value classes = div(b, size_of(b, n.input(1), 1), priors.count);
  const Value boxes = decoded_boxes(b, n, priors, n.flag("share_location", true) ? integer(b, 1) : classes);

  const int64_t background = n.integer("background_label_id", 0);
  const auto without_background = [&](Value x, int axis) {
    if (background < 0 || background >= INT32_MAX) return x;
    const Value after = slice(b, x, axis, background + 1, INT64_MAX);
    return background == 0 ? after : concat(b, {slice(b, x, axis, 0, background), after}, axis);
  };
  Value scores = without_background(move_axis(b, split_axis(b, n.input(1), 1, {priors.count, classes}), 2, 1), 1);
  const float least_objectness = n.real("objectness_score", 0);
  if (n.has_input(3)) {
    const Value objectness = pick(b, split_axis(b, n.input_of_rank(3, 2, 2), 1, {priors.count, integer(b, 2)}), 2, 1);
    scores =
        select(b, unsqueeze(b, binary(b, BinaryKind::less, objectness, least_objectness), {1}), zero(b, f32), scores);
  }
  if (priors.exists) scores = scores_where(b, priors.exists, scores);
  // NaN would sort first, and crowd out real scores.
  scores = scores_where(b, binary(b, BinaryKind::equal, scores, scores), scores);
  const int64_t per_class = n.integer("top_k", -1);
  const bool has_one_class = n.flag("decrease_label_id");
  if (has_one_class) scores = best_class_only(b, scores, per_class);

  Candidates found =
      suppress_by_class(b, n, boxes, scores, without_background(positions(b, classes), 0), has_one_class);
  const Integers limits = n.integers("keep_top_k");
  if (limits.empty() || limits[0] == 0 || per_class == 0) throw invalid("top_k and keep_top_k must be positive, or -1");
  Value room = mul(b, classes, per_class > 0 ? integer(b, per_class) : priors.count);
  if (limits[0] > 0) {
    found = keep_best(b, found, limits[0]);
    room = integer(b, limits[0]);
  }

  const auto column = [&](Value x) { return unsqueeze(b, expand(b, cast(b, x, f32), shape_of(b, found.kept)), {2}); };
  const Value rows =
      concat(b,
             {column(positions(b, batch, 0, 2)), column(sub(b, found.labels, has_one_class ? 1 : 0)),
              column(found.scores), n.flag("clip_after_nms") ? clip(b, found.corners, 0, 1) : found.corners},
             2);
  const Value kept = reshape(b, found.kept, {1, -1});
  const Value order = true_first(b, kept);
  return unsqueeze(b,
                   with_end_mark(b, take_rows(b, reshape(b, rows, {1, -1, 7}), order), take_rows(b, kept, order),
                                 mul(b, batch, room)),
                   {0});
}

// The shapes of a cell's anchors. Caffe's boxes include their last pixel, and TensorFlow's have y before x.
Value proposal_anchors(Builder& b, IrNode& n, bool is_caffe, Value picture) {
  const auto base = static_cast<float>(n.count("base_size"));
  Value shapes = region_anchors(b, base, n.reals("ratio"), n.reals("scale"),
                                is_caffe ? AnchorRounding::sides : AnchorRounding::none);
  const auto swapped = [&](Value corners) { return gather(b, corners, integers(b, {1, 0, 3, 2}), 1); };
  if (!is_caffe) shapes = swapped(sub(b, shapes, base / 2));
  const Value step = b.constant(Tensor::vector(std::vector<float>(2, static_cast<float>(n.count("feat_stride")))));
  const Value anchors = anchor_grid(b, shapes, size_of(b, n.input(0), 2), size_of(b, n.input(0), 3), step, {0, 0});
  return is_caffe ? anchors : clip(b, swapped(anchors), zero(b, f32), picture);
}

// Faster R-CNN's regions, as rows of picture and corners, and their scores.
Values proposal(Builder& b, IrNode& n) {
  const bool is_caffe = n.choice<bool>("framework", {{"caffe", true}, {"tensorflow", false}});
  const double last_pixel = is_caffe ? 1 : 0;
  const Value facts = reshape(b, n.input(2), {-1});  // The picture's height and width, and one or two scales.
  const Value picture = gather(b, facts, integers(b, is_caffe ? Integers{1, 0, 1, 0} : Integers{0, 1, 0, 1}), 0);
  const Value anchors = proposal_anchors(b, n, is_caffe, picture);
  const Value maps = to_channels_last(b, n.input_of_rank(0, 4, 4));
  Value scores = merge_axes(b, pick(b, split_axis(b, maps, 3, 2), 3, 1), 1, 4);
  const Value deltas =
      reshape(b, to_channels_last(b, n.input_of_rank(1, 4, 4)), join_sizes(b, {shape_of(b, scores), integer(b, 4)}));
  const float shift_unit = n.real("box_coordinate_scale", 1);
  const float size_unit = n.real("box_size_scale", 1);
  const Value units = b.constant(Tensor::vector<float>({shift_unit, shift_unit, size_unit, size_unit}));
  Value corners = decode_boxes(b, div(b, deltas, units), to_centred(b, anchors));
  if (n.flag("clip_before_nms", true)) corners = clip(b, corners, zero(b, f32), sub(b, picture, last_pixel));

  const Value outer = add(b, corners, mul(b, b.constant(Tensor::vector<float>({0, 0, 1, 1})), last_pixel));
  const Value least = mul(b, gather(b, facts, integers(b, {-1, 2}), 0), static_cast<double>(n.integer("min_size")));
  const Value fits = binary(b, BinaryKind::less_equal, least, slice(b, to_centred(b, outer), 2, 2, 4));
  scores = select(b, squeeze(b, reduce(b, ReduceKind::min, fits, {2}), {2}), scores, zero(b, f32));
  const int64_t most = n.count("post_nms_topn");
  Value order = best_first(b, scores, n.count("pre_nms_topn"));
  const Value everyone = filled(b, boolean, 1, shape_of(b, unsqueeze(b, order, {1})));
  Value kept = unsuppressed(b, take_rows(b, outer, order), everyone, n.real("nms_thresh"), most);
  const Value survivors = slice(b, true_first(b, kept), 1, 0, most);
  order = take_rows(b, order, survivors);
  kept = take_rows(b, kept, survivors);

  corners = take_rows(b, corners, order);
  if (n.flag("clip_after_nms")) corners = clip(b, corners, zero(b, f32), picture);
  if (n.flag("normalize")) corners = div(b, corners, picture);
  const Value owners = expand(b, cast(b, positions(b, size_of(b, order, 0), 0, 2), f32), shape_of(b, order));
  const Value rows = with_end_mark(b, concat(b, {unsqueeze(b, owners, {2}), corners}, 2), kept, integer(b, most));
  scores = with_length(b, select(b, kept, take_rows(b, scores, order), zero(b, f32)), 1, integer(b, most));
  return {merge_axes(b, rows, 0, 2), merge_axes(b, scores, 0, 2)};
}

constexpr auto kRules = std::to_array<Rule>({
    {"DetectionOutput", detection_output},
    {"Proposal", proposal},
});

}  // namespace

Rules detection_rules() { return kRules; }

}  // namespace inferry::openvino
