#include "ops/subscript.h"

#include <bit>

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/indexing.h"
#include "ops/rules.h"

namespace inferry {
namespace {

// The operand of x that holds element `position`, which becomes its position there. Empty if there is none.
Value holder_of(Value x, int64_t& position) {
  const bool same_elements =
      x.node->op.traits().is_view || (x.made_by<Cast>() != nullptr && x.element() == ElementType::i64);
  if (same_elements) return is_index(x.operand(0).element()) ? x.operand(0) : Value{};
  if (const auto* joined = x.made_by<Concat>(); joined == nullptr || joined->axis != 0) return {};
  int64_t rest = position;
  for (const Value part : x.node->inputs) {
    const std::optional<int64_t> count = product(part.dims()).fixed();
    if (!count) break;
    if (rest < *count) {
      position = rest;
      return part;
    }
    rest -= *count;
  }
  return {};
}

}  // namespace

Value element_at(Builder& b, Value x, int64_t position) {
  while (x.constant() == nullptr && !x.type().symbols) {
    const Value holder = holder_of(x, position);
    if (!holder) break;
    x = holder;
  }
  return cast(b, x.rank() == 0 && position == 0 ? x : pick(b, merge_axes(b, x, 0, x.rank()), 0, position),
              ElementType::i64);
}

std::optional<int64_t> known(Value x) {
  const std::optional<Dims> values = x.type().integers();
  return values && values->size() == 1 ? values->front().fixed() : std::nullopt;
}

void Cuts::add(int axis, Value start, Value end, int64_t step) {
  const bool whole =
      known(end) >= x_.dim(axis).fixed().value_or(INT32_MAX) || end.type().integers() == Dims{x_.dim(axis)};
  if (step == 1 && known(start) == 0 && whole) return;
  op_.axes.push_back(axis);
  op_.steps.push_back(step);
  starts_.push_back(start);
  ends_.push_back(end);
}

Value Cuts::apply() const {
  return starts_.empty() ? x_ : b_.emit(op_, {x_, join_sizes(b_, starts_), join_sizes(b_, ends_)});
}

Value subscripted(Builder& b, Value x, const Subscript& subscript) {
  const std::vector<int64_t>& steps = subscript.steps;
  const int64_t items = std::ssize(steps);
  if (items > Subscript::kMostItems) throw invalid("a subscript has {} items", items);
  for (const Value bounds : {subscript.starts, subscript.ends}) require_size(b, bounds, 0, integer(b, items));
  const uint64_t every_item = (uint64_t{1} << items) - 1;
  const uint64_t ellipsis = subscript.ellipsis & every_item;
  const uint64_t new_axis = subscript.new_axis & every_item & ~ellipsis;
  const int64_t unnamed = x.rank() - (items - std::popcount(ellipsis | new_axis));
  if (std::popcount(ellipsis) > 1) throw invalid("a subscript has more than one ellipsis");
  if (unnamed < 0) throw invalid("shape {} has too few axes for the subscript", to_string(x.dims()));

  Cuts cuts(b, x);
  std::vector<std::pair<int, Value>> picks;  // At indices that only a run knows. Their axes count what is left.
  std::vector<int64_t> dropped;
  std::vector<int64_t> added;
  int axis = 0;
  for (int64_t item = 0; item < items; ++item) {
    const uint64_t bit = uint64_t{1} << item;
    if ((ellipsis & bit) != 0) {
      axis += static_cast<int>(unnamed);
      continue;
    }
    if ((new_axis & bit) != 0) {
      added.push_back(axis - std::ssize(dropped) - std::ssize(picks) + std::ssize(added));
      continue;
    }
    const Value start = element_at(b, subscript.starts, item);
    if ((subscript.single & bit) == 0) {
      const bool forwards = steps[item] > 0;
      const Value first = integer(b, forwards ? 0 : -1);
      const Value last = integer(b, forwards ? INT64_MAX : INT64_MIN);
      cuts.add(axis, (subscript.open_start & bit) != 0 ? first : start,
               (subscript.open_end & bit) != 0 ? last : element_at(b, subscript.ends, item), steps[item]);
    } else if (const std::optional<int64_t> index = known(start)) {
      cuts.add(axis, start, *index == -1 ? integer(b, INT64_MAX) : add(b, start, 1));
      dropped.push_back(axis);
    } else {
      picks.emplace_back(axis - std::ssize(dropped) - std::ssize(picks), start);
    }
    ++axis;
  }
  x = squeeze(b, cuts.apply(), dropped);
  for (const auto& [along, index] : picks) x = gather(b, x, index, along);
  return unsqueeze(b, x, added);
}

// Choosing among the positions of the elements says where the update goes.
Value assigned(Builder& b, Value x, FunctionRef<Value(Value)> choose, Value update) {
  const auto flat = [&](Value value) { return merge_axes(b, value, 0, value.rank()); };
  const Value places = choose(reshape(b, positions(b, size_of(b, flat(x), 0)), shape_of(b, x)));
  update = expand(b, update, shape_of(b, places));
  return reshape(b, b.emit(ScatterElements{}, {flat(x), flat(places), flat(update)}), shape_of(b, x));
}

Values split_evenly(Builder& b, Value x, int axis, int64_t count) {
  if (count == 0 || x.dim(axis).fixed().value_or(0) % count != 0) {
    throw invalid("axis {} of shape {} does not divide into {} parts", axis, to_string(x.dims()), count);
  }
  return split(b, x, axis, Values(count, div(b, size_of(b, x, axis), integer(b, count))));
}

Values split_with_rest(Builder& b, Value x, int axis, Value sizes, int64_t count) {
  require_size(b, sizes, 0, integer(b, count));
  Values parts(count);
  Value left = size_of(b, x, axis);
  for (int64_t part = 0; Value & size : parts) {
    size = element_at(b, sizes, part++);
    left = sub(b, left, binary(b, BinaryKind::max, size, 0));
  }
  for (Value& size : parts) size = select(b, binary(b, BinaryKind::equal, size, -1), left, size);
  return split(b, x, axis, parts);
}

Value gather_batches(Builder& b, Value x, Value indices, int axis, int batch_axes) {
  if (batch_axes == 0) return gather(b, x, indices, axis);
  if (axis < batch_axes) throw invalid("axis {} is among the {} batch axes", axis, batch_axes);
  Value y = b.emit(GatherND{batch_axes}, {move_axis(b, x, axis, batch_axes), unsqueeze(b, indices, {-1})});
  for (int skipped = 0; skipped < axis - batch_axes; ++skipped) {
    y = move_axis(b, y, indices.rank() + skipped, batch_axes + skipped);
  }
  return y;
}

Value rolled(Builder& b, Value x, int axis, Value shift) {
  const Value size = size_of(b, x, axis);
  const Value shifted = sub(b, positions(b, size), shift);
  return gather(b, x, binary(b, BinaryKind::mod, shifted, binary(b, BinaryKind::max, size, 1)), axis);
}

}  // namespace inferry
