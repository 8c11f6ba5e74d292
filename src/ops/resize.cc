#include "ops/resize.h"

#include <algorithm>

#include "base/errors.h"
#include "base/view.h"
#include "ops/numbers.h"
#include "ops/rules.h"

// Scales and positions are float32, in ONNX Runtime's order of operations: which cell is nearest hangs on the last bit.

namespace inferry {
namespace {

float ratio(int64_t output, int64_t input) {
  return input == 0 ? 1 : static_cast<float>(output) / static_cast<float>(input);
}

// The one scale that fits every axis of `input` within its size, or around it.
float common_scale(const Resize& op, const Shape& input, const int64_t* sizes) {
  float scale = ratio(sizes[0], input[op.axes[0]]);
  for (size_t i = 1; i < op.axes.size(); ++i) {
    const float other = ratio(sizes[i], input[op.axes[i]]);
    scale = op.aspect == ResizeAspect::not_larger ? std::min(scale, other) : std::max(scale, other);
  }
  return scale;
}

Dim scaled_size(const Dim& input, float scale) {
  if (!(scale > 0 && scale < 0x1p31F)) throw invalid("scale {} is not a positive number below 2^31", scale);
  if (scale == std::floor(scale)) return input * static_cast<int64_t>(scale);
  return input.is_fixed() ? to_integer<int64_t>(static_cast<float>(input.value()) * scale) : Dim::unknown();
}

Dims sizes_from_scales(const Resize& op, const Dims& input, const Type& target) {
  require_dims(target, {std::ssize(op.axes)}, "the scales");
  Dims sizes;
  for (const int axis : op.axes) {
    sizes.push_back(target.constant ? scaled_size(input[axis], target.constant->data<float>()[sizes.size()])
                                    : Dim::unknown());
  }
  return sizes;
}

Dims sizes_from_sizes(const Resize& op, const Dims& input, const Type& target) {
  require_element(target, ElementType::i64, "the sizes");
  const int count = static_cast<int>(op.axes.size());
  const std::optional<Dims> sizes = index_vector(target, count, "the sizes");
  if (!sizes) return unknown_dims(count);
  if (op.aspect == ResizeAspect::stretch || count == 0) return *sizes;
  const std::optional<Shape> shape = fixed_shape(input);
  const std::optional<Shape> box = fixed_shape(*sizes);
  if (!shape || !box) return unknown_dims(count);
  const float scale = common_scale(op, *shape, box->begin());
  Dims fitted;
  for (const int axis : op.axes) {
    fitted.emplace_back(to_integer<int64_t>(std::round(scale * static_cast<float>((*shape)[axis]))));
  }
  return fitted;
}

float stepped_position(const Resize& op, const Resize::Axis& axis, int64_t cell) {
  constexpr float kCubicPlaces = 1024;
  using enum ResizeCoordinates;
  const int64_t corner = op.coordinates == align_corners && axis.output > 1 ? 1 : 0;
  const float step = ratio(axis.input - corner, axis.output - corner);
  const bool centred = op.coordinates == half_pixel || op.coordinates == tf_half_pixel;
  const float position =
      (static_cast<float>(cell) + (centred ? 0.5F : 0)) * step - (op.coordinates == half_pixel ? 0.5F : 0);
  if (op.interpolation == Interpolation::cubic) return std::nearbyint(position * kCubicPlaces) / kCubicPlaces;
  return op.interpolation == Interpolation::nearest && op.rounding == NearestRounding::half_up ? std::round(position)
                                                                                               : position;
}

float source_position(const Resize& op, const Resize::Axis& axis, int64_t cell) {
  if (op.by_steps) return stepped_position(op, axis, cell);
  const auto i = static_cast<float>(cell);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  const float centre = (i + 0.5F) / axis.scale;
  switch (op.coordinates) {
    case ResizeCoordinates::half_pixel: return centre - 0.5F;
    case ResizeCoordinates::half_pixel_symmetric: {
      const float offset = input / 2 * (1 - output / (axis.scale * input));
      return static_cast<float>(offset + (i + 0.5) / axis.scale - 0.5);
    }
    case ResizeCoordinates::pytorch_half_pixel: return axis.output > 1 ? centre - 0.5F : 0;
    case ResizeCoordinates::tf_half_pixel: return centre;
    case ResizeCoordinates::align_corners: return axis.output > 1 ? i * (input - 1) / (output - 1) : 0;
    case ResizeCoordinates::asymmetric: return i / axis.scale;
    case ResizeCoordinates::crop: break;
  }
  const float start = op.region[2 * static_cast<size_t>(axis.position)];
  const float end = op.region[2 * static_cast<size_t>(axis.position) + 1];
  if (axis.output == 1) return 0.5F * (start + end) * (input - 1);
  return start * (input - 1) + i * (end - start) * (input - 1) / (output - 1);
}

double nearest_cell(NearestRounding rounding, double position) {
  // As in ONNX Runtime, a position this close to halfway is a tie that the rounding of the scale has moved.
  constexpr double kHalf = 0.5 + 1e-6;
  switch (rounding) {
    case NearestRounding::half_down: return std::ceil(position - kHalf);
    case NearestRounding::half_up: return std::floor(position + kHalf);
    case NearestRounding::down: return std::floor(position);
    case NearestRounding::up: break;
  }
  return std::ceil(position);
}

// By how much the filter is widened so that shrinking does not alias.
double filter_stretch(const Resize& op, const Resize::Axis& axis) {
  return op.antialias && axis.scale < 1 ? 1.0 / axis.scale : 1.0;
}

// The distance in input cells at which the filter has fallen to 0.
double filter_radius(const Resize& op, const Resize::Axis& axis) {
  return (op.interpolation == Interpolation::cubic ? 2 : 1) * filter_stretch(op, axis);
}

double filter_weight(const Resize& op, double distance) {
  if (op.interpolation == Interpolation::linear) return std::max(1 - distance, 0.0);
  const double a = op.cubic_coefficient;
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

// Sets `width` elements to the weighted sum of the taps' rows.
template <class T>
void blend(const T* rows, std::span<const ResizeTap> taps, int64_t width, T outside, T* out) {
  if (taps.empty()) {
    std::fill_n(out, width, outside);
  } else if (taps.size() == 1 && taps[0].weight == 1) {
    std::copy_n(rows + taps[0].index * width, width, out);
  } else if constexpr (std::floating_point<T>) {
    for (int64_t i = 0; i < width; ++i) {
      double sum = 0;
      for (const ResizeTap& tap : taps) sum += widen(tap.weight) * rows[tap.index * width + i];
      out[i] = static_cast<T>(sum);
    }
  }
}

template <class T>
void resize(const Resize& op, Eval& io) {
  const T* from = io.input(0).data<T>();
  Shape shape = io.input(0).shape();
  for (int position = 0; position < std::ssize(op.axes); ++position) {
    const Resize::Axis axis = op.axis_at(position, io);
    if (op.leaves_alone(axis)) continue;
    const int along = op.axes[position];
    shape[along] = axis.output;
    const int64_t blocks = shape.count(0, along);
    const int64_t width = shape.count(along + 1, shape.rank());
    T* to = position + 1 == std::ssize(op.axes) ? io.output().data<T>() : io.scratch<T>(shape.count());
    auto* taps = io.scratch<ResizeTap>(op.max_taps(axis));
    for (int64_t cell = 0; cell < axis.output; ++cell) {
      const std::span<const ResizeTap> used(taps, op.taps(axis, cell, taps));
      for (int64_t block = 0; block < blocks; ++block) {
        blend(from + block * axis.input * width, used, width, convert<T>(op.outside),
              to + (block * axis.output + cell) * width);
      }
    }
    from = to;
  }
  if (from != io.output().data<T>()) std::copy_n(from, shape.count(), io.output().data<T>());
}

}  // namespace

void Resize::infer(Infer& in) const {
  const Type& x = in.input(0);
  const Type& target = in.input(1);
  require_support(interpolation == Interpolation::nearest ? is_plain(x.element) : is_real(x.element), name, x.element);
  require_axes(axes, x.rank());
  if (coordinates == ResizeCoordinates::crop && region.size() != 2 * axes.size()) {
    throw invalid("the region has {} bounds, but {} axes need {}", region.size(), axes.size(), 2 * axes.size());
  }
  const Dims sizes = target.element == ElementType::f32 ? sizes_from_scales(*this, x.dims, target)
                                                        : sizes_from_sizes(*this, x.dims, target);
  Dims dims = x.dims;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (dims[axes[i]] == 0 && differs(sizes[i], 0)) {
      throw invalid("axis {} of shape {} is empty, and cannot be resized to {}", axes[i], to_string(x.dims),
                    to_string(sizes[i]));
    }
    dims[axes[i]] = sizes[i];
  }
  in.output(x.element, std::move(dims));
}

void Resize::evaluate(Eval& io) const {
  visit_type(io.output().type(), [&]<class T>() {
    if constexpr (is_plain(element_type_of<T>())) resize<T>(*this, io);
  });
}

Resize::Axis Resize::axis_at(int position, const Shape& input, const Shape& output, const Tensor& target) const {
  Axis axis{position, input[axes[position]], output[axes[position]]};
  if (target.type() == ElementType::f32) {
    axis.scale = target.data<float>()[position];
  } else if (aspect == ResizeAspect::stretch) {
    axis.scale = ratio(axis.output, axis.input);
  } else {
    axis.scale = common_scale(*this, input, target.data<int64_t>());
  }
  return axis;
}

int Resize::max_taps(const Axis& axis) const {
  if (interpolation == Interpolation::nearest) return 1;
  return to_integer<int32_t>(std::min(2 * std::ceil(filter_radius(*this, axis)), static_cast<double>(axis.input)));
}

int Resize::taps(const Axis& axis, int64_t cell, ResizeTap* out) const {
  const auto only = [&](int64_t index) {
    *out = {std::clamp<int64_t>(index, 0, axis.input - 1), 1};
    return 1;
  };
  if (leaves_alone(axis)) return only(cell);
  const double position = source_position(*this, axis, cell);
  const bool inside = position >= 0 && position <= static_cast<double>(axis.input - 1);
  if (coordinates == ResizeCoordinates::crop && !inside) return 0;
  if (interpolation == Interpolation::nearest) return only(to_integer<int64_t>(nearest_cell(rounding, position)));

  const double stretch = filter_stretch(*this, axis);
  const auto reach = to_integer<int64_t>(std::ceil(filter_radius(*this, axis)));
  const auto below = to_integer<int64_t>(std::floor(position));
  int count = 0;
  double total = 0;
  for (int64_t at = below - reach + 1; at <= below + reach; ++at) {
    const int64_t index = std::clamp<int64_t>(at, 0, axis.input - 1);
    if (exclude_outside && index != at) continue;
    const double weight = filter_weight(*this, std::fabs(static_cast<double>(at) - position) / stretch);
    if (count == 0 || out[count - 1].index != index) out[count++] = {index, 0};
    out[count - 1].weight += static_cast<float>(weight);
    total += weight;
  }
  for (ResizeTap& tap : std::span(out, count)) tap.weight = total == 0 ? 0 : static_cast<float>(tap.weight / total);
  count =
      static_cast<int>(std::remove_if(out, out + count, [](const ResizeTap& tap) { return tap.weight == 0; }) - out);
  return count > 1 ? count : only(count == 1 ? out->index : below);
}

}  // namespace inferry
