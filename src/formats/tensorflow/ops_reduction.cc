#include <set>

#include "formats/tensorflow/ops_common.h"
#include "ops/cumulate.h"
#include "ops/indexing.h"
#include "ops/search.h"

namespace inferry::tensorflow {
namespace {

// TensorFlow 1 lets an axis be named twice.
Integers reduced_axes(TfNode& n) {
  std::set<int64_t> axes;
  for (const int64_t axis : n.constant_integers(1, "the axes")) axes.insert(normalize_axis(axis, n.input(0).rank()));
  return {axes.begin(), axes.end()};
}

template <ReduceKind kKind>
Value reduction(Builder& b, TfNode& n) {
  const Integers axes = reduced_axes(n);
  return without_reduced(b, n, reduce(b, kKind, n.input(0), axes), axes);
}

Value euclidean_norm(Builder& b, TfNode& n) {
  const Integers axes = reduced_axes(n);
  return without_reduced(b, n, lp_norm(b, n.input(0), 2, axes), axes);
}

Value l2_loss(Builder& b, TfNode& n) {
  const Value x = flattened(b, n.input(0));
  return mul(b, reduce_axis(b, ReduceKind::sum, mul(b, x, x), 0), 0.5);
}

template <bool kLargest>
Value arg_extreme(Builder& b, TfNode& n) {
  Value x = n.input(0);
  if (x.element() == ElementType::boolean) x = cast(b, x, ElementType::u8);
  const int axis = axis_input(n, 1, x.rank());
  return cast(b, squeeze(b, b.emit(ArgExtreme{axis, kLargest}, {x}), {axis}), n.type("output_type", ElementType::i64));
}

template <CumulateKind kKind>
Value cumulate(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return b.emit(Cumulate{kKind, axis_input(n, 1, x.rank()), n.flag("exclusive"), n.flag("reverse")}, {x});
}

Values top_k(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1);
  n.ignore("sorted");  // Without it any order will do.
  const Value k = n.input_count() > 1 ? size_input(b, n, 1) : integer(b, n.integer("k"));
  const Values top = b.emit_all(TopK{x.rank() - 1}, {x, k});
  return {top[0], cast(b, top[1], n.type("index_type", ElementType::i32))};
}

Value nth_element(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1);
  const int axis = x.rank() - 1;
  return pick(b, b.emit(TopK{axis, n.flag("reverse")}, {x, add(b, size_input(b, n, 1), 1)}), axis, -1);
}

// Ties count as inside. A target out of range, or a row that is not finite, gives false.
Value in_top_k(Builder& b, TfNode& n) {
  const Value scores = n.input_of_rank(0, 2, 2);
  const Value wanted = unsqueeze(b, as_int64(b, n.input_of_rank(1, 1, 1)), {1});
  const Value k = n.input_count() > 2 ? size_input(b, n, 2) : integer(b, n.integer("k"));
  const Value target = clip(b, wanted, integer(b, 0), sub(b, size_of(b, scores, 1), 1));
  const Value better = as_int64(b, less(b, b.emit(GatherElements{1}, {scores, target}), scores));
  const Value usable = both(b, equal(b, target, wanted), reduce(b, ReduceKind::min, is_finite(b, scores), {1}));
  return squeeze(b, both(b, usable, less(b, reduce(b, ReduceKind::sum, better, {1}), k)), {1});
}

constexpr auto kRules = std::to_array<Rule>({
    {"All", reduction<ReduceKind::min>},
    {"Any", reduction<ReduceKind::max>},
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"Cumprod", cumulate<CumulateKind::product>},
    {"Cumsum", cumulate<CumulateKind::sum>},
    {"CumulativeLogsumexp", cumulate<CumulateKind::log_sum_exp>},
    {"EuclideanNorm", euclidean_norm},
    {"InTopK", in_top_k},
    {"InTopKV2", in_top_k},
    {"L2Loss", l2_loss},
    {"Max", reduction<ReduceKind::max>},
    {"Mean", reduction<ReduceKind::mean>},
    {"Min", reduction<ReduceKind::min>},
    {"NthElement", nth_element},
    {"Prod", reduction<ReduceKind::product>},
    {"Sum", reduction<ReduceKind::sum>},
    {"TopK", top_k},
    {"TopKV2", top_k},
});

}  // namespace

Rules reduction_rules() { return kRules; }

}  // namespace inferry::tensorflow
