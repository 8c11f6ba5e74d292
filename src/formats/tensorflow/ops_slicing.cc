#include "formats/tensorflow/ops_common.h"

namespace inferry::tensorflow {
namespace {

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
  const auto mask = [&](std::string_view name) { return static_cast<uint64_t>(n.integer(name, 0)); };
  return subscripted(b, x,
                     {.starts = n.input_of_rank(1, 1, 1),
                      .ends = n.input_of_rank(2, 1, 1),
                      .steps = n.constant_integers(3, "the strides"),
                      .open_start = mask("begin_mask"),
                      .open_end = mask("end_mask"),
                      .ellipsis = mask("ellipsis_mask"),
                      .new_axis = mask("new_axis_mask"),
                      .single = mask("shrink_axis_mask")});
}

Value strided_slice_update(Builder& b, TfNode& n) {
  return assigned(b, n.input(0), [&](Value x) { return strided_slice_of(b, n, x); }, n.input(4));
}

Values split_by_count(Builder& b, TfNode& n) {
  const Value x = n.input(1);
  return split_evenly(b, x, axis_input(n, 0, x.rank()), output_count_attribute(n, "num_split"));
}

Values split_by_sizes(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return split_with_rest(b, x, axis_input(n, 2, x.rank()), n.input_of_rank(1, 1, 1),
                         output_count_attribute(n, "num_split"));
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
    {"Split", split_by_count, Halves::kept},
    {"SplitV", split_by_sizes, Halves::kept},
    {"StridedSlice", [](Builder& b, TfNode& n) { return strided_slice_of(b, n, n.input(0)); }, Halves::kept},
    {"TensorStridedSliceUpdate", strided_slice_update, Halves::kept},
    {"Unpack", unstack, Halves::kept},
});

}  // namespace

Rules slicing_rules() { return kRules; }

}  // namespace inferry::tensorflow
