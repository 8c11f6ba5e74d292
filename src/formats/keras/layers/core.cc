#include "formats/keras/layers/activation.h"
#include "formats/keras/network.h"
#include "ops/arrange.h"
#include "ops/einsum.h"
#include "ops/gather.h"

namespace inferry::keras {
namespace {

Value differs_from(Builder& b, Value x, double value) {
  return unary(b, UnaryKind::invert, binary(b, BinaryKind::equal, x, value));
}

Value dense(Builder& b, LayerCall& n) {
  const Value x = n.real_input();
  const int64_t units = n.count("units");
  Value y = matmul(b, x, n.weight({x.dim(normalize_axis(-1, x.rank())), units}));
  if (const Value bias = n.weight_if("use_bias", {units})) y = add(b, y, bias);
  return activate(b, n, y);
}

// Highway and MaxoutDense are from Keras 1, and lasted until 2.2.
Value highway(Builder& b, LayerCall& n) {
  n.ignore("init input_dim");
  const Value x = n.real_input();
  const Dim& size = x.dim(normalize_axis(1, x.rank()));
  std::array<Value, 2> sums;
  for (Value& sum : sums) sum = matmul(b, x, n.weight({size, size}));
  for (Value& sum : sums) sum = n.require("bias").flag(true) ? add(b, sum, n.weight({size})) : sum;
  const Value gate = unary(b, UnaryKind::sigmoid, sums[1]);
  return add(b, x, mul(b, gate, sub(b, activate(b, n, sums[0]), x)));
}

Value maxout(Builder& b, LayerCall& n) {
  n.ignore("init input_dim");
  const Value x = n.real_input();
  const int64_t pieces = n.count("nb_feature");
  const int64_t units = n.count("output_dim");
  Value y = matmul(b, x, n.weight({pieces, x.dim(normalize_axis(1, x.rank())), units}));
  if (const Value bias = n.weight_if("bias", {pieces, units})) y = add(b, y, unsqueeze(b, bias, {1}));
  return squeeze(b, reduce(b, ReduceKind::max, y, {0}), {0});
}

Value einsum_dense(Builder& b, LayerCall& n) {
  const std::string equation = n.text("equation");
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow || arrow - comma > Shape::kMaxRank) n.refuse("equation");
  n.ignore("output_shape");
  Value y = einsum(b, equation, {n.real_input(), n.weight(unknown_dims(static_cast<int>(arrow - comma - 1)))});
  if (n.has("bias_axes")) {
    // The bias runs from the first of its axes to the last of the output.
    const std::string axes = n.text("bias_axes");
    std::string output = equation.substr(arrow + 2);
    if (output.ends_with("..."))
      output.replace(output.size() - 3, 3, std::max<int64_t>(y.rank() + 3 - std::ssize(output), 0), '_');
    output.erase(0, output.find_first_of(axes));
    if (std::ssize(output) > y.rank()) n.refuse("bias_axes");
    Dims dims(y.dims().end() - std::ssize(output), y.dims().end());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (axes.find(output[axis]) == std::string::npos) dims[axis] = 1;
    }
    y = add(b, y, n.weight(dims));
  }
  return activate(b, n, y);
}

Flows embedding(Builder& b, LayerCall& n) {
  const Value ids = n.input();
  const Value table = n.weight({n.count("input_dim"), n.count("output_dim")});
  const Value indices = ids.element() == ElementType::i64 ? ids : cast(b, ids, ElementType::i32);
  const Value vectors = b.emit(Gather{.negative_from_end = n.version().at_least(3)}, {table, indices});
  return {{vectors, n.flag("mask_zero") ? differs_from(b, ids, 0) : Value{}}};
}

Flows masking(Builder& b, LayerCall& n) {
  const Value x = n.input();
  const Value keep = reduce(b, ReduceKind::max, differs_from(b, x, n.real("mask_value")), {-1});
  return {{select(b, keep, x, zero(b, x.element())), squeeze(b, keep, {-1})}};
}

