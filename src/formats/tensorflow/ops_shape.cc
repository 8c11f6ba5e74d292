#include "formats/common_rules.h"
#include "formats/tensorflow/ops_common.h"
#include "ops/shape.h"

namespace inferry::tensorflow {
namespace {

Value as_out_type(Builder& b, TfNode& n, Value sizes) { return cast(b, sizes, n.type("out_type", ElementType::i32)); }

Value shape(Builder& b, TfNode& n) { return as_out_type(b, n, shape_of(b, n.input(0))); }

Values shapes(Builder& b, TfNode& n) {
  Values all = n.inputs();
  for (Value& x : all) x = as_out_type(b, n, shape_of(b, x));
  return all;
}

Value element_count(Builder& b, TfNode& n) {
  return as_out_type(b, n, reduce_axis(b, ReduceKind::product, shape_of(b, n.input(0)), 0));
}

Value squeeze_axes(Builder& b, TfNode& n) { return squeezed(b, n.input(0), n.integers("squeeze_dims")); }

// Unlike Expand, this never broadcasts the sizes to the input.
Value broadcast_to(Builder& b, TfNode& n) {
  const Value sizes = n.sizes_input(1);
  return reshape(b, expand(b, n.input_of_rank(0, 0, static_cast<int>(sizes.dim(0).value())), sizes), sizes);
}

Value broadcast_sizes(Builder& b, TfNode& n) {
  Values sizes{n.sizes_input(0), n.sizes_input(1)};
  const int64_t rank = std::max(sizes[0].dim(0).value(), sizes[1].dim(0).value());
  for (Value& part : sizes) part = concat(b, {integers(b, Integers(rank - part.dim(0).value(), 1)), part}, 0);
  const Value first_is_one = binary(b, BinaryKind::equal, sizes[0], 1);
  const Value fit =
      either(b, either(b, first_is_one, binary(b, BinaryKind::equal, sizes[1], 1)), equal(b, sizes[0], sizes[1]));
  const Value result = select(b, first_is_one, sizes[1], sizes[0]);
  return cast(b, unless(b, result, inverted(b, fit), "the shapes cannot be broadcast together"), n.input(0).element());
}

Value range(Builder& b, TfNode& n) {
  return b.emit(Range{}, {n.scalar_input(0), n.scalar_input(1), n.scalar_input(2)});
}

Value evenly_spaced(Builder& b, TfNode& n) {
  const Value start = n.scalar_input(0);
  const Value count = size_input(b, n, 2);
  const Value gaps = maximum(b, sub(b, count, 1), 1);
  const Value step = div(b, sub(b, n.scalar_input(1), start), cast(b, gaps, start.element()));
  const Value index = positions(b, count);
  return select(b, equal(b, index, gaps), n.scalar_input(1),
                add(b, start, mul(b, cast(b, index, start.element()), step)));
}

Value empty(Builder& b, TfNode& n) {
  n.ignore("init");
  return expand(b, zero(b, n.type("dtype")), n.sizes_input(0));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BroadcastArgs", broadcast_sizes},
    {"BroadcastTo", broadcast_to, Halves::kept},
    {"Empty", empty, Halves::kept},
    {"ExpandDims", [](Builder& b, TfNode& n) { return unsqueeze(b, n.input(0), {n.constant_integer(1, "the axis")}); },
     Halves::kept},
    {"Fill", [](Builder& b, TfNode& n) { return expand(b, n.scalar_input(1), n.sizes_input(0)); }, Halves::kept},
    {"LinSpace", evenly_spaced},
    {"OnesLike", [](Builder& b, TfNode& n) { return filled(b, n.input(0).element(), 1, shape_of(b, n.input(0))); }},
    {"Range", range},
    {"Rank", [](Builder& b, TfNode& n) { return scalar(b, ElementType::i32, n.input(0).rank()); }, Halves::kept},
    {"Reshape", [](Builder& b, TfNode& n) { return reshape(b, n.input(0), n.sizes_input(1)); }, Halves::kept},
    {"Shape", shape, Halves::kept},
    {"ShapeN", shapes, Halves::kept},
    {"Size", element_count, Halves::kept},
    {"Squeeze", squeeze_axes, Halves::kept},
    {"ZerosLike",
     [](Builder& b, TfNode& n) { return expand(b, zero(b, n.input(0).element()), shape_of(b, n.input(0))); },
     Halves::kept},
});

}  // namespace

Rules shape_rules() { return kRules; }

}  // namespace inferry::tensorflow
