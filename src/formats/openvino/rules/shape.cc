#include "ops/shape.h"
#include "formats/openvino/rules.h"

namespace inferry::openvino {
namespace {

using enum ElementType;

// These layers say where values come from and go. The source and the bodies bind and read their ports themselves.
Values boundary(Builder& /*b*/, IrNode& n) { throw invalid("nothing gives this {} a value", n.layer().type); }

Value constant(Builder& b, IrNode& n) {
  for (const char* name : {"element_type", "shape", "offset", "size"}) n.ignore(name);  // The parser read them.
  const std::optional<Tensor>& content = n.layer().constant;
  if (!content) throw unsupported("type {} is not supported", n.text("element_type"));
  return widened(b, b.constant(*content));
}

Value passed_on(Builder& /*b*/, IrNode& n) {
  n.ignore("variable_id");
  return n.input(0);
}

// Without axes it takes all of size 1. An axis that is named, but has another size, stays.
Value squeeze_axes(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const bool may_skip = n.flag("allow_axis_skip");
  std::vector<int> named = n.has_input(1) ? n.axes_input(1, std::max(x.rank(), 1)) : std::vector<int>();
  Integers axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!named.empty() && std::ranges::count(named, axis) == 0) continue;
    const bool must_be_one = !named.empty() && !may_skip && !x.dim(axis).is_fixed();
    if (must_be_one || *b.require_constant(size_of(b, x, axis), "which axes have size 1").data<int64_t>() == 1) {
      axes.push_back(axis);
    }
  }
  return squeeze(b, x, axes);
}

Value broadcast_to(Builder& b, IrNode& n) {
  enum Mode : uint8_t { kNumpy, kBoth, kExplicit };
  const Mode mode = n.choice<Mode>(
      "mode", {{"numpy", kNumpy}, {"bidirectional", kBoth}, {"explicit", kExplicit}, {"none", kExplicit}});
  Value x = n.input(0);
  const Value sizes = n.sizes_input(1);
  if (mode == kExplicit) {
    const int rank = static_cast<int>(std::min<int64_t>(sizes.dim(0).value(), Shape::kMaxRank));
    Integers added = axes_from(0, rank);
    for (const int axis : n.axes_input(2, rank)) std::erase(added, axis);
    x = unsqueeze(b, x, added);
  } else if (n.has_input(2)) {
    n.input(2);  // Opset 1 writes it in every mode.
  }
  return expand(b, x, sizes);
}

Value range(Builder& b, IrNode& n) {
  const ElementType type = n.type("output_type", n.input(0).element());
  const auto bound = [&](int index) { return cast(b, n.scalar_input(index), type); };
  return b.emit(Range{}, {bound(0), bound(1), bound(2)});
}

// Gives the least and the greatest number that it could draw, and the sizes, for the scope to follow.
Values random_range(Builder& b, IrNode& n) {
  for (const char* name : {"global_seed", "op_seed", "alignment"}) n.ignore(name);
  const ElementType type = n.type("output_type");
  const Value least = cast(b, n.scalar_input(1), type);
  const Value limit = cast(b, n.scalar_input(2), type);
  const Value gap = is_float(type) ? mul(b, sub(b, limit, least), 0x1p-23) : scalar(b, type, 1);
  return {least, sub(b, limit, gap), n.sizes_input(0)};
}

Value eye(Builder& b, IrNode& n) {
  const Value offsets = sub(b, positions(b, n.size_input(1), 1, 2), positions(b, n.size_input(0), 0, 2));
  const Value matrix = cast(b, binary(b, BinaryKind::equal, offsets, n.size_input(2)), n.type("output_type"));
  return n.has_input(3) ? expand(b, matrix, join_sizes(b, {n.sizes_input(3), shape_of(b, matrix)})) : matrix;
}

constexpr auto kRules = std::to_array<Rule>({
    {"Assign", passed_on},
    {"Broadcast", broadcast_to},
    {"Const", constant},
    {"Eye", eye},
    {"Identity", passed_on},
    {"Parameter", boundary},
    {"RandomUniform", random_range},
    {"Range", range},
    {"ReadValue", boundary},
    {"Reshape",
     [](Builder& b, IrNode& n) {
       return b.emit(Reshape{.zero_copies = n.flag("special_zero")}, {n.input(0), n.sizes_input(1)});
     }},
    {"Result", boundary},
    {"ShapeOf", [](Builder& b, IrNode& n) { return cast(b, shape_of(b, n.input(0)), n.type("output_type", i64)); }},
    {"Squeeze", squeeze_axes},
    {"Unsqueeze", [](Builder& b, IrNode& n) { return unsqueeze(b, n.input(0), n.constant_integers(1, "the axes")); }},
});

}  // namespace

Rules shape_rules() { return kRules; }

}  // namespace inferry::openvino
