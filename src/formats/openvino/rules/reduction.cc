#include "formats/openvino/rules.h"
#include "ops/cumulate.h"

namespace inferry::openvino {
namespace {

using Reducer = Value (*)(Builder&, Value, const Integers&);

template <ReduceKind kKind>
Value plain(Builder& b, Value x, const Integers& axes) {
  return reduce(b, kKind, x, axes);
}

template <int kP>
Value norm(Builder& b, Value x, const Integers& axes) {
  return cast(b, lp_norm(b, is_float(x.element()) ? x : cast(b, x, ElementType::f64), kP, axes), x.element());
}

// No axes mean no reduction, and one may be named twice.
template <Reducer kReducer>
Value reduction(Builder& b, IrNode& n) {
  const Value x = n.input(0);
  const std::vector<int> named = n.axes_input(1, std::max(x.rank(), 1));
  const std::set<int64_t> distinct(named.begin(), named.end());
  const Integers axes(distinct.begin(), distinct.lower_bound(x.rank()));
  const Value result = kReducer(b, x, axes);
  return n.flag("keep_dims") ? result : squeeze(b, result, axes);
}

Value cumulative_sum(Builder& b, IrNode& n) {
  const int axis = n.has_input(1) ? n.axis_input(1, n.input(0).rank()) : 0;
  return b.emit(Cumulate{CumulateKind::sum, axis, n.flag("exclusive"), n.flag("reverse")}, {n.input(0)});
}

template <bool kLogarithm>
Value softmax(Builder& b, IrNode& n) {
  return b.emit(Softmax{n.axis("axis", n.input(0).rank(), 1), kLogarithm}, {n.input(0)});
}

constexpr auto kRules = std::to_array<Rule>({
    {"CumSum", cumulative_sum},
    {"LogSoftmax", softmax<true>},
    {"ReduceL1", reduction<norm<1>>},
    {"ReduceL2", reduction<norm<2>>},
    {"ReduceLogicalAnd", reduction<plain<ReduceKind::min>>},
    {"ReduceLogicalOr", reduction<plain<ReduceKind::max>>},
    {"ReduceMax", reduction<plain<ReduceKind::max>>},
    {"ReduceMean", reduction<plain<ReduceKind::mean>>},
    {"ReduceMin", reduction<plain<ReduceKind::min>>},
    {"ReduceProd", reduction<plain<ReduceKind::product>>},
    {"ReduceSum", reduction<plain<ReduceKind::sum>>},
    {"SoftMax", softmax<false>},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace inferry::openvino
