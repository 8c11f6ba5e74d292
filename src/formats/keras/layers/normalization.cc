#include "formats/keras/layers/activation.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::keras {
namespace {

constexpr double kLeastDeviation = 1e-7;

// The input, and the axes that the layer's weights run along.
class Normalized {
 public:
  Normalized(Builder& b, LayerCall& n)
      : x(n.real_input()), axes(normalize_axes(n.integers("axis"), x.rank())), b_(b), n_(n) {}

  // The next weight, ready to broadcast. With several axes, some versions keep the others in it at size 1.
  Value weight(bool keeps_axes = false) const {
    Dims dims(keeps_axes ? x.rank() : 0, 1);
    for (const int axis : axes) (keeps_axes ? dims[axis] : dims.emplace_back()) = x.dim(axis);
    const Value value = n_.weight(dims);
    return keeps_axes ? value : spread(value);
  }

  Value spread(Value along_axes) const {
    Integers others;
    for (int axis = axes.empty() ? x.rank() : axes.front(); axis < x.rank(); ++axis) {
      if (!std::ranges::binary_search(axes, axis)) others.push_back(axis - axes.front());
    }
    return unsqueeze(b_, with_rank(b_, along_axes, static_cast<int>(axes.size())), others);
  }

  Value scale_and_centre(Value y) const {
    if (n_.flag("scale", true)) y = mul(b_, y, weight());
    return n_.flag("center", true) ? add(b_, y, weight()) : y;
  }

  Integers axis_list() const { return {axes.begin(), axes.end()}; }
  float epsilon() const { return static_cast<float>(n_.real("epsilon")); }

  const Value x;
  const std::vector<int> axes;

 private:
  Builder& b_;
  LayerCall& n_;
};

WeightCount scale_and_centre_weights(const Json& config) {
  if (config["rms_scaling"].flag(false)) return {1};
  return {static_cast<int>(config["scale"].flag(true)) + static_cast<int>(config["center"].flag(true))};
}

Value batch(Builder& b, LayerCall& n) {
  // A frozen layer of tf.keras uses its running statistics even in training.
  if (n.flag("trainable", true) || !n.version().at_least(2, 3)) n.require_inference();
  n.ignore("momentum synchronized fused renorm_clipping renorm_momentum virtual_batch_size");
  n.require("axis");
  const Normalized in(b, n);
  const auto weight = [&] { return in.weight(in.axes.size() > 1); };
  const Value scale = n.flag("scale", true) ? weight() : scalar(b, in.x.element(), 1);
  const Value bias = n.flag("center", true) ? weight() : zero(b, in.x.element());
  const Value mean = weight();
  return batch_normalization(b, in.x, scale, bias, mean, weight(), in.epsilon());
}

Value layer(Builder& b, LayerCall& n) {
  n.require("axis");
  const Normalized in(b, n);
  if (!n.flag("rms_scaling")) return in.scale_and_centre(b.emit(Normalize{in.axes, in.epsilon()}, {in.x}));
  // Despite its name, this divides by the standard deviation.
  n.ignore("scale center");
  const Value centred = sub(b, in.x, reduce(b, ReduceKind::mean, in.x, in.axis_list()));
  const Value variance = reduce(b, ReduceKind::mean, mul(b, centred, centred), in.axis_list());
  return mul(b, div(b, in.x, unary(b, UnaryKind::sqrt, add(b, variance, in.epsilon()))), in.weight());
}

Value group(Builder& b, LayerCall& n) {
  const Normalized in(b, n);
  if (in.axes.size() != 1 || in.axes.front() == 0) n.refuse("axis");
  if (n.mask() && !n.version().at_least(3)) throw unsupported("a mask is not supported").with_remedy(kSavedModelRemedy);
  const int axis = in.axes.front();
  const int64_t groups = n.integer("groups");
  const Value grouped = groups == -1 ? unsqueeze(b, in.x, {axis + 1}) : split_axis(b, in.x, axis, groups);
  Normalize op{.epsilon = in.epsilon()};
  for (int within = 1; within < grouped.rank(); ++within) {
    if (within != axis) op.axes.push_back(within);
  }
  return in.scale_and_centre(reshape(b, b.emit(op, {grouped}), shape_of(b, in.x)));
}

Value rms(Builder& b, LayerCall& n) {
  const Normalized in(b, n);
  return mul(b, b.emit(Normalize{in.axes, in.epsilon(), false}, {in.x}), in.weight());
}

Value by_statistics(Builder& b, LayerCall& n) {
  const Normalized in(b, n);
  const auto statistic = [&](Key key) {
    return n.has("mean") ? in.spread(n.tensor(n.require(key), in.x.element())) : in.weight();
  };
  const Value mean = statistic("mean");
  const Value deviation = binary(b, BinaryKind::max, unary(b, UnaryKind::sqrt, statistic("variance")), kLeastDeviation);
  if (n.flag("invert")) return add(b, mul(b, in.x, deviation), mean);
  return mul(b, sub(b, in.x, mean), unary(b, UnaryKind::reciprocal, deviation));
}

constexpr auto kRules = std::to_array<Rule>({
    {"BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization", batch, Masks::kept,
     [](const Json& config) { return WeightCount{scale_and_centre_weights(config).parameters, 2}; }},
    {"GroupNormalization", group, Masks::kept, scale_and_centre_weights},
    {"LayerNormalization", layer, Masks::kept, scale_and_centre_weights},
    {"Normalization", by_statistics, Masks::kept_by_keras3,
     [](const Json& config) { return WeightCount{0, config["mean"].is_null() ? 3 : 0}; }},
    {"RMSNormalization", rms, Masks::dropped, [](const Json&) { return WeightCount{1}; }},
    {"UnitNormalization",
     [](Builder& b, LayerCall& n) {
       return unit_length(b, n.real_input(), n.integers("axis"), n.version().at_least(3) ? 1e-24 : 1e-12);
     },
     Masks::kept},
});

}  // namespace

Rules normalization_rules() { return kRules; }

}  // namespace inferry::keras
