#include <algorithm>

#include "convert/formulas.h"
#include "convert/layout.h"
#include "convert/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/conv.h"
#include "ops/detection.h"
#include "ops/grid_sample.h"
#include "ops/pool.h"
#include "ops/roi_pool.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

using enum ElementType;

Attributes window_attributes(const Window& window) {
  Attributes attributes{{"kernel_shape", window_list(window, &WindowAxis::size)},
                        {"strides", window_list(window, &WindowAxis::stride)}};
  if (is_dilated(window)) attributes.push_back({"dilations", window_list(window, &WindowAxis::dilation)});
  if (window.padding != Padding::given) {
    attributes.push_back({"auto_pad", std::string(word_for(window.padding, {"", "SAME_UPPER", "SAME_LOWER"}))});
    return attributes;
  }
  Integers pads = window_list(window, &WindowAxis::before);
  for (const WindowAxis& axis : window.axes) pads.push_back(std::max<int64_t>(axis.after, 0));
  attributes.push_back({"pads", pads});
  return attributes;
}

Values convolve(const Site& s, const char* type, const Window& window, int64_t groups) {
  Attributes attributes = window_attributes(window);
  attributes.push_back({"group", groups});
  const Integers extra = output_padding(window);
  if (std::ranges::max(extra) > 0) attributes.push_back({"output_padding", extra});
  return uniform_value(s.input(2)) == 0 ? s.on({s.input(0), s.input(1)}, type, attributes) : s.as(type, attributes);
}

Values pool(const Site& s, const Pool& op) {
  if (op.window.rank() > 3) return {};
  Attributes attributes = window_attributes(op.window);
  if (op.kind == PoolKind::max) return s.as("MaxPool", attributes);
  attributes.push_back({"count_include_pad", op.kind == PoolKind::average_padded});
  return s.as({"AveragePool", is_dilated(op.window) ? 19 : 1}, attributes);
}

Values resize(const Site& s, const Resize& op) {
  Builder& b = s.builder();
  const Value x = s.input(0);
  const Value target = s.input(1);
  // Scales leave the other axes alone without asking their sizes, and ONNX Runtime is faster on them.
  std::vector<float> whole_scales(4, 1);
  const bool is_whole = std::ranges::all_of(op.axes, [&](int axis) {
    const Dim times = x.dim(axis + 1) == 0 ? 0 : floor_div(s.output().dims[axis + 1], x.dim(axis + 1));
    whole_scales[axis + 1] = static_cast<float>(times.fixed().value_or(0));
    return times.is_fixed() && times * x.dim(axis + 1) == s.output().dims[axis + 1];
  });
  const bool has_scales = target.element() == f32;
  Values parts;
  for (int axis = 0; axis < 4; ++axis) {
    const int64_t at = std::ranges::find(op.axes, axis - 1) - op.axes.begin();
    const Value unchanged = has_scales ? b.constant(Tensor::vector<float>({1})) : sizes_of(b, x, axis, axis + 1);
    parts.push_back(at < std::ssize(op.axes) ? slice(b, target, 0, at, at + 1) : unchanged);
  }
  Values inputs{x, omitted(s),
                is_whole && !has_scales ? b.constant(Tensor::vector(whole_scales)) : concat(b, parts, 0)};
  if (inputs[2].element() != f32) inputs.insert(inputs.begin() + 2, omitted(s));
  return s.on(inputs, "Resize",
              {{"mode", std::string(word_for(op.interpolation, {"nearest", "linear", "cubic"}))},
               {"coordinate_transformation_mode", name_of(op.coordinates)},
               {"nearest_mode", name_of(op.rounding)},
               {"cubic_coeff_a", op.cubic_coefficient}});
}

Values grid_sample(const Site& s, const GridSample& op, int opset) {
  const char* mode = opset < 20 ? word_for(op.interpolation, {"nearest", "bilinear", "bicubic"})
                                : word_for(op.interpolation, {"nearest", "linear", "cubic"});
  return s.as({"GridSample", s.input(0).rank() == 4 ? 1 : 20},
              {{"mode", std::string(mode)},
               {"padding_mode", std::string(word_for(op.padding, {"zeros", "border", "reflection"}))},
               {"align_corners", op.units == GridUnits::corners}});
}

Values roi_align(const Site& s, const RoiAlign& op) {
  return s.on({s.input(0), s.input(1), cast(s.builder(), s.input(2), i64)}, "RoiAlign",
              {{"output_height", op.height},
               {"output_width", op.width},
               {"sampling_ratio", op.samples},
               {"spatial_scale", op.scale},
               {"mode", std::string(op.takes_max ? "max" : "avg")},
               {"coordinate_transformation_mode", std::string(op.half_pixel ? "half_pixel" : "output_half_pixel")}});
}

Values roi_pool(const Site& s, const RoiPool& op) {
  if (op.groups != 0) return {};
  return s.on({s.input(0), indexed_regions(s)}, "MaxRoiPool",
              {{"pooled_shape", Integers{op.height, op.width}}, {"spatial_scale", op.scale}});
}

class LayerSpeller {
 public:
  explicit LayerSpeller(int opset) : opset_(opset) {}

  Values operator()(const Site& s, const ChannelsFirst& wrapper) const {
    const Op& op = wrapper.op;
    const ElementType type = s.input(0).element();
    if (type != f32 && (op.as<Resize>() == nullptr || type != i32)) return computed_in(s, type, f32);
    if (const auto* conv = op.as<Conv>()) return convolve(s, "Conv", conv->window, conv->groups);
    if (const auto* conv = op.as<ConvTranspose>()) return convolve(s, "ConvTranspose", conv->window, conv->groups);
    if (op.as<Pool>() != nullptr) return pool(s, *op.as<Pool>());
    if (op.as<Resize>() != nullptr) return resize(s, *op.as<Resize>());
    if (op.as<GridSample>() != nullptr) return grid_sample(s, *op.as<GridSample>(), opset_);
    if (op.as<RoiPool>() != nullptr) return roi_pool(s, *op.as<RoiPool>());
    return op.as<RoiAlign>() != nullptr ? roi_align(s, *op.as<RoiAlign>()) : Values{};
  }

  Values operator()(const Site& s, const NonMaxSuppression& /*op*/) const {
    Values inputs = s.inputs();
    inputs[2] = cast(s.builder(), inputs[2], i64);
    return s.on(inputs, "NonMaxSuppression");
  }

 private:
  int opset_;
};

}  // namespace

Rule onnx_layer_rule(int opset) { return rule_for<ChannelsFirst, NonMaxSuppression>(LayerSpeller(opset)); }

}  // namespace inferry::conversion
