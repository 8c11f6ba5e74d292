#include "formats/mxnet/rules.h"
#include "ops/adaptive_pool.h"
#include "ops/conv.h"
#include "ops/grid_sample.h"
#include "ops/resize.h"

namespace inferry::mxnet {
namespace {

using enum ElementType;

Value bilinear_upsampling(Builder& b, MxNode& n, int64_t scale) {
  const WindowAxis axis{.size = 2 * scale - scale % 2, .stride = scale, .before = scale / 2, .after = scale / 2};
  const int64_t channels = n.count("num_filter");
  const Value weights = n.weight(1, {channels, 1, axis.size, axis.size});
  const Value bias = filled(b, weights.element(), 0, integers(b, {channels}));
  return to_channels_first(
      b, b.emit(ConvTranspose{{.axes = {axis, axis}}, channels}, {to_channels_last(b, n.input(0)), weights, bias}));
}

// Every input grows to the size that the first one gets.
Value upsampling(Builder& b, MxNode& n) {
  const int64_t scale = n.count("scale");
  const Value sizes = mul(b, sizes_of(b, n.input_of_rank(0, 4, 4), 2, 4), integer(b, scale));
  const bool sums = n.choice<bool>("multi_input_mode", {{"concat", false}, {"sum", true}});
  n.ignore({"num_filter"});
  if (n.choice<bool>("sample_type", {{"nearest", false}, {"bilinear", true}})) return bilinear_upsampling(b, n, scale);
  const Resize op{.axes = {2, 3}, .coordinates = ResizeCoordinates::asymmetric, .rounding = NearestRounding::down};
  Values parts;
  for (const Value x : n.inputs()) {
    const Value grown = b.emit(op, {x, sizes});
    if (sums && !parts.empty()) {
      parts.back() = add(b, parts.back(), grown);
    } else {
      parts.push_back(grown);
    }
  }
  return concat(b, parts, 1);
}

Value resized_sizes(Builder& b, MxNode& n) {
  const Value sizes = sizes_of(b, n.input(0), 2, 4);
  const Value odd = binary(b, BinaryKind::mod, sizes, 2);
  const auto times_scale = [&](Value counts) {
    const Value scales = b.constant(Tensor::vector<float>({n.real("scale_height"), n.real("scale_width")}));
    return cast(b, mul(b, cast(b, counts, f32), scales), i64);
  };
  const std::string mode = n.text("mode", "size");
  if (mode == "size" && n.has("scale_height")) return times_scale(sizes);
  if (mode == "size") return integers(b, {n.count("height", 1), n.count("width", 1)});
  if (mode == "like") return sizes_of(b, n.input_of_rank(1, 4, 4), 2, 4);
  if (mode == "odd_scale") return add(b, times_scale(sub(b, sizes, odd)), odd);
  if (mode == "to_even_down") return sub(b, sizes, odd);
  if (mode == "to_even_up") return add(b, sizes, odd);
  if (mode == "to_odd_down") return sub(b, add(b, sizes, odd), 1);
  if (mode == "to_odd_up") return add(b, sub(b, sizes, odd), 1);
  n.refuse_value("mode");
}

Value bilinear_resize(Builder& b, MxNode& n) {
  n.ignore({"height", "width", "scale_height", "scale_width"});
  const Resize op{.axes = {2, 3},
                  .interpolation = Interpolation::linear,
                  .coordinates = n.flag("align_corners", true) ? ResizeCoordinates::align_corners
                                                               : ResizeCoordinates::pytorch_half_pixel};
  return b.emit(op, {n.input_of_rank(0, 4, 4), resized_sizes(b, n)});
}

Value adaptive_average(Builder& b, MxNode& n) {
  const Integers sizes = n.integers("output_size", {1});
  if (sizes.size() > 2) n.refuse_value("output_size");
  return adaptive_average_pool(b, n.input_of_rank(0, 4, 4), {sizes.front(), sizes.back()});
}

// A grid is [batch, 2, height, width], with x before y, and has -1 and 1 at the outer pixels.
Value sample(Builder& b, Value x, Value grid) {
  const Value points = to_channels_last(b, require_size(b, grid, 1, integer(b, 2)));
  return to_channels_first(b, b.emit(GridSample{.units = GridUnits::corners}, {to_channels_last(b, x), points}));
}

// `pixels` are positions along an axis of this size.
Value grid_coordinates(Builder& b, Value pixels, Value size) {
  return sub(b, div(b, pixels, mul(b, cast(b, sub(b, size, 1), f32), 0.5)), 1);
}

Value affine_grid(Builder& b, MxNode& n, Value transforms) {
  const Integers sizes = n.per_axis("target_shape", 2);
  const Value matrices = unsqueeze(b, reshape(b, transforms, {-1, 2, 3}), {2, 3});
  Value grid = pick(b, matrices, 4, 2);
  for (const int axis : {0, 1}) {
    const Value size = integer(b, sizes[axis]);
    const Value along = grid_coordinates(b, cast(b, positions(b, size, axis, 2), f32), size);
    grid = add(b, grid, mul(b, pick(b, matrices, 4, 1 - axis), along));
  }
  return grid;
}

Value generate_grid(Builder& b, MxNode& n) {
  if (n.choice<bool>("transform_type", {{"affine", true}, {"warp", false}})) return affine_grid(b, n, n.input(0));
  n.ignore({"target_shape"});
  const Value flow = require_size(b, n.input_of_rank(0, 4, 4), 1, integer(b, 2));
  Values parts;
  for (const int channel : {0, 1}) {
    const Value size = size_of(b, flow, 3 - channel);
    const Value pixels = cast(b, positions(b, size, 3 - channel, 4), f32);
    parts.push_back(grid_coordinates(b, add(b, slice(b, flow, 1, channel, channel + 1), pixels), size));
  }
  return concat(b, parts, 1);
}

Value spatial_transformer(Builder& b, MxNode& n) {
  n.ignore({"transform_type", "sampler_type"});  // Each has only one value.
  return sample(b, n.input_of_rank(0, 4, 4), affine_grid(b, n, n.input(1)));
}

Value normalize_image(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 3, 4);
  const auto per_channel = [&](const char* name, float fallback) {
    return with_trailing_rank(b, cast(b, b.constant(Tensor::vector(n.reals(name, {fallback}))), x.element()), 3);
  };
  return div(b, sub(b, x, per_channel("mean", 0)), per_channel("std", 1));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BilinearSampler",
     [](Builder& b, MxNode& n) { return sample(b, n.input_of_rank(0, 4, 4), n.input_of_rank(1, 4, 4)); }},
    {"GridGenerator", generate_grid},
    {"SpatialTransformer", spatial_transformer},
    {"UpSampling", upsampling},
    {"_contrib_AdaptiveAvgPooling2D", adaptive_average},
    {"_contrib_BilinearResize2D", bilinear_resize},
    {"_image_normalize", normalize_image},
    {"_image_to_tensor",
     [](Builder& b, MxNode& n) { return move_axis(b, div(b, cast(b, n.input_of_rank(0, 3, 4), f32), 255), -1, -3); },
     Halves::kept},
});

}  // namespace

Rules image_rules() { return kRules; }

}  // namespace inferry::mxnet
