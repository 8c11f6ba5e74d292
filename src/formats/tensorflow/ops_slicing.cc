#include <bit>

#include "formats/tensorflow/ops_common.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace inferry::tensorflow {
namespace {

// Gathers the cuts of several axes into one Slice.
class Cuts {
 public:
  Cuts(Builder& b, Value x) : b_(b), x_(x) {}

  void add(int axis, Value start, Value end, int64_t step = 1) {
    const bool whole =
        known(end) >= x_.dim(axis).fixed().value_or(INT32_MAX) || end.type().integers() == Dims{x_.dim(axis)};
    if (step == 1 && known(start) == 0 && whole) return;
    op_.axes.push_back(axis);
    op_.steps.push_back(step);
    starts_.push_back(start);
    ends_.push_back(end);
  }

  Value apply() const {
    return starts_.empty() ? x_ : b_.emit(op_, {x_, join_sizes(b_, starts_), join_sizes(b_, ends_)});
  }

 private:
  Builder& b_;
  Value x_;
  Slice op_;
  Values starts_;
  Values ends_;
};

Value slice_by_size(Builder& b, TfNode& n) {
  Value x = n.input(0);
  for (const int index : {1, 2}) require_size(b, n.sizes_input(index), 0, integer(b, x.rank()));
  Cuts cuts(b, x);
  Values sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value start = element_at(b, n.input(1), axis);
    const Value size = element_at(b, n.input(2), axis);
    if (known(size) == -1) {
      cuts.add(axis, non_negative(b, start), integer(b, INT64_MAX));
      sizes.emplace_back();
      continue;
    }
    const Value to_the_end = binary(b, BinaryKind::equal, size, -1);
    sizes.push_back(known(to_the_end) == 0 ? size : select(b, to_the_end, sub(b, size_of(b, x, axis), start), size));
    cuts.add(axis, non_negative(b, start), add(b, start, sizes.back()));
  }
  x = cuts.apply();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (sizes[axis]) x = require_size(b, x, axis, sizes[axis]);
  }
  return x;
}

// Each entry of begin, end and strides is one item of a Python subscript, and the masks say of which kind.
Value strided_slice_of(Builder& b, TfNode& n, Value x) {
  constexpr int64_t kMostItems = 32;
  const Integers steps = n.constant_integers(3, "the strides");
  const int64_t items = std::ssize(steps);
  if (items > kMostItems) throw invalid("a subscript has {} items", items);
  for (const int index : {1, 2}) require_size(b, n.input_of_rank(index, 1, 1), 0, integer(b, items));
  const auto mask = [&](std::string_view name) {
    return static_cast<uint64_t>(n.integer(name, 0)) & ((uint64_t{1} << items) - 1);
  };
  const uint64_t ellipsis = mask("ellipsis_mask");
  const uint64_t new_axis = mask("new_axis_mask") & ~ellipsis;
  const uint64_t shrink = mask("shrink_axis_mask");
  const uint64_t open_start = mask("begin_mask");
  const uint64_t open_end = mask("end_mask");
  const int64_t unnamed = x.rank() - (items - std::popcount(ellipsis | new_axis));
  if (std::popcount(ellipsis) > 1) throw invalid("a subscript has more than one ellipsis");
  if (unnamed < 0) throw invalid("shape {} has too few axes for the subscript", to_string(x.dims()));

  Cuts cuts(b, x);
  std::vector<std::pair<int, Value>> picks;  // At indices that only a run knows. Their axes count what is left.
  Integers dropped;
  Integers added;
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
    const Value start = element_at(b, n.input(1), item);
    if ((shrink & bit) == 0) {
      const bool forwards = steps[item] > 0;
      const Value first = integer(b, forwards ? 0 : -1);
      const Value last = integer(b, forwards ? INT64_MAX : INT64_MIN);
      cuts.add(axis, (open_start & bit) != 0 ? first : start,
               (open_end & bit) != 0 ? last : element_at(b, n.input(2), item), steps[item]);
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

// Slicing the positions of the elements says where the update goes.
Value strided_slice_update(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const Value flat = flattened(b, x);
  const Value places = strided_slice_of(b, n, reshape(b, positions(b, size_of(b, flat, 0)), shape_of(b, x)));
  const Value update = flattened(b, expand(b, n.input(4), shape_of(b, places)));
  return reshape(b, b.emit(ScatterElements{}, {flat, flattened(b, places), update}), shape_of(b, x));
}

Values split_evenly(Builder& b, TfNode& n) {
  const Value x = n.input(1);
  const int axis = axis_input(n, 0, x.rank());
  const int64_t count = output_count_attribute(n, "num_split");
  if (count == 0 || x.dim(axis).fixed().value_or(0) % count != 0) {
    throw invalid("axis {} of shape {} does not divide into {} parts", axis, to_string(x.dims()), count);
  }
  return split(b, x, axis, Values(count, div(b, size_of(b, x, axis), integer(b, count))));
}

// One size may be -1, for whatever is left.
Values split_by_sizes(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const int axis = axis_input(n, 2, x.rank());
  Values sizes(output_count_attribute(n, "num_split"));
  require_size(b, n.input_of_rank(1, 1, 1), 0, integer(b, std::ssize(sizes)));
  Value left = size_of(b, x, axis);
  for (int64_t part = 0; Value & size : sizes) {
    size = element_at(b, n.input(1), part++);
    left = sub(b, left, maximum(b, size, 0));
  }
  for (Value& size : sizes) size = select(b, binary(b, BinaryKind::equal, size, -1), left, size);
  return split(b, x, axis, sizes);
}

Values unstack(Builder& b, TfNode& n) {
  const int64_t count = output_count_attribute(n, "num");
  const int axis = normalize_axis(n.integer("axis", 0), n.input(0).rank());
  const Value x = require_size(b, n.input(0), axis, integer(b, count));
  Values parts;
  for (int64_t part = 0; part < count; ++part) parts.push_back(squeeze(b, slice(b, x, axis, part, part + 1), {axis}));
  return parts;
}

constexpr auto kRules = std::to_array<Rule>({
    {"Slice", slice_by_size, Halves::kept},
    {"Split", split_evenly, Halves::kept},
    {"SplitV", split_by_sizes, Halves::kept},
    {"StridedSlice", [](Builder& b, TfNode& n) { return strided_slice_of(b, n, n.input(0)); }, Halves::kept},
    {"TensorStridedSliceUpdate", strided_slice_update, Halves::kept},
    {"Unpack", unstack, Halves::kept},
});

}  // namespace

Rules slicing_rules() { return kRules; }

}  // namespace inferry::tensorflow