Value only_in_training(Builder& /*b*/, LayerCall& n) {
  n.require_inference();
  n.ignore("rate noise_shape stddev data_format drop_path_rate");
  if (n.layer().type == "StochasticDepth") n.require("drop_path_rate");
  return n.input();
}

Flows nested_model(Builder& /*b*/, LayerCall& n) {
  const Layer& model = n.layer();
  if (n.inputs().size() != model.inputs.size()) {
    throw invalid("it takes {} inputs, but is given {}", model.inputs.size(), n.inputs().size());
  }
  n.ignore("build_input_shape");
  std::map<Reference, Flow> feeds;
  for (size_t index = 0; index < model.inputs.size(); ++index)
    feeds[model.inputs[index]] = {n.input(index), n.mask(index)};
  return import_network(n.import(), model, std::move(feeds), model.outputs);
}

Flows time_distributed(Builder& b, LayerCall& n) {
  const auto fold = [&](Value x) { return x ? merge_axes(b, x, 0, 2) : x; };
  const Value x = n.input();
  const auto unfold = [&](Value y) { return split_axis(b, y, 0, {sizes_of(b, x, 0, 2)}); };
  Flows steps;
  for (size_t index = 0; index < n.inputs().size(); ++index) {
    const Value mask = n.mask(index);
    steps.push_back({fold(n.input(index)), mask && mask.rank() > 2 ? fold(mask) : Value{}});
  }
  Flows outputs = apply(n.import(), n.layer().inner.front(), steps);
  for (Flow& output : outputs) {
    if (output.value.rank() == 0) throw invalid("the layer within it gives a scalar");
    output.value = unfold(output.value);
    const Value mask = n.mask();
    if (n.version().at_least(3)) {
      output.mask = n.version().at_least(3, 16) ? Value{} : mask;
    } else if (output.mask) {
      output.mask = unfold(output.mask);
    } else if (mask) {
      const Integers within_step = axes_from(2, mask.rank());
      output.mask = squeeze(b, reduce(b, ReduceKind::max, mask, within_step), within_step);
    }
  }
  return outputs;
}

Value layer_scale(Builder& b, LayerCall& n) {
  n.ignore("init_values");
  return mul(b, n.real_input(), n.weight({n.count("projection_dim")}));
}

constexpr Rule::Weights kOneWeight = [](const Json&) { return WeightCount{1}; };

constexpr auto kRules = std::to_array<Rule>({
    {"ActivityRegularization",
     [](Builder&, LayerCall& n) {
       n.ignore("l1 l2");
       return n.input();
     },
     Masks::kept},
    {"AlphaDropout Dropout GaussianDropout GaussianNoise SpatialDropout1D SpatialDropout2D SpatialDropout3D",
     only_in_training, Masks::kept},
    {"Dense", dense, Masks::kept, kernels_and_biases<1>},
    {"EinsumDense", einsum_dense, Masks::dropped,
     [](const Json& config) { return WeightCount{config["bias_axes"].is_null() ? 1 : 2}; }},
    {"Embedding", embedding, kOneWeight},
    {"Functional Model Sequential", nested_model},
    {"Highway", highway, Masks::dropped,
     [](const Json& config) { return WeightCount{config["bias"].flag(true) ? 4 : 2}; }},
    {"Identity InputLayer", [](Builder&, LayerCall& n) { return n.input(); }, Masks::kept_by_keras3},
    {"Masking", masking},
    {"MaxoutDense", maxout, Masks::dropped,
     [](const Json& config) { return WeightCount{config["bias"].flag(true) ? 2 : 1}; }},
    {"TimeDistributed", time_distributed},
    // keras.applications defines these for ConvNeXt and Inception-ResNet.
    {"CustomScaleLayer",
     [](Builder& b, LayerCall& n) { return add(b, n.input(0), mul(b, n.input(1), n.real("scale"))); }},
    {"LayerScale", layer_scale, Masks::dropped, kOneWeight},
    {"StochasticDepth", only_in_training},
});

}  // namespace

Rules core_rules() { return kRules; }

}  // namespace inferry::keras
