#include "formats/tensorflow/sparse.h"
#include "ops/beam_search.h"
#include "ops/detection.h"
#include "ops/search.h"
#include "ops/spectrum.h"

// The ops that turn scores into answers: boxes, and label sequences.
namespace inferry::tensorflow {
namespace {

using enum ElementType;

// Gives the int32 boxes that are kept, their scores and their number. Each version added one input.
Values suppress_with_scores(Builder& b, TfNode& n) {
  const Value boxes = n.input_of_rank(0, 2, 2);
  const Value scores = n.input_of_rank(1, 1, 1);
  const Value most = size_input(b, n, 2);
  const Value overlap = n.input_count() > 3 ? n.scalar_input(3) : scalar(b, f32, n.real("iou_threshold", 0.5F));
  const Value least = n.input_count() > 4 ? n.scalar_input(4) : scalar(b, f32, -INFINITY);
  const float sigma = n.input_count() > 5 ? *b.require_constant(n.scalar_input(5), "sigma").data<float>() : 0;
  Values kept;
  if (sigma == 0) {
    const Value rows =
        b.emit(NonMaxSuppression{}, {with_rank(b, boxes, 3), with_rank(b, scores, 3), most, overlap, least});
    kept = {pick(b, rows, 1, 2), gather(b, scores, pick(b, rows, 1, 2), 0)};
  } else {
    kept = b.emit_all(SoftSuppression{sigma}, {boxes, scores, most, least});
  }
  const Value count = cast(b, size_of(b, kept[0], 0), i32);
  if (n.flag("pad_to_max_output_size")) {
    for (Value& vector : kept) vector = with_length(b, vector, 0, most);
  }
  return {cast(b, kept[0], i32), kept[1], count};
}

Values suppress(Builder& b, TfNode& n) {
  const Values outputs = suppress_with_scores(b, n);
  return {outputs[0], outputs[2]};
}

// Suppresses within each class, and then gives the best boxes of each picture.
Values suppress_combined(Builder& b, TfNode& n) {
  const Value boxes = n.input_of_rank(0, 4, 4);
  const Value scores = n.input_of_rank(1, 3, 3);
  const Value pictures = size_of(b, scores, 0);
  const Value classes = size_of(b, scores, 2);
  const Value per_class = size_input(b, n, 2);
  const Value total =
      n.flag("pad_per_class") ? minimum(b, size_input(b, n, 3), mul(b, per_class, classes)) : size_input(b, n, 3);

  // Classes that have boxes of their own count as pictures.
  const bool shared =
      *b.require_constant(size_of(b, boxes, 2), "the number of boxes for each anchor").data<int64_t>() == 1;
  const Value lines = merge_axes(b, transpose(b, boxes, {0, 2, 1, 3}), 0, 2);
  Value by_class = transpose(b, scores, {0, 2, 1});
  if (!shared) by_class = unsqueeze(b, merge_axes(b, by_class, 0, 2), {1});
  Value rows = b.emit(NonMaxSuppression{}, {lines, by_class, per_class, n.scalar_input(4), n.scalar_input(5)});
  const auto picture_of = [&] { return shared ? pick(b, rows, 1, 0) : div(b, pick(b, rows, 1, 0), classes); };
  rows = gather(b, rows, sorting_order(b, b.emit(GatherND{}, {by_class, rows}), true), 0);
  rows = gather(b, rows, sorting_order(b, picture_of()), 0);

  const Value lengths = lengths_from_owners(b, picture_of(), pictures);
  const auto padded = [&](Value values) {
    return ragged_to_dense(b, values, {splits_from_lengths(b, lengths)}, {pictures, total}, zero(b, f32));
  };
  const Value corners = b.emit(GatherND{}, {lines, gather(b, rows, integers(b, {0, 2}), 1)});
  const Value labels = shared ? pick(b, rows, 1, 1) : binary(b, BinaryKind::mod, pick(b, rows, 1, 0), classes);
  return {padded(n.flag("clip_boxes", true) ? clip(b, corners, 0, 1) : corners),
          padded(b.emit(GatherND{}, {by_class, rows})), padded(cast(b, labels, f32)),
          cast(b, minimum(b, lengths, total), i32)};
}

Values decode_greedily(Builder& b, TfNode& n) {
  const Value scores = transpose(b, n.input_of_rank(0, 3, 3), {1, 0, 2});
  const Value steps = size_of(b, scores, 1);
  Value lengths = require_size(b, as_int64(b, n.input_of_rank(1, 1, 1)), 0, size_of(b, scores, 0));
  lengths = unless(b, lengths, less(b, steps, lengths), "a length is more than the number of steps");
  const Value inside = transpose(b, step_mask(b, steps, lengths), {1, 0});
  const Value best = squeeze(b, b.emit(ArgExtreme{2}, {scores}), {2});
  const Value blank = binary(b, BinaryKind::mod, integer(b, n.integer("blank_index", -1)), size_of(b, scores, 2));
  Value dropped = equal(b, best, blank);
  if (n.flag("merge_repeated")) {
    dropped = either(b, dropped,
                     equal(b, best, slice(b, pad(b, best, 1, integer(b, 1), integer(b, 0), integer(b, -1)), 1, 0, -1)));
  }
  const Value kept = both(b, inside, inverted(b, dropped));
  const Value splits = splits_from_lengths(b, reduce_axis(b, ReduceKind::sum, as_int64(b, kept), 1));
  Values outputs = sparse_from_ragged(b, compress(b, flattened(b, best), flattened(b, kept), 0), {splits}).all();
  const Value peaks = select(b, inside, reduce_axis(b, ReduceKind::max, scores, 2), zero(b, scores.element()));
  outputs.push_back(unary(b, UnaryKind::neg, reduce(b, ReduceKind::sum, peaks, {1})));
  return outputs;
}

Values decode_by_beam(Builder& b, TfNode& n) {
  const Value scores = b.emit(Softmax{.axis = 2, .logarithm = true}, {n.input_of_rank(0, 3, 3)});
  const CtcBeamSearch op{count_attribute(n, "beam_width", 1), output_count_attribute(n, "top_paths"),
                         n.flag("merge_repeated", true)};
  const Values found = b.emit_all(op, {cast(b, scores, f32), as_int64(b, n.input(1))});
  std::vector<Sparse> paths;
  for (size_t at = 1; at < found.size(); at += 2) paths.push_back(sparse_from_ragged(b, found[at], {found[at + 1]}));
  Values outputs = by_part(paths);
  outputs.push_back(cast(b, found[0], scores.element()));
  return outputs;
}

constexpr auto kRules = std::to_array<Rule>({
    {"CTCBeamSearchDecoder", decode_by_beam},
    {"CTCGreedyDecoder", decode_greedily},
    {"CombinedNonMaxSuppression", suppress_combined},
    {"NonMaxSuppression", suppress},
    {"NonMaxSuppressionV2", suppress},
    {"NonMaxSuppressionV3", suppress},
    {"NonMaxSuppressionV4", suppress},
    {"NonMaxSuppressionV5", suppress_with_scores},
});

}  // namespace

Rules selection_rules() { return kRules; }

}  // namespace inferry::tensorflow
