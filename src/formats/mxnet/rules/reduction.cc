#include <algorithm>

#include "formats/mxnet/rules.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/search.h"

namespace inferry::mxnet {
namespace {

using enum ElementType;

// No axis means every axis, except that NumPy tells an empty tuple from None.
Integers reduced_axes(MxNode& n, const char* name = "axis") {
  const int rank = n.input(0).rank();
  Integers named = n.integers(name);
  const bool others = n.flag("exclude");
  if (named.empty()) return is_numpy(n) && n.has(name) ? named : axes_from(0, rank);
  if (!others) return named;
  Integers axes = axes_from(0, rank);
  for (const int axis : normalize_axes(named, rank)) std::erase(axes, axis);
  return axes;
}

Value finish(Builder& b, MxNode& n, Value reduced, const Integers& axes) {
  return n.flag("keepdims") ? reduced : in_style(b, n, squeeze(b, reduced, axes));
}

Value reduce_as(Builder& b, MxNode& n, ReduceKind kind, Value x) {
  const Integers axes = reduced_axes(n);
  return finish(b, n, reduce(b, kind, x, axes), axes);
}

template <ReduceKind Kind>
Value reduction(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const bool counts = x.element() == boolean && (Kind == ReduceKind::sum || Kind == ReduceKind::product);
  const ElementType usual = is_numpy(n) && Kind == ReduceKind::mean ? as_real(b, x).element() : x.element();
  const ElementType type = n.element_type("dtype", counts ? i64 : usual);
  return cast(b, reduce_as(b, n, Kind, widened(b, cast(b, x, type))), type);
}

template <ReduceKind Kind>
Value reduce_truths(Builder& b, MxNode& n) {
  return reduce_as(b, n, Kind, cast(b, n.input(0), boolean));
}

Value reduce_numbers(Builder& b, MxNode& n, ReduceKind kind, double instead_of_nan) {
  const Value x = n.input(0);
  return reduce_as(b, n, kind, select(b, unary(b, UnaryKind::is_nan, x), scalar(b, x.element(), instead_of_nan), x));
}

Value norm(Builder& b, MxNode& n) {
  const Integers axes = reduced_axes(n);
  const Value result = finish(b, n, lp_norm(b, as_real(b, n.input(0)), n.count("ord", 2), axes), axes);
  return cast(b, result, n.element_type("out_dtype", result.element()));
}

Value squared_deviations(Builder& b, Value x, const Integers& axes) {
  const Value centred = sub(b, x, reduce(b, ReduceKind::mean, x, axes));
  return mul(b, centred, centred);
}

Values moments(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const Integers axes = reduced_axes(n, "axes");
  return {finish(b, n, reduce(b, ReduceKind::mean, x, axes), axes),
          finish(b, n, reduce(b, ReduceKind::mean, squared_deviations(b, x, axes), axes), axes)};
}

Value spread(Builder& b, MxNode& n) {
  const Value x = as_real(b, n.input(0));
  const Integers axes = reduced_axes(n);
  Value count = integer(b, 1);
  for (const int64_t axis : axes) count = mul(b, count, size_of(b, x, axis));
  const Value freedom = cast(b, sub(b, count, integer(b, n.integer("ddof", 0))), x.element());
  const Value variance = div(b, reduce_as(b, n, ReduceKind::sum, squared_deviations(b, x, axes)), freedom);
  const Value result = n.op() == "_npi_std" ? unary(b, UnaryKind::sqrt, variance) : variance;
  return cast(b, result, n.element_type("dtype", x.element()));
}

// Positions come in the input's own type, unless the op is NumPy's.
template <bool Largest>
Value position_of_extreme(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const bool has_axis = n.has("axis");
  const int axis = has_axis ? n.axis("axis", x.rank()) : 0;
  Value found = b.emit(ArgExtreme{axis, Largest}, {has_axis ? x : flattened(b, x)});
  if (!has_axis) found = reshape(b, found, Integers(x.rank(), 1));
  return cast(b, finish(b, n, found, has_axis ? Integers{axis} : axes_from(0, x.rank())),
              is_numpy(n) ? i64 : x.element());
}

Value argmax_channel(Builder& b, MxNode& n) {
  const Value x = n.input_of_rank(0, 2);
  return cast(b, squeeze(b, b.emit(ArgExtreme{1}, {x}), {1}), x.element());
}

// The last axis is the default, and None stands for the flattened input.
struct Sorted {
  Value input;
  int axis;
  Value values;
  Value places;
};

Sorted sorted(Builder& b, MxNode& n, int64_t k, bool ascends_by_default) {
  const Value x = n.is_none("axis") ? flattened(b, n.input(0)) : n.input(0);
  const int axis = n.axis("axis", x.rank(), -1);
  const TopK op{axis, !n.flag("is_ascend", ascends_by_default)};
  const Values best = b.emit_all(op, {x, k > 0 ? integer(b, k) : size_of(b, x, axis)});
  return {x, axis, best[0], best[1]};
}

Values top_k(Builder& b, MxNode& n) {
  const Sorted best = sorted(b, n, n.integer("k", 1), false);
  const Value places = cast(b, best.places, n.element_type("dtype", f32));
  if (n.text("ret_typ", "indices") != "mask") {
    return n.choice<Values>("ret_typ",
                            {{"indices", {places}}, {"value", {best.values}}, {"both", {best.values, places}}});
  }
  const ElementType type = best.input.element();
  const Value marks = b.emit(ScatterElements{best.axis}, {filled(b, type, 0, shape_of(b, best.input)), best.places,
                                                          filled(b, type, 1, shape_of(b, best.places))});
  return {reshape(b, marks, shape_of(b, n.input(0)))};
}

Value cumulative_sum(Builder& b, MxNode& n) {
  const Value x = n.has("axis") ? n.input(0) : flattened(b, n.input(0));
  const ElementType type = n.element_type("dtype", x.element() == boolean ? i64 : x.element());
  return cast(b, b.emit(Cumulate{.axis = n.axis("axis", x.rank(), 0)}, {widened(b, cast(b, x, type))}), type);
}

constexpr auto kRules = std::to_array<Rule>({
    {"_np_all", reduce_truths<ReduceKind::min>},
    {"_np_any", reduce_truths<ReduceKind::max>},
    {"_np_cumsum", cumulative_sum},
    {"_np_max", reduction<ReduceKind::max>},
    {"_np_min", reduction<ReduceKind::min>},
    {"_np_prod", reduction<ReduceKind::product>},
    {"_np_sum", reduction<ReduceKind::sum>},
    {"_npi_argmax", position_of_extreme<true>},
    {"_npi_argmin", position_of_extreme<false>},
    {"_npi_mean", reduction<ReduceKind::mean>},
    {"_npi_std", spread},
    {"_npi_var", spread},
    {"argmax", position_of_extreme<true>},
    {"argmax_channel", argmax_channel},
    {"argmin", position_of_extreme<false>},
    {"argsort",
     [](Builder& b, MxNode& n) { return cast(b, sorted(b, n, 0, true).places, n.element_type("dtype", f32)); },
     Halves::kept},
    {"max", reduction<ReduceKind::max>},
    {"mean", reduction<ReduceKind::mean>},
    {"min", reduction<ReduceKind::min>},
    {"moments", moments},
    {"nanprod", [](Builder& b, MxNode& n) { return reduce_numbers(b, n, ReduceKind::product, 1); }},
    {"nansum", [](Builder& b, MxNode& n) { return reduce_numbers(b, n, ReduceKind::sum, 0); }},
    {"norm", norm},
    {"prod", reduction<ReduceKind::product>},
    {"sort", [](Builder& b, MxNode& n) { return sorted(b, n, 0, true).values; }},
    {"sum", reduction<ReduceKind::sum>},
    {"topk", top_k, Halves::kept},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace inferry::mxnet
