#include "formats/onnx/rules.h"
#include "formats/onnx/rules/windows.h"
#include "ops/arrange.h"
#include "ops/detection.h"
#include "ops/grid_sample.h"
#include "ops/roi_pool.h"

namespace inferry::onnx {
namespace {

Value grid_sample(Builder& b, OnnxNode& n) {
  using enum Interpolation;
  const GridSample op{
      n.choice<Interpolation>(
          "mode",
          {{"linear", linear}, {"bilinear", linear}, {"nearest", nearest}, {"cubic", cubic}, {"bicubic", cubic}}),
      n.choice<GridPadding>(
          "padding_mode",
          {{"zeros", GridPadding::zeros}, {"border", GridPadding::border}, {"reflection", GridPadding::reflection}}),
      n.flag("align_corners") ? GridUnits::corners : GridUnits::edges,
  };
  return to_channels_first(b, b.emit(op, {to_channels_last(b, n.input(0)), n.input(1)}));
}

Value affine_grid(Builder& b, OnnxNode& n) {
  const Value theta = n.input_of_rank(0, 3, 3);
  const Value size = n.sizes_input(1);
  if (size.dim(0) != 4 && size.dim(0) != 5) throw invalid("the size needs 4 or 5 numbers");
  const int axes = static_cast<int>(size.dim(0).value()) - 2;
  const Value spatial = slice(b, size, 0, 2, axes + 2);
  const Value column = join_sizes(b, {spatial, integer(b, 1)});
  const bool align_corners = n.flag("align_corners");
  Values coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const Value count = pick(b, spatial, 0, axis);
    const Value doubled = mul(b, cast(b, positions(b, count, axis, axes + 1), theta.element()), 2);
    const Value length = cast(b, count, theta.element());
    const Value fraction = align_corners ? div(b, doubled, binary(b, BinaryKind::max, sub(b, length, 1), 1))
                                         : div(b, add(b, doubled, 1), length);
    coordinates.push_back(expand(b, sub(b, fraction, 1), column));
  }
  coordinates.push_back(filled(b, theta.element(), 1, column));
  const Value points = merge_axes(b, concat(b, coordinates, -1), 0, axes);
  return split_axis(b, matmul(b, points, move_axis(b, theta, 1, 2)), 1, {spatial});
}

Value non_max_suppression(Builder& b, OnnxNode& n) {
  Value boxes = n.input_of_rank(0, 3, 3);
  if (n.flag("center_point_box")) {
    const Values halves = split(b, boxes, 2, Values(2, integer(b, 2)));
    const Value reach = div(b, halves[1], 2);
    boxes = concat(b, {sub(b, halves[0], reach), add(b, halves[0], reach)}, 2);
  }
  Values inputs{boxes, n.input(1), n.has_input(2) ? n.scalar_input(2) : integer(b, 0),
                n.has_input(3) ? n.scalar_input(3) : zero(b, ElementType::f32)};
  if (n.has_input(4)) inputs.push_back(n.scalar_input(4));
  return b.emit(NonMaxSuppression{}, inputs);
}

Value roi_align(Builder& b, OnnxNode& n) {
  const RoiAlign op{
      .height = n.count("output_height", 1),
      .width = n.count("output_width", 1),
      .samples = n.integer("sampling_ratio", 0),
      .scale = n.real("spatial_scale", 1),
      .half_pixel = n.opset() >= 16 && n.choice<bool>("coordinate_transformation_mode",
                                                      {{"half_pixel", true}, {"output_half_pixel", false}}),
      .takes_max = n.choice<bool>("mode", {{"avg", false}, {"max", true}}),
  };
  return to_channels_first(b, b.emit(op, {to_channels_last(b, n.input(0)), n.input(1), n.input(2)}));
}

Value max_roi_pool(Builder& b, OnnxNode& n) {
  const Integers sizes = per_axis(n, "pooled_shape", 2, 0, 1);
  const Value regions = require_size(b, n.input_of_rank(1, 2, 2), 1, integer(b, 5));
  return to_channels_first(b, b.emit(RoiPool{sizes[0], sizes[1], n.real("spatial_scale", 1)},
                                     {to_channels_last(b, n.input(0)), slice(b, regions, 1, 1, 5),
                                      cast(b, pick(b, regions, 1, 0), ElementType::i64)}));
}

constexpr auto kRules = std::to_array<Rule>({
    {"AffineGrid", affine_grid},
    {"GridSample", grid_sample},
    {"MaxRoiPool", max_roi_pool},
    {"NonMaxSuppression", non_max_suppression},
    {"RoiAlign", roi_align},
});

}  // namespace

Rules vision_rules() { return kRules; }

}  // namespace inferry::onnx
