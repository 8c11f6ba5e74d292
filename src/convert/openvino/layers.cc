#include <algorithm>
#include <limits>

#include "convert/formulas.h"
#include "convert/layout.h"
#include "convert/openvino/rules.h"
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

Attributes window_attributes(const Window& window, bool has_dilations = true) {
  Integers after = window_list(window, &WindowAxis::after);
  for (int64_t& amount : after) amount = std::max<int64_t>(amount, 0);
  Attributes attributes{{"strides", window_list(window, &WindowAxis::stride)},
                        {"pads_begin", window_list(window, &WindowAxis::before)},
                        {"pads_end", after},
                        {"auto_pad", word_for(window.padding, {"explicit", "same_upper", "same_lower"})}};
  if (has_dilations) attributes.push_back({"dilations", window_list(window, &WindowAxis::dilation)});
  return attributes;
}

Values convolve(const Site& s, const Window& window, int64_t groups, bool is_transposed) {
  Builder& b = s.builder();
  if (window.rank() > 3) return {};
  Attributes attributes = window_attributes(window);
  if (is_transposed) attributes.push_back({"output_padding", output_padding(window)});
  const char* grouped = is_transposed ? "GroupConvolutionBackpropData" : "GroupConvolution";
  const char* whole = is_transposed ? "ConvolutionBackpropData" : "Convolution";
  const Value weights = groups > 1 ? split_axis(b, s.input(1), 0, groups) : s.input(1);
  const Value y = s.on({s.input(0), weights}, groups > 1 ? grouped : whole, attributes)[0];
  if (uniform_value(s.input(2)) == 0) return {y};
  return {add(b, y, with_trailing_rank(b, with_rank(b, s.input(2), 2), y.rank()))};
}

Values pool(const Site& s, const Pool& op) {
  if (op.window.rank() > 3) return {};
  const bool dilated = is_dilated(op.window);
  Attributes attributes = window_attributes(op.window, dilated);
  attributes.insert(attributes.end(),
                    {{"kernel", window_list(op.window, &WindowAxis::size)}, {"rounding_type", "floor"}});
  if (op.kind != PoolKind::max) {
    attributes.push_back({"exclude-pad", op.kind == PoolKind::average});
    return s.as({"AvgPool", dilated ? 16 : 1}, attributes);
  }
  if (!dilated) return s.as("MaxPool", attributes);
  attributes.insert(attributes.end(), {{"index_element_type", "i64"}, {"axis", 0}});
  return {s.typed({s.output(), {i64, s.output().dims}}, s.inputs(), {"MaxPool", 8}, attributes)[0]};
}

Values resize(const Site& s, const Resize& op) {
  Integers axes = to_list(op.axes);
  for (int64_t& axis : axes) ++axis;
  return s.on({s.input(0), s.input(1), integers(s.builder(), axes)}, {"Interpolate", 11},
              {{"mode", word_for(op.interpolation, {"nearest", "linear_onnx", "cubic"})},
               {"shape_calculation_mode", s.input(1).element() == f32 ? "scales" : "sizes"},
               {"coordinate_transformation_mode", name_of(op.coordinates)},
               {"nearest_mode", name_of(op.rounding)},
               {"antialias", false},
               {"pads_begin", Integers(4)},
               {"pads_end", Integers(4)},
               {"cube_coeff", op.cubic_coefficient}});
}

Values grid_sample(const Site& s, const GridSample& op) {
  if (s.input(0).rank() != 4) return {};
  return s.as({"GridSample", 9}, {{"mode", word_for(op.interpolation, {"nearest", "bilinear", "bicubic"})},
                                  {"padding_mode", word_for(op.padding, {"zeros", "border", "reflection"})},
                                  {"align_corners", op.units == GridUnits::corners}});
}

// OpenVINO's `max` is that of the samples, and not of their corners.
Values roi_align(const Site& s, const RoiAlign& op) {
  if (op.takes_max) return {};
  return s.as({"ROIAlign", 9}, {{"pooled_h", op.height},
                                {"pooled_w", op.width},
                                {"sampling_ratio", op.samples},
                                {"spatial_scale", op.scale},
                                {"mode", "avg"},
                                {"aligned_mode", op.half_pixel ? "half_pixel_for_nn" : "asymmetric"}});
}

Values roi_pool(const Site& s, const RoiPool& op) {
  const Values inputs{s.input(0), indexed_regions(s)};
  if (op.groups == 0) {
    return s.on(inputs, {"ROIPooling", 2},
                {{"output_size", Integers{op.height, op.width}},
                 {"pooled_h", op.height},
                 {"pooled_w", op.width},
                 {"spatial_scale", op.scale},
                 {"method", "max"}});
  }
  const std::optional<int64_t> channels = s.output().dims[1].fixed();
  if (!channels || op.height != op.groups || op.width != op.groups) return {};
  return s.on(inputs, "PSROIPooling",
              {{"output_dim", *channels},
               {"group_size", op.groups},
               {"spatial_scale", op.scale},
               {"mode", "average"},
               {"spatial_bins_x", 1},
               {"spatial_bins_y", 1}});
}

Values spell(const Site& s, const ChannelsFirst& wrapper) {
  const Op& op = wrapper.op;
  if (!is_float(s.input(0).element())) return computed_in(s, s.input(0).element(), f32);
  if (const auto* conv = op.as<Conv>()) return convolve(s, conv->window, conv->groups, false);
  if (const auto* conv = op.as<ConvTranspose>()) return convolve(s, conv->window, conv->groups, true);
  if (op.as<Pool>() != nullptr) return pool(s, *op.as<Pool>());
  if (op.as<Resize>() != nullptr) return resize(s, *op.as<Resize>());
  if (op.as<GridSample>() != nullptr) return grid_sample(s, *op.as<GridSample>());
  if (op.as<RoiPool>() != nullptr) return roi_pool(s, *op.as<RoiPool>());
  return op.as<RoiAlign>() != nullptr ? roi_align(s, *op.as<RoiAlign>()) : Values{};
}

Values spell(const Site& s, const NonMaxSuppression& /*op*/) {
  Builder& b = s.builder();
  Values inputs = s.inputs();
  if (inputs.size() < 5) inputs.push_back(scalar(b, f32, std::numeric_limits<float>::lowest()));
  for (Value& number : std::span(inputs).subspan(2)) number = reshape(b, number, Integers{});
  // OpenVINO also drops a box whose overlap equals the threshold.
  using Limits = std::numeric_limits<float>;
  inputs[3] = add(b, mul(b, inputs[3], 1 + Limits::epsilon()), Limits::min());
  const Dims rows{Dim::unknown(), 3};
  const Values outputs =
      s.typed({{i64, rows}, {f32, rows}, {i64, {1}}}, inputs, {"NonMaxSuppression", 9},
              {{"box_encoding", "corner"}, {"sort_result_descending", false}, {"output_type", "i64"}});
  // Some devices fill the rows up with -1.
  return {slice(b, outputs[0], 0, integer(b, 0), outputs[2])};
}

}  // namespace

Rule openvino_layer_rule() {
  return rule_for<ChannelsFirst, NonMaxSuppression>([](const Site& s, const auto& op) { return spell(s, op); });
}

}  // namespace inferry::conversion
