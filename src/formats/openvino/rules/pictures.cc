#include <algorithm>
#include <cmath>

#include "base/ascii.h"
#include "formats/openvino/rules.h"
#include "ops/blocks.h"
#include "ops/grid_sample.h"
#include "ops/resizing.h"

namespace inferry::openvino {
namespace {

using Coordinates = ResizeCoordinates;
using enum ElementType;

// The two linear modes differ only by `antialias`, which OpenVINO does not heed. Pillow's have settings of their own.
Resize read_filter(IrNode& n) {
  using enum Interpolation;
  n.ignore("antialias");
  Resize op{.interpolation = n.choice<Interpolation>("mode", {{"nearest", nearest},
                                                              {"linear", linear},
                                                              {"linear_onnx", linear},
                                                              {"bilinear_pillow", linear},
                                                              {"cubic", cubic},
                                                              {"bicubic_pillow", cubic}}),
            .coordinates = n.choice<Coordinates>("coordinate_transformation_mode",
                                                 {{"half_pixel", Coordinates::half_pixel},
                                                  {"pytorch_half_pixel", Coordinates::pytorch_half_pixel},
                                                  {"tf_half_pixel_for_nn", Coordinates::tf_half_pixel},
                                                  {"align_corners", Coordinates::align_corners},
                                                  {"asymmetric", Coordinates::asymmetric}}),
            .cubic_coefficient = n.real("cube_coeff", -0.75)};
  if (!lower_case(n.text("mode")).ends_with("pillow")) return op;
  return {.interpolation = op.interpolation, .cubic_coefficient = -0.5F, .exclude_outside = true, .antialias = true};
}

// The lists may be shorter than the rank.
Value padded_input(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  Integers before = n.integers("pads_begin");
  Integers after = n.integers("pads_end");
  before.resize(x.rank());
  after.resize(x.rank());
  Margins margins;
  for (int axis = 0; axis < x.rank(); ++axis) {
    margins.axes.push_back(axis);
    margins.before.push_back(integer(b, before[axis]));
    margins.after.push_back(integer(b, after[axis]));
  }
  return padded(b, x, margins);
}

// OpenVINO adds a little to a scale before it rounds the size down, which matters unless the product is exact.
Value nudged_scales(Builder& b, Value x, const std::vector<int>& axes, Value scales) {
  const auto is_exact = [](float scale) { return scale * 256 == std::floor(scale * 256); };
  if (scales.constant() != nullptr && std::ranges::all_of(scales.constant()->values<float>(), is_exact)) return scales;
  const Value sizes = cast(b, gather(b, shape_of(b, x), integers(b, {axes.begin(), axes.end()}), 0), f32);
  const auto size_by = [&](Value factors) { return unary(b, UnaryKind::floor, mul(b, sizes, factors)); };
  const Value nudged = add(b, scales, 1e-6);
  return select(b, less(b, size_by(scales), size_by(nudged)), nudged, scales);
}

// `rounding` is absent for the mode that OpenVINO calls simple.
Value resized(Builder& b, Resize op, std::optional<NearestRounding> rounding, Value x, Value target) {
  if (op.interpolation == Interpolation::nearest) {
    if (!rounding) return resize_by_direction(b, op, x, target);
    op.rounding = *rounding;
    return resize_changed_axes(b, op, x, target);
  }
  Value y = resize_changed_axes(b, op, is_float(x.element()) ? x : cast(b, x, f32), target);
  if (is_float(x.element())) return y;
  y = unary(b, UnaryKind::round, y);
  if (size_of(x.element()) == 1) y = x.element() == u8 ? clip(b, y, 0, UINT8_MAX) : clip(b, y, INT8_MIN, INT8_MAX);
  return cast(b, y, x.element());
}

Value interpolate_opset1(Builder& b, IrNode& n) {
  const Value x = padded_input(b, n);
  Resize op = read_filter(n);
  op.axes = normalize_axes(n.integers("axes"), x.rank());
  const bool is_plain_picture = x.rank() == 4 && op.axes == std::vector{2, 3};
  const bool is_centred = op.interpolation == Interpolation::linear && x == n.input(0) && !is_plain_picture;
  op.coordinates = is_centred ? Coordinates::half_pixel : Coordinates::asymmetric;
  if (n.flag("align_corners", true)) op.coordinates = Coordinates::align_corners;
  return resized(b, op, std::nullopt, x, n.sizes_input(1));
}

// Opset 4 has both sizes and scales, and opset 11 whichever counts.
Value interpolate(Builder& b, IrNode& n) {
  using enum NearestRounding;
  if (n.opset() < 4) return interpolate_opset1(b, n);
  const Value x = padded_input(b, n);
  Resize op = read_filter(n);
  const auto rounding = n.choice<std::optional<NearestRounding>>("nearest_mode", {{"round_prefer_floor", half_down},
                                                                                  {"round_prefer_ceil", half_up},
                                                                                  {"floor", down},
                                                                                  {"ceil", up},
                                                                                  {"simple", {}}});
  const int scales_index = n.opset() < 11 ? 2 : 1;
  op.axes = n.has_input(scales_index + 1) ? n.axes_input(scales_index + 1, x.rank())
                                          : normalize_axes(axes_from(0, x.rank()), x.rank());
  const Value scales = n.input(scales_index);
  if (n.choice<bool>("shape_calculation_mode", {{"sizes", true}, {"scales", false}})) {
    return resized(b, op, rounding, x, n.sizes_input(1));
  }
  return resized(b, op, rounding, x, nudged_scales(b, x, op.axes, cast(b, with_rank(b, scales, 1), f32)));
}

Value grid_sample(Builder& b, IrNode& n) {
  using enum Interpolation;
  using enum GridPadding;
  const GridSample op{
      n.choice<Interpolation>("mode", {{"bilinear", linear}, {"nearest", nearest}, {"bicubic", cubic}}),
      n.choice<GridPadding>("padding_mode", {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
      n.flag("align_corners") ? GridUnits::corners : GridUnits::edges,
  };
  return to_channels_first(b, b.emit(op, {to_channels_last(b, n.input(0)), n.input(1)}));
}

enum class Chroma : uint8_t { interleaved, planar };

// The luma [batch, height, width, 1] and the chroma [batch, height / 2, width / 2, 2], from one input or from several.
std::array<Value, 2> planes_of(Builder& b, IrNode& n, Chroma chroma) {
  const Value first = n.input_of_rank(0, 4, 4);
  if (n.has_input(1)) return {first, chroma == Chroma::planar ? concat(b, {n.input(1), n.input(2)}, 3) : n.input(1)};
  const Value rows = div(b, size_of(b, first, 1), 3);
  const Values parts = split(b, first, 1, {mul(b, rows, 2), rows});
  const Value cells = join_sizes(b, {rows, div(b, size_of(b, first, 2), 2)});
  const Value batch = size_of(b, first, 0);
  if (chroma == Chroma::interleaved)
    return {parts[0], reshape(b, parts[1], join_sizes(b, {batch, cells, integer(b, 2)}))};
  return {parts[0], to_channels_last(b, reshape(b, parts[1], join_sizes(b, {batch, integer(b, 2), cells})))};
}

// By BT.601, from the range that video uses.
template <Chroma kChroma, bool kBlueFirst>
Value from_yuv(Builder& b, IrNode& n) {
  const auto [luma, chroma] = planes_of(b, n, kChroma);
  const Value two = integer(b, 2);
  const Value yuv = cast(b, concat(b, {luma, repeat(b, repeat(b, chroma, 2, two), 1, two)}, 3), f32);
  const Value offsets = b.constant(Tensor::vector<float>({16, 128, 128}));
  const Value weights =
      b.constant(Tensor::of<float>({3, 3}, {1.164F, 1.164F, 1.164F, 0, -0.391F, 2.018F, 1.596F, -0.813F, 0}));
  const Value colours = clip(b, matmul(b, sub(b, yuv, offsets), kBlueFirst ? reverse(b, weights, 1) : weights), 0, 255);
  return is_float(luma.element()) ? colours : cast(b, unary(b, UnaryKind::round, colours), luma.element());
}

constexpr auto kRules = std::to_array<Rule>({
    {"GridSample", grid_sample},
    {"I420toBGR", from_yuv<Chroma::planar, true>},
    {"I420toRGB", from_yuv<Chroma::planar, false>},
    {"Interpolate", interpolate},
    {"NV12toBGR", from_yuv<Chroma::interleaved, true>},
    {"NV12toRGB", from_yuv<Chroma::interleaved, false>},
});

}  // namespace

Rules picture_rules() { return kRules; }

}  // namespace inferry::openvino
