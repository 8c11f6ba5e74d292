#include "formats/keras/layers/activation.h"

#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::keras {
namespace {

using enum UnaryKind;

constexpr double kMaskedScore = -1e9;

// A function under a name that its version lacks is the user's own, and may compute anything.
struct Function {
  std::string_view names;
  std::pair<int, int> since;
  std::optional<Unary> op;
  Value (*composed)(Builder&, Value) = nullptr;
};

Value softmax(Builder& b, Value x, int64_t axis, bool logarithm = false) {
  return b.emit(Softmax{normalize_axis(axis, x.rank()), logarithm}, {x});
}

Value relu6(Builder& b, Value x) { return clip(b, x, 0, 6); }
Value softsign(Builder& b, Value x) { return div(b, x, add(b, unary(b, abs, x), 1)); }
Value mish(Builder& b, Value x) { return mul(b, x, unary(b, tanh, unary(b, softplus, x))); }
Value log_sigmoid(Builder& b, Value x) { return unary(b, neg, unary(b, softplus, unary(b, neg, x))); }
Value hard_tanh(Builder& b, Value x) { return clip(b, x, -1, 1); }

constexpr Unary kLinear{leaky_relu, 1};
constexpr Unary kSelu{elu, 1.6732632423543772F, 1.0507009873554805F};
constexpr Unary kHardSigmoid3{hard_sigmoid, 1.0F / 6, 0.5F};

// The first match counts.
constexpr auto kFunctions = std::to_array<Function>({
    {"linear", {2, 0}, kLinear},
    {"relu", {2, 0}, Unary{relu}},
    {"tanh", {2, 0}, Unary{tanh}},
    {"sigmoid", {2, 0}, Unary{sigmoid}},
    {"hard_sigmoid", {3, 0}, kHardSigmoid3},
    {"hard_sigmoid", {2, 0}, Unary{hard_sigmoid, 0.2F, 0.5F}},
    {"elu", {2, 0}, Unary{elu, 1, 1}},
    {"selu", {2, 0}, kSelu},
    {"softplus", {2, 0}, Unary{softplus}},
    {"exponential", {2, 2}, Unary{exp}},
    {"leaky_relu", {2, 4}, Unary{leaky_relu, 0.2F}},
    {"swish silu", {2, 3}, Unary{silu}},
    {"gelu", {2, 4}, Unary{gelu}},
    {"hard_silu hard_swish", {3, 0}, Unary{hard_swish}},
    {"celu", {3, 0}, Unary{elu, 1, 1}},
    {"softmax softmax_v2", {2, 0}, {}, [](Builder& b, Value x) { return softmax(b, x, -1); }},
    {"log_softmax log_softmax_v2", {2, 2}, {}, [](Builder& b, Value x) { return softmax(b, x, -1, true); }},
    {"relu6", {2, 0}, {}, relu6},
    {"softsign", {2, 0}, {}, softsign},
    {"mish", {2, 12}, {}, mish},
    {"log_sigmoid", {3, 0}, {}, log_sigmoid},
    {"hard_tanh", {3, 0}, {}, hard_tanh},
    {"tanh_shrink", {3, 0}, {}, [](Builder& b, Value x) { return sub(b, x, unary(b, tanh, x)); }},
});

// Null if the setting holds a layer.
const Function* find_function(LayerCall& n, Key key) {
  const Json& setting = n.find(key);
  if (setting["config"].is_object()) return nullptr;
  std::string_view name = setting.is_null() ? std::string_view("linear") : setting.text;
  const bool is_wrapped = setting["class_name"].text == "function";
  if (is_wrapped) name = setting["config"].text;
  const bool is_own =
      is_wrapped && !setting["module"].text.starts_with("tensorflow.") && !setting["module"].text.starts_with("keras.");
  for (const Function& function : kFunctions) {
    const auto names = words(function.names);
    const bool exists = n.version().at_least(function.since.first, function.since.second);
    if (exists && !is_own && std::ranges::find(names, name) != names.end()) return &function;
  }
  throw unsupported("the activation '{}' is a custom one, or is not supported", name).with_remedy(kSavedModelRemedy);
}

Value above(Builder& b, Value x, double threshold) { return less(b, scalar(b, x.element(), threshold), x); }

Value relu_layer(Builder& b, LayerCall& n, Value x) {
  const double slope = n.real("negative_slope alpha", 0);
  const double threshold = n.real("threshold", 0);
  if (threshold == 0 && slope != 0 && !n.has("max_value"))
    return activation(b, leaky_relu, x, static_cast<float>(slope));
  Value y = threshold == 0 ? unary(b, relu, x) : mul(b, x, cast(b, above(b, x, threshold), x.element()));
  if (n.has("max_value")) y = binary(b, BinaryKind::min, threshold < 0 ? unary(b, relu, y) : y, n.real("max_value"));
  return slope == 0 ? y : add(b, y, mul(b, binary(b, BinaryKind::min, sub(b, x, threshold), 0), slope));
}

Value prelu(Builder& b, LayerCall& n) {
  const Value x = n.real_input();
  Dims dims = x.dims();
  for (const int64_t axis : n.integers("shared_axes")) dims[normalize_axis(axis, x.rank())] = 1;
  if (!dims.empty()) dims.erase(dims.begin());
  return binary(b, BinaryKind::prelu, x, n.weight(dims));
}

Value softmax_layer(Builder& b, LayerCall& n) {
  const Flows given = n.flows(n.find({"mask", 1}));
  const Value mask = given.empty() && n.version().at_least(2, 4) ? n.mask() : Value{};
  return masked_softmax(b, n.real_input(), given.empty() ? mask : given.front().value,
                        n.has("axis") ? n.integers("axis") : Integers{-1}, n.version().at_least(3, 10));
}

Value operand(LayerCall& n) { return n.tensor(n.require({"x features logits", 0})); }

template <Value (*kFunction)(Builder&, Value)>
Value composed_op(Builder& b, LayerCall& n) {
  return kFunction(b, operand(n));
}

template <UnaryKind kKind>
Value plain_op(Builder& b, LayerCall& n) {
  return unary(b, kKind, operand(n));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Activation", [](Builder& b, LayerCall& n) { return activate(b, n, n.input()); }, Masks::kept},
    {"ELU",
     [](Builder& b, LayerCall& n) {
       return activation(b, elu, n.real_input(), static_cast<float>(n.real("alpha", 1)), 1);
     },
     Masks::kept},
    {"LeakyReLU",
     [](Builder& b, LayerCall& n) {
       return activation(b, leaky_relu, n.real_input(), static_cast<float>(n.real("alpha negative_slope")));
     },
     Masks::kept},
    {"PReLU", prelu, Masks::kept, [](const Json&) { return WeightCount{1}; }},
    {"ReLU", [](Builder& b, LayerCall& n) { return relu_layer(b, n, n.real_input()); }, Masks::kept},
    {"Softmax", softmax_layer, Masks::kept},
    {"ThresholdedReLU",
     [](Builder& b, LayerCall& n) {
       const Value x = n.real_input();
       return mul(b, x, cast(b, above(b, x, n.real("theta")), x.element()));
     },
     Masks::kept},

    {"tf.nn.relu tf.raw_ops.Relu keras.ops.Relu", plain_op<relu>},
    {"keras.ops.ReLU", [](Builder& b, LayerCall& n) { return relu_layer(b, n, operand(n)); }},
    {"tf.nn.relu6 tf.raw_ops.Relu6 keras.ops.Relu6", composed_op<relu6>},
    {"tf.math.sigmoid tf.raw_ops.Sigmoid keras.ops.Sigmoid", plain_op<sigmoid>},
    {"tf.math.softplus tf.raw_ops.Softplus keras.ops.Softplus", plain_op<softplus>},
    {"tf.nn.softsign tf.raw_ops.Softsign keras.ops.Softsign", composed_op<softsign>},
    {"tf.math.log_sigmoid keras.ops.LogSigmoid", composed_op<log_sigmoid>},
    {"keras.ops.HardSilu", plain_op<hard_swish>},
    {"keras.ops.HardTanh", composed_op<hard_tanh>},
    {"keras.ops.HardSigmoid", [](Builder& b, LayerCall& n) { return b.emit(kHardSigmoid3, {operand(n)}); }},
    {"tf.nn.selu tf.raw_ops.Selu keras.ops.Selu", [](Builder& b, LayerCall& n) { return b.emit(kSelu, {operand(n)}); }},
    {"tf.nn.silu keras.ops.Silu",
     [](Builder& b, LayerCall& n) { return swish(b, operand(n), static_cast<float>(n.real("beta", 1))); }},
    {"tf.nn.gelu keras.ops.Gelu",
     [](Builder& b, LayerCall& n) { return unary(b, n.flag("approximate") ? gelu_tanh : gelu, operand(n)); }},
    {"tf.nn.elu tf.raw_ops.Elu keras.ops.Elu",
     [](Builder& b, LayerCall& n) {
       return activation(b, elu, operand(n), static_cast<float>(n.real("alpha", 1)), 1);
     }},
    {"tf.nn.leaky_relu tf.raw_ops.LeakyRelu keras.ops.LeakyRelu",
     [](Builder& b, LayerCall& n) {
       return activation(b, leaky_relu, operand(n), static_cast<float>(n.real("alpha negative_slope", 0.2)));
     }},
    {"tf.nn.softmax tf.raw_ops.Softmax keras.ops.Softmax",
     [](Builder& b, LayerCall& n) {
       if (!n.has("axis") && n.version().at_least(3)) n.refuse("axis");
       return softmax(b, operand(n), n.integer("axis", -1));
     }},
    {"tf.nn.log_softmax tf.raw_ops.LogSoftmax keras.ops.LogSoftmax",
     [](Builder& b, LayerCall& n) {
       if (!n.has("axis") && n.version().at_least(3)) n.refuse("axis");
       return softmax(b, operand(n), n.integer("axis", -1), true);
     }},
});

}  // namespace

