#include "ops/resizing.h"

#include "base/errors.h"
#include "ops/arrange.h"

namespace inferry {

Value resize_changed_axes(Builder& b, Resize op, Value x, Value target) {
  if (target.rank() != 1 || differs(target.dim(0), std::ssize(op.axes))) {
    throw invalid("it needs {} scales or sizes, but has shape {}", op.axes.size(), to_string(target.dims()));
  }
  target = require_size(b, target, 0, integer(b, std::ssize(op.axes)));
  if (op.coordinates == ResizeCoordinates::crop || op.aspect != ResizeAspect::stretch) return b.emit(op, {x, target});
  const std::optional<Dims> sizes = target.type().integers();
  const Tensor* scales = target.element() == ElementType::f32 ? target.constant() : nullptr;
  std::vector<int> axes;
  std::vector<int64_t> kept;
  for (int at = 0; at < std::ssize(op.axes); ++at) {
    if ((sizes && (*sizes)[at] == x.dim(op.axes[at])) || (scales != nullptr && scales->data<float>()[at] == 1))
      continue;
    axes.push_back(op.axes[at]);
    kept.push_back(at);
  }
  op.axes = axes;
  return axes.empty() ? x : b.emit(op, {x, gather(b, target, integers(b, kept), 0)});
}

Value resize_by_direction(Builder& b, Resize op, Value x, Value target) {
  const bool has_scales = target.element() == ElementType::f32;
  const Value unchanged = has_scales ? scalar(b, ElementType::f32, 1)
                                     : gather(b, shape_of(b, x), integers(b, {op.axes.begin(), op.axes.end()}), 0);
  op.rounding = NearestRounding::down;
  const Value grown = resize_changed_axes(b, op, x, binary(b, BinaryKind::max, target, unchanged));
  op.rounding = NearestRounding::up;
  return resize_changed_axes(b, op, grown, has_scales ? binary(b, BinaryKind::min, target, unchanged) : target);
}

}  // namespace inferry
