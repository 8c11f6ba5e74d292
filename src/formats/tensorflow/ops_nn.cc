#include "formats/tensorflow/ops_common.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace inferry::tensorflow {
namespace {

int channel_axis(TfNode& n, Value x) { return has_channels_first(n) ? 1 : x.rank() - 1; }

// A vector input with one number for each channel, shaped to broadcast against x.
Value per_channel(Builder& b, TfNode& n, int index, Value x) {
  const int axis = channel_axis(n, x);
  const Value vector = n.input_of_rank(index, 1, 1);
  if (differs(vector.dim(0), x.dim(axis))) {
    throw invalid("input {} has {} numbers for {} channels", index, to_string(vector.dim(0)), to_string(x.dim(axis)));
  }
  return with_trailing_rank(b, cast(b, vector, x.element()), x.rank() - axis);
}

Value add_bias(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 2);
  return add(b, x, per_channel(b, n, 1, x));
}

bool is_filled_with(Value x, float value) {
  const Tensor* content = (x.made_by<Expand>() != nullptr ? x.operand(0) : x).constant();
  return content != nullptr && content->type() == ElementType::f32 &&
         std::ranges::count(content->values<float>(), value) == content->size();
}

// By the batch's own statistics. Keras writes layer normalisation so, with a scale of ones and an offset of zeros.
Values normalize_in_training(Builder& b, TfNode& n, Value x, float epsilon, float momentum) {
  Integers axes = axes_from(0, x.rank());
  axes.erase(axes.begin() + channel_axis(n, x));
  Value y = b.emit(Normalize{normalize_axes(axes, x.rank()), epsilon}, {x});
  if (!is_filled_with(n.input(1), 1)) y = mul(b, y, per_channel(b, n, 1, x));
  if (!is_filled_with(n.input(2), 0)) y = add(b, y, per_channel(b, n, 2, x));

  const Value mean = reduce(b, ReduceKind::mean, x, axes);
  const Value deviation = sub(b, x, mean);
  const Value count = reduce(b, ReduceKind::product, gather(b, shape_of(b, x), integers(b, axes), 0), {0});
  const Value variance = div(b, reduce(b, ReduceKind::sum, mul(b, deviation, deviation), axes),
                             cast(b, maximum(b, sub(b, count, 1), 1), x.element()));
  const auto updated = [&](Value statistic, int index) {
    statistic = scaled(b, squeeze(b, statistic, axes), momentum);
    return momentum == 1 ? statistic : add(b, statistic, mul(b, n.input(index), 1 - momentum));
  };
  return {y, updated(mean, 3), updated(variance, 4)};
}

Values fused_batch_norm(Builder& b, TfNode& n) {
  const Value x = widened(b, n.input_of_rank(0, 4, 5));
  const float epsilon = n.real("epsilon", 1e-4F);
  const float momentum = n.real("exponential_avg_factor", 1);
  const auto parameter = [&](int index) { return per_channel(b, n, index, x); };
  Values outputs =
      n.flag("is_training", true)
          ? normalize_in_training(b, n, x, epsilon, momentum)
          : Values{batch_normalization(b, x, parameter(1), parameter(2), parameter(3), parameter(4), epsilon),
                   n.input(3), n.input(4)};
  outputs[0] = cast(b, outputs[0], n.input(0).element());
  return outputs;
}

Value global_batch_norm(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const auto parameter = [&](int index) { return per_channel(b, n, index, x); };
  const Value scale = n.flag("scale_after_normalization") ? parameter(4) : scalar(b, x.element(), 1);
  return batch_normalization(b, x, scale, parameter(3), parameter(1), parameter(2), n.real("variance_epsilon"));
}

// TensorFlow's alpha weighs the sum of the squares, not their mean.
Value local_response(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 4, 4);
  const int64_t size = 2 * count_attribute(n, "depth_radius", 0, 5) + 1;
  const Value y =
      local_response_normalization(b, merge_axes(b, x, 0, 3), size, n.real("alpha", 1) * static_cast<float>(size),
                                   n.real("beta", 0.5F), n.real("bias", 1));
  return reshape(b, y, shape_of(b, x));
}

template <bool kLogarithm>
Value softmax(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 1);
  return b.emit(Softmax{x.rank() - 1, kLogarithm}, {x});
}

// These give the loss of each row, and its gradient.
Values cross_entropy(Builder& b, TfNode& n) {
  const Value labels = n.input(1);
  const Value loss = reduce_axis(b, ReduceKind::sum, mul(b, labels, softmax<true>(b, n)), -1);
  return {unary(b, UnaryKind::neg, loss), sub(b, softmax<false>(b, n), labels)};
}

Values sparse_cross_entropy(Builder& b, TfNode& n) {
  const Value x = n.input_of_rank(0, 2, 2);
  const Value labels = non_negative(b, n.input_of_rank(1, 1, 1));
  const Value loss = squeeze(b, b.emit(GatherElements{1}, {softmax<true>(b, n), unsqueeze(b, labels, {1})}), {1});
  return {unary(b, UnaryKind::neg, loss),
          sub(b, softmax<false>(b, n), cast(b, one_hot(b, labels, size_of(b, x, 1), 1), x.element()))};
}

Value relu(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  return is_float(x.element()) ? unary(b, UnaryKind::relu, x) : maximum(b, x, 0);
}

constexpr float kSeluAlpha = 1.6732632423543772F;
constexpr float kSeluScale = 1.0507009873554805F;

constexpr auto kRules = std::to_array<Rule>({
    {"BatchNormWithGlobalNormalization", global_batch_norm},
    {"BiasAdd", add_bias},
    {"BiasAddV1", add_bias},
    {"Elu", [](Builder& b, TfNode& n) { return activation(b, UnaryKind::elu, n.input(0), 1, 1); }},
    {"FusedBatchNorm", fused_batch_norm, Halves::kept},
    {"FusedBatchNormV2", fused_batch_norm, Halves::kept},
    {"FusedBatchNormV3", fused_batch_norm, Halves::kept},
    {"LRN", local_response},
    {"LeakyRelu",
     [](Builder& b, TfNode& n) { return activation(b, UnaryKind::leaky_relu, n.input(0), n.real("alpha", 0.2F)); }},
    {"LogSoftmax", softmax<true>},
    {"Relu", relu},
    {"Relu6", [](Builder& b, TfNode& n) { return clip(b, n.input(0), 0, 6); }},
    {"Selu", [](Builder& b, TfNode& n) { return activation(b, UnaryKind::elu, n.input(0), kSeluAlpha, kSeluScale); }},
    {"Softmax", softmax<false>},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy},
    {"Softplus", [](Builder& b, TfNode& n) { return unary(b, UnaryKind::softplus, n.input(0)); }},
    {"Softsign",
     [](Builder& b, TfNode& n) { return div(b, n.input(0), add(b, unary(b, UnaryKind::abs, n.input(0)), 1)); }},
    {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy},
});

}  // namespace

Rules nn_rules() { return kRules; }

}  // namespace inferry::tensorflow
