#include "ops/compose.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/numbers.h"
#include "ops/shape.h"

namespace inferry {
namespace {

// An optional input that a model left out has no type to read.
const Type& type_of(Value value) {
  if (!value) throw invalid("a required input is missing");
  return value.type();
}

int rank_of(Value value) { return type_of(value).rank(); }

// Whether the vector is known to hold x's own sizes.
bool holds_sizes_of(Value sizes, Value x) {
  return rank_of(sizes) == 1 && type_of(x).is_tensor() && sizes.type().integers() == x.dims();
}

}  // namespace

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw invalid("axis {} is outside rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> normalize_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> result(axes.size());
  std::ranges::transform(axes, result.begin(), [&](int64_t axis) { return normalize_axis(axis, rank); });
  std::ranges::sort(result);
  const auto repeat = std::ranges::adjacent_find(result);
  if (repeat != result.end()) throw invalid("axis {} is named twice", *repeat);
  return result;
}

Value scalar(Builder& b, ElementType type, double value) {
  return b.constant(visit_type(type, [&]<class T>() -> Tensor {
    if constexpr (is_plain(element_type_of<T>())) {
      Tensor tensor(type, {});
      *tensor.data<T>() = convert<T>(value);
      return tensor;
    } else {
      throw invalid("a {} was used where a number is needed", to_string(type));
    }
  }));
}

Value integer(Builder& b, int64_t value) { return b.constant(Tensor::scalar(value)); }

Value integers(Builder& b, const std::vector<int64_t>& values) { return b.constant(Tensor::vector(values)); }

Value filled(Builder& b, ElementType type, double value, Value sizes) {
  return b.emit(Expand{}, {scalar(b, type, value), sizes});
}

Value unary(Builder& b, UnaryKind kind, Value x) { return b.emit(Unary{kind}, {x}); }

Value binary(Builder& b, BinaryKind kind, Value x, Value y) { return b.emit(Binary{kind}, {x, y}); }

Value binary(Builder& b, BinaryKind kind, Value x, double y) {
  return binary(b, kind, x, scalar(b, type_of(x).element, y));
}

Value select(Builder& b, Value condition, Value if_true, Value if_false) {
  return b.emit(Select{}, {condition, if_true, if_false});
}

Value cast(Builder& b, Value x, ElementType to) { return type_of(x).element == to ? x : b.emit(Cast{to}, {x}); }

Value shape_of(Builder& b, Value x) { return b.emit(ShapeOf{}, {x}); }

Value sizes_of(Builder& b, Value x, int first, int last) { return slice(b, shape_of(b, x), 0, first, last); }

Value size_of(Builder& b, Value x, int64_t axis) {
  return gather(b, shape_of(b, x), integer(b, normalize_axis(axis, rank_of(x))), 0);
}

Value reshape(Builder& b, Value x, Value sizes) { return holds_sizes_of(sizes, x) ? x : b.emit(Reshape{}, {x, sizes}); }

Value reshape(Builder& b, Value x, const std::vector<int64_t>& sizes) { return reshape(b, x, integers(b, sizes)); }

Value merge_axes(Builder& b, Value x, int first, int last) {
  const int rank = rank_of(x);
  if (first < 0 || last < first || last > rank) throw invalid("axes [{}, {}) are outside rank {}", first, last, rank);
  if (last == first) return unsqueeze(b, x, {first});
  if (last == first + 1) return x;
  const Value merged = reduce(b, ReduceKind::product, sizes_of(b, x, first, last), {0});
  return reshape(b, x, concat(b, {sizes_of(b, x, 0, first), merged, sizes_of(b, x, last, rank)}, 0));
}

Value squeeze(Builder& b, Value x, const std::vector<int64_t>& axes) {
  return axes.empty() ? x : b.emit(Squeeze{normalize_axes(axes, rank_of(x))}, {x});
}

Value unsqueeze(Builder& b, Value x, const std::vector<int64_t>& axes) {
  return axes.empty() ? x : b.emit(Unsqueeze{normalize_axes(axes, rank_of(x) + static_cast<int>(axes.size()))}, {x});
}

Value with_rank(Builder& b, Value x, int rank) { return unsqueeze(b, x, axes_from(0, rank - rank_of(x))); }

Value transpose(Builder& b, Value x, const std::vector<int>& order) {
  std::vector<int> axes(order.size());
  std::ranges::transform(order, axes.begin(), [&](int axis) { return normalize_axis(axis, rank_of(x)); });
  return std::ranges::equal(axes, axes_from(0, rank_of(x))) ? x : b.emit(Transpose{std::move(axes)}, {x});
}

Value move_axis(Builder& b, Value x, int64_t from, int64_t to) {
  const int rank = rank_of(x);
  const int moved = normalize_axis(from, rank);
  std::vector<int> order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != moved) order.push_back(axis);
  }
  order.insert(order.begin() + normalize_axis(to, rank), moved);
  return transpose(b, x, order);
}

Value concat(Builder& b, const Values& parts, int64_t axis) {
  if (parts.empty()) throw invalid("there is nothing to join");
  const int along = normalize_axis(axis, rank_of(parts.front()));
  return parts.size() == 1 ? parts.front() : b.emit(Concat{along}, parts);
}

Value slice(Builder& b, Value x, int64_t axis, int64_t start, int64_t end) {
  const int along = normalize_axis(axis, rank_of(x));
  if (start == 0 && end >= x.dim(along).fixed().value_or(INT64_MAX)) return x;
  return slice(b, x, axis, integers(b, {start}), integers(b, {end}));
}

Value slice(Builder& b, Value x, int64_t axis, Value start, Value end) {
  return b.emit(Slice{{normalize_axis(axis, rank_of(x))}, {1}}, {x, reshape(b, start, {1}), reshape(b, end, {1})});
}

Value gather(Builder& b, Value x, Value indices, int64_t axis) {
  return b.emit(Gather{normalize_axis(axis, rank_of(x))}, {x, indices});
}

Value list_concat(Builder& b, Value list, int64_t axis, bool stack) {
  const Type& type = type_of(list);
  ListConcat op{.stack = stack, .element = type.element};
  for (const Dim& dim : type.dims) op.empty_item.push_back(dim.fixed().value_or(0));
  // A list that never holds an item has no rank for the axis to count in.
  if (type.kind != Type::Kind::empty_list) op.axis = normalize_axis(axis, type.rank() + (stack ? 1 : 0));
  return b.emit(op, {list});
}

Value reduce(Builder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes) {
  return axes.empty() ? x : b.emit(Reduce{kind, normalize_axes(axes, rank_of(x))}, {x});
}

Value matmul(Builder& b, Value x, Value y) {
  std::vector<int64_t> added;
  if (rank_of(x) == 1) {
    x = unsqueeze(b, x, {0});
    added.push_back(-2);
  }
  if (rank_of(y) == 1) {
    y = unsqueeze(b, y, {1});
    added.push_back(-1);
  }
  return squeeze(b, b.emit(MatMul{}, {x, y}), added);
}

}  // namespace inferry
