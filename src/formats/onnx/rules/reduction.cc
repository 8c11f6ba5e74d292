#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/cumulate.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/search.h"

namespace inferry::onnx {
namespace {

using Reducer = Value (*)(Builder&, Value, const Integers&);

template <ReduceKind kKind>
Value plain(Builder& b, Value x, const Integers& axes) {
  return reduce(b, kKind, x, axes);
}

Value sum_square(Builder& b, Value x, const Integers& axes) { return reduce(b, ReduceKind::sum, mul(b, x, x), axes); }

Value log_sum(Builder& b, Value x, const Integers& axes) {
  return unary(b, UnaryKind::log, reduce(b, ReduceKind::sum, x, axes));
}

template <int kP>
Value norm(Builder& b, Value x, const Integers& axes) {
  return lp_norm(b, x, kP, axes);
}

template <Reducer kReducer>
Value in_floats(Builder& b, Value x, const Integers& axes) {
  return cast(b, kReducer(b, is_float(x.element()) ? x : cast(b, x, ElementType::f64), axes), x.element());
}

template <Reducer kReducer>
Value reduction(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Integers axes = n.attribute_or_input("axes", 1).value_or(Integers{});
  if (!n.flag("noop_with_empty_axes") && axes.empty()) axes = axes_from(0, x.rank());
  const Value result = kReducer(b, x, axes);
  return n.flag("keepdims", true) ? result : squeeze(b, result, axes);
}

template <ReduceKind kKind>
Value global_pool(Builder& b, OnnxNode& n) {
  return reduce(b, kKind, n.input(0), axes_from(2, n.input(0).rank()));
}

template <bool kLargest>
Value arg_extreme(Builder& b, OnnxNode& n) {
  const int axis = n.axis("axis", n.input(0).rank(), 0);
  const Value found = b.emit(ArgExtreme{axis, kLargest, n.flag("select_last_index")}, {n.input(0)});
  return n.flag("keepdims", true) ? found : squeeze(b, found, {axis});
}

template <CumulateKind kKind>
Value cumulate(Builder& b, OnnxNode& n) {
  const int axis = normalize_axis(n.constant_integer(1, "the axis"), n.input(0).rank());
  return b.emit(Cumulate{kKind, axis, n.flag("exclusive"), n.flag("reverse")}, {n.input(0)});
}

Value log_cum_sum_exp(Builder& b, OnnxNode& n) {
  return b.emit(Cumulate{CumulateKind::log_sum_exp, n.axis("axis", n.input(0).rank(), 0)}, {n.input(0)});
}

template <bool kLogarithm>
Value softmax(Builder& b, Value x, int axis) {
  return b.emit(Softmax{axis, kLogarithm}, {x});
}

Value hardmax(Builder& b, Value x, int axis) {
  const Value place = positions(b, size_of(b, x, axis), axis, x.rank());
  return cast(b, binary(b, BinaryKind::equal, b.emit(ArgExtreme{axis}, {x}), place), x.element());
}

// Before opset 13, these work on everything from the axis on.
template <Value (*kFunction)(Builder&, Value, int)>
Value along_rows(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int axis = n.axis("axis", x.rank(), n.opset() < 13 ? 1 : -1);
  if (n.opset() >= 13 || axis == x.rank() - 1) return kFunction(b, x, axis);
  return reshape(b, kFunction(b, merge_axes(b, x, axis, x.rank()), axis), shape_of(b, x));
}

Value likelihood_loss(Builder& b, OnnxNode& n, Value log_probabilities) {
  const ElementType type = log_probabilities.element();
  Value labels = cast(b, n.input(1), ElementType::i64);
  Value ignored = b.constant(Tensor::scalar(false));
  if (n.has("ignore_index")) ignored = binary(b, BinaryKind::equal, labels, integer(b, n.integer("ignore_index")));
  labels = select(b, ignored, integer(b, 0), labels);
  Value weights = n.has_input(2) ? gather(b, n.input(2), labels, 0) : filled(b, type, 1, shape_of(b, labels));
  weights = select(b, ignored, zero(b, type), weights);
  const Value picked = squeeze(b, b.emit(GatherElements{1}, {log_probabilities, unsqueeze(b, labels, {1})}), {1});
  const Value losses = select(b, ignored, zero(b, type), mul(b, unary(b, UnaryKind::neg, picked), weights));

  enum class Total : uint8_t { mean, sum, none };
  const auto total = n.choice<Total>("reduction", {{"mean", Total::mean}, {"sum", Total::sum}, {"none", Total::none}});
  if (total == Total::none) return losses;
  const Integers axes = axes_from(0, losses.rank());
  const auto sum = [&](Value x) { return squeeze(b, reduce(b, ReduceKind::sum, x, axes), axes); };
  return total == Total::sum ? sum(losses) : div(b, sum(losses), sum(weights));
}

Values cross_entropy_loss(Builder& b, OnnxNode& n) {
  const Value log_probabilities = softmax<true>(b, n.input_of_rank(0, 2), 1);
  return {likelihood_loss(b, n, log_probabilities), log_probabilities};
}

constexpr auto kRules = std::to_array<Rule>({
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"CumProd", cumulate<CumulateKind::product>},
    {"CumSum", cumulate<CumulateKind::sum>},
    {"GlobalAveragePool", global_pool<ReduceKind::mean>},
    {"GlobalLpPool",
     [](Builder& b, OnnxNode& n) { return lp_norm(b, n.input(0), n.count("p", 2), axes_from(2, n.input(0).rank())); }},
    {"GlobalMaxPool", global_pool<ReduceKind::max>},
    {"Hardmax", along_rows<hardmax>},
    {"LogCumSumExp", log_cum_sum_exp},
    {"LogSoftmax", along_rows<softmax<true>>},
    {"NegativeLogLikelihoodLoss", [](Builder& b, OnnxNode& n) { return likelihood_loss(b, n, n.input(0)); }},
    {"ReduceL1", reduction<norm<1>>},
    {"ReduceL2", reduction<in_floats<norm<2>>>},
    {"ReduceLogSum", reduction<in_floats<log_sum>>},
    {"ReduceLogSumExp", reduction<in_floats<log_sum_exp>>},
    {"ReduceMax", reduction<plain<ReduceKind::max>>},
    {"ReduceMean", reduction<plain<ReduceKind::mean>>},
    {"ReduceMin", reduction<plain<ReduceKind::min>>},
    {"ReduceProd", reduction<plain<ReduceKind::product>>},
    {"ReduceSum", reduction<plain<ReduceKind::sum>>},
    {"ReduceSumSquare", reduction<sum_square>},
    {"Softmax", along_rows<softmax<false>>},
    {"SoftmaxCrossEntropyLoss", cross_entropy_loss},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace inferry::onnx
