#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/resizing.h"

namespace inferry::onnx {
namespace {

using Coordinates = ResizeCoordinates;

Interpolation read_mode(OnnxNode& n) {
  using enum Interpolation;
  return n.choice<Interpolation>("mode",
                                 {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}});
}

// Upsample, and Resize in opset 10. ONNX Runtime's nearest cell is the one below when growing, and above when
// shrinking.
Value upsample(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value scales = n.has("scales") ? b.constant(Tensor::vector(n.reals("scales"))) : n.input(1);
  const Resize op{.axes = normalize_axes(axes_from(0, x.rank()), x.rank()),
                  .interpolation = read_mode(n),
                  .coordinates = Coordinates::asymmetric};
  if (op.interpolation != Interpolation::nearest) return resize_changed_axes(b, op, x, scales);
  return resize_by_direction(b, op, x, scales);
}

Resize read_resize(OnnxNode& n, int rank) {
  Resize op{
      .interpolation = read_mode(n),
      .coordinates = n.choice<Coordinates>("coordinate_transformation_mode",
                                           {{"half_pixel", Coordinates::half_pixel},
                                            {"half_pixel_symmetric", Coordinates::half_pixel_symmetric},
                                            {"pytorch_half_pixel", Coordinates::pytorch_half_pixel},
                                            {"tf_half_pixel_for_nn", Coordinates::tf_half_pixel},
                                            {"align_corners", Coordinates::align_corners},
                                            {"asymmetric", Coordinates::asymmetric},
                                            {"tf_crop_and_resize", Coordinates::crop}}),
      .rounding = n.choice<NearestRounding>("nearest_mode", {{"round_prefer_floor", NearestRounding::half_down},
                                                             {"round_prefer_ceil", NearestRounding::half_up},
                                                             {"floor", NearestRounding::down},
                                                             {"ceil", NearestRounding::up}}),
      .cubic_coefficient = n.real("cubic_coeff_a", -0.75F),
      .exclude_outside = n.flag("exclude_outside"),
      .antialias = n.flag("antialias"),
      .outside = n.real("extrapolation_value", 0),
  };
  op.aspect = n.choice<ResizeAspect>("keep_aspect_ratio_policy", {{"stretch", ResizeAspect::stretch},
                                                                  {"not_larger", ResizeAspect::not_larger},
                                                                  {"not_smaller", ResizeAspect::not_smaller}});
  const Integers axes = n.integers("axes");
  for (const int64_t axis : axes.empty() ? axes_from(0, rank) : axes) op.axes.push_back(normalize_axis(axis, rank));
  if (n.has_input(1) && op.coordinates == Coordinates::crop) {
    const std::vector<float> roi = n.constant_reals(1, "the region");
    if (roi.size() != 2 * op.axes.size()) throw invalid("roi needs {} numbers, not {}", 2 * op.axes.size(), roi.size());
    for (size_t at = 0; at < op.axes.size(); ++at)
      op.region.insert(op.region.end(), {roi[at], roi[at + op.axes.size()]});
  }
  return op;
}

Value resize(Builder& b, OnnxNode& n) {
  if (n.opset() < 11) return upsample(b, n);
  const Value x = n.input(0);
  const Resize op = read_resize(n, x.rank());
  const bool has_sizes = n.has_input(3) && n.sizes_input(3).dim(0) != 0;
  return resize_changed_axes(b, op, x, has_sizes ? n.sizes_input(3) : n.input(2));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Resize", resize},
    {"Upsample", upsample},
});

}  // namespace

Rules resize_rules() { return kRules; }

}  // namespace inferry::onnx