Value activate(Builder& b, LayerCall& n, Value x, Key key) {
  if (const Function* function = find_function(n, key)) {
    if (function->op == kLinear) return x;
    return function->op ? b.emit(*function->op, {x}) : function->composed(b, x);
  }
  const Layer layer = parse_layer(n.find(key), n.version());
  if (layer.rule == nullptr || layer.rule->weights != nullptr || !layer.inner.empty()) {
    throw unsupported("the layer {} is not supported as an activation", layer.type).with_remedy(kSavedModelRemedy);
  }
  Import within{b, n.version(), 2};
  return apply(within, layer, {{x}}).front().value;
}

std::optional<Unary> activation_as_unary(LayerCall& n, Key key) {
  const Function* function = find_function(n, key);
  return function == nullptr ? std::nullopt : function->op;
}

Value masked_softmax(Builder& b, Value x, Value mask, const Integers& axes, bool zeroes) {
  if (mask && zeroes) {
    if (mask.element() != ElementType::boolean) mask = above(b, cast(b, mask, x.element()), 0.5);
    x = select(b, mask, x, scalar(b, x.element(), kMaskedScore));
  } else if (mask) {
    x = add(b, x, mul(b, sub(b, cast(b, mask, x.element()), 1), -kMaskedScore));
  }
  x = axes.size() == 1 ? softmax(b, x, axes.front()) : unary(b, exp, sub(b, x, log_sum_exp(b, x, axes)));
  return mask && zeroes ? select(b, mask, x, zero(b, x.element())) : x;
}

Value unit_length(Builder& b, Value x, const Integers& axes, double epsilon) {
  return div(b, x, unary(b, sqrt, binary(b, BinaryKind::max, reduce(b, ReduceKind::sum, mul(b, x, x), axes), epsilon)));
}

Rules activation_rules() { return kRules; }

}  // namespace inferry::keras
