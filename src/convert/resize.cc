#include "ops/resize.h"

#include <algorithm>
#include <utility>

#include "convert/layout.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::conversion {
namespace {

using Coordinates = ResizeCoordinates;

// Where every position is exact, it does not matter in which order a runtime computes it.
bool has_exact_positions(const Resize& op, Value x, const Type& output) {
  return op.coordinates != Coordinates::align_corners && std::ranges::all_of(op.axes, [&](int axis) {
           const auto is_doubling = [&](int64_t times) { return output.dims[axis] == x.dim(axis) * times; };
           return std::ranges::any_of(std::array<int64_t, 6>{1, 2, 4, 8, 16, 32}, is_doubling);
         });
}

// The op in a mode that both formats have, if there is one.
std::optional<Resize> common_form(Resize op) {
  const bool is_nearest = op.interpolation == Interpolation::nearest;
  if (is_nearest && op.coordinates == Coordinates::tf_half_pixel && op.rounding == NearestRounding::down) {
    op.coordinates = Coordinates::half_pixel;
    op.rounding = NearestRounding::half_up;
  }
  const bool has_common_coordinates = op.coordinates != Coordinates::half_pixel_symmetric &&
                                      op.coordinates != Coordinates::tf_half_pixel &&
                                      op.coordinates != Coordinates::crop;
  const bool is_cubic = op.interpolation == Interpolation::cubic;
  if (!has_common_coordinates || op.aspect != ResizeAspect::stretch || (op.antialias && !is_nearest) ||
      (is_cubic && (op.exclude_outside || op.by_steps))) {
    return std::nullopt;
  }
  return op;
}

Value as_image_resize(Builder& b, Resize op, Value x, Value target) {
  const auto lies_in = [&](int first) {
    return x.rank() == 4 && std::ranges::all_of(op.axes, [&](int axis) { return axis == first || axis == first + 1; });
  };
  if (lies_in(1)) return emit_channels_first(b, op, {x, target});
  if (lies_in(2)) {
    for (int& axis : op.axes) --axis;
    return b.emit(ChannelsFirst{op}, {x, target});
  }
  const std::vector<int> axes = std::exchange(op.axes, {1});
  for (int64_t at = 0; const int axis : axes) {
    const Value image = unsqueeze(b, merge_axes(b, merge_axes(b, x, axis + 1, x.rank()), 0, axis), {0});
    const Value resized = b.emit(ChannelsFirst{op}, {image, slice(b, target, 0, at, at + 1)});
    x = reshape(b, resized,
                join_sizes(b, {sizes_of(b, x, 0, axis), size_of(b, resized, 2), sizes_of(b, x, axis + 1, x.rank())}));
    ++at;
  }
  return x;
}

// Each output cell is a weighted sum of the input cells that the op itself names.
Value by_table(Builder& b, const Resize& op, const Resize::Axis& sizes, Value x) {
  const int axis = op.axes[sizes.position];
  const int64_t width = op.max_taps(sizes);
  Tensor indices = Tensor::zeros(ElementType::i64, {sizes.output, width});
  Tensor weights = Tensor::zeros(ElementType::f32, indices.shape());
  Tensor is_outside(ElementType::boolean, {sizes.output});
  std::vector<ResizeTap> taps(width);
  for (int64_t cell = 0; cell < sizes.output; ++cell) {
    const int count = op.taps(sizes, cell, taps.data());
    is_outside.data<bool>()[cell] = count == 0;
    for (int tap = 0; count > 0 && tap < width; ++tap) {
      indices.data<int64_t>()[cell * width + tap] = taps[std::min(tap, count - 1)].index;
      weights.data<float>()[cell * width + tap] = tap < count ? taps[tap].weight : 0;
    }
  }
  const auto along_axis = [&](const Tensor& table) {
    return with_trailing_rank(b, b.constant(table), x.rank() - axis + table.rank() - 1);
  };
  Value y;
  if (op.interpolation == Interpolation::nearest) {
    y = gather(b, x, b.constant(indices.reshaped({sizes.output})), axis);
  } else {
    const Value terms = mul(b, gather(b, x, b.constant(indices), axis), cast(b, along_axis(weights), x.element()));
    y = squeeze(b, reduce(b, ReduceKind::sum, terms, {axis + 1}), {axis + 1});
  }
  if (op.coordinates != Coordinates::crop) return y;
  return select(b, along_axis(is_outside), scalar(b, x.element(), op.outside), y);
}

// Null unless the sizes are fixed.
Value by_tables(Builder& b, const Resize& op, Value x, Value target, const Type& output) {
  Shape from = Shape::filled(x.rank(), 1);
  Shape to = from;
  for (const int axis : op.axes) {
    if (target.constant() == nullptr || !x.dim(axis).is_fixed() || !output.dims[axis].is_fixed()) return {};
    from[axis] = x.dim(axis).value();
    to[axis] = output.dims[axis].value();
  }
  for (int position = 0; position < std::ssize(op.axes); ++position) {
    const Resize::Axis sizes = op.axis_at(position, from, to, *target.constant());
    if (!op.leaves_alone(sizes)) x = by_table(b, op, sizes, x);
  }
  return x;
}

// TensorFlow's nearest cells, computed by the graph in its own arithmetic.
Value nearest_by_steps(Builder& b, const Resize& op, Value x, Value target) {
  const auto real = [&](Value number) { return cast(b, number, ElementType::f32); };
  for (int64_t at = 0; const int axis : op.axes) {
    const Value from = size_of(b, x, axis);
    const Value to = pick(b, target, 0, at++);
    const Value corner = op.coordinates == Coordinates::align_corners
                             ? cast(b, less(b, integer(b, 1), to), ElementType::i64)
                             : integer(b, 0);
    const Value step = div(b, real(sub(b, from, corner)), real(sub(b, to, corner)));
    const Value cell = add(b, real(positions(b, to)), op.coordinates == Coordinates::tf_half_pixel ? 0.5 : 0);
    const Value position = add(b, mul(b, cell, step), op.rounding == NearestRounding::half_up ? 0.5 : 0);
    const Value index = cast(b, unary(b, UnaryKind::floor, position), ElementType::i64);
    x = gather(b, x, binary(b, BinaryKind::min, index, sub(b, from, 1)), axis);
  }
  return x;
}

}  // namespace

std::string name_of(ResizeCoordinates coordinates) {
  return word_for(coordinates, {"half_pixel", "", "pytorch_half_pixel", "", "align_corners", "asymmetric"});
}

std::string name_of(NearestRounding rounding) {
  return word_for(rounding, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

Values plain_resize(const Patch& p) {
  const auto* op = p.is<Resize>();
  if (op == nullptr) return {};
  Builder& b = p.builder();
  const Value x = p.input(0);
  const Value target = p.input(1);
  const Type output = Site(p).output();
  const std::optional<Resize> common = common_form(*op);
  // Which cell is nearest can hang on the last bit of a position.
  const bool is_delicate = op->interpolation == Interpolation::nearest && !has_exact_positions(*op, x, output);
  if (common && !is_delicate) return {as_image_resize(b, *common, x, target)};
  if (const Value tabled = by_tables(b, *op, x, target, output)) return {tabled};
  if (is_delicate && op->by_steps && target.element() == ElementType::i64 &&
      op->coordinates != Coordinates::half_pixel &&
      (op->rounding == NearestRounding::down || op->rounding == NearestRounding::half_up)) {
    return {nearest_by_steps(b, *op, x, target)};
  }
  return common ? Values{as_image_resize(b, *common, x, target)} : Values{};
}

}  // namespace inferry::conversion
