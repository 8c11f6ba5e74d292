#include "formats/mxnet/inputs.h"

#include <algorithm>
#include <ranges>

#include "formats/mxnet/names.h"
#include "inferry/error.h"
#include "ops/compose.h"

namespace inferry::mxnet {
namespace {

bool has_weights(std::string_view op) {
  return is_among(op, {"BatchNorm", "Convolution", "Deconvolution", "Embedding", "FullyConnected", "GroupNorm",
                       "InstanceNorm", "LayerNorm", "LeakyReLU", "RNN", "UpSampling", "_contrib_DeformableConvolution",
                       "_contrib_ModulatedDeformableConvolution"});
}

bool is_named_as_weight(std::string_view name) {
  return has_ending(name, {"weight", "bias", "gamma", "beta", "_mean", "_var", "parameters"});
}

bool is_gluon_parameter(const SymbolNode& variable) {
  return std::ranges::all_of(Names{"__lr_mult__", "__wd_mult__", "__shape__"},
                             [&](std::string_view mark) { return variable.attributes.contains(mark); });
}

// Whether the op's output has the shape and the type of its first input.
bool keeps_form(std::string_view op) {
  return is_among(
      op, {"Activation", "BatchNorm", "BlockGrad", "Dropout", "InstanceNorm", "L2Normalization", "LRN", "LeakyReLU",
           "_copy", "_div_scalar", "_minus_scalar", "_mul_scalar", "_plus_scalar", "_rminus_scalar", "clip", "relu"});
}

class Inference {
 public:
  Inference(const Symbol& symbol, const TensorMap& weights) : symbol_(symbol), weights_(weights) {}

  // Of the node's first input, given those of its first output.
  InputFacts facts_before(const SymbolNode& node, const InputFacts& after) const {
    Attributes attributes(node.attributes);
    if (keeps_form(node.op)) return after;
    if (node.op == "Convolution" || node.op == "Deconvolution") return convolved(node);
    if (node.op == "FullyConnected") return {weight_type(node)};
    if (node.op == "RNN") return {after.type, Shape::filled(3, -1)};
    if (node.op == "transpose") return {after.type, transposed(attributes.integers("axes"), after.shape)};
    if (node.op == "Flatten" || node.op == "Reshape") return {after.type};
    const bool keeps_channels = is_among(node.op, {"Pad", "Pooling", "Pooling_v1", "_contrib_BilinearResize2D"}) &&
                                !attributes.text("layout", "").ends_with('C');
    if (!keeps_channels || !after.shape || after.shape->rank() < 2) return {};
    Shape shape = Shape::filled(after.shape->rank(), -1);
    shape[1] = (*after.shape)[1];
    return {after.type, shape};
  }

 private:
  const Tensor* stored_weight(const SymbolNode& node) const {
    if (node.inputs.size() < 2 || !symbol_.nodes[node.inputs[1].node].is_variable()) return nullptr;
    const auto found = weights_.find(symbol_.nodes[node.inputs[1].node].name);
    return found == weights_.end() ? nullptr : &found->second;
  }

  // The file's type counts for nothing: MXNet converts weights to the type that the symbol is bound with.
  std::optional<ElementType> weight_type(const SymbolNode& node) const {
    return stored_weight(node) != nullptr ? declared_type(symbol_.nodes[node.inputs[1].node]) : std::nullopt;
  }

  InputFacts convolved(const SymbolNode& node) const {
    Attributes attributes(node.attributes);
    Shape shape = Shape::filled(static_cast<int>(attributes.integers("kernel").size()) + 2, -1);
    const int channels = attributes.text("layout", "").ends_with('C') ? shape.rank() - 1 : 1;
    if (const Tensor* weight = stored_weight(node); weight != nullptr && weight->rank() == shape.rank()) {
      shape[channels] = node.op == "Deconvolution"
                            ? weight->dim(0)
                            : (Dim(weight->dim(channels)) * attributes.count("num_group", 1)).value();
    }
    return {weight_type(node), shape};
  }

  static std::optional<Shape> transposed(const std::vector<int64_t>& order, const std::optional<Shape>& after) {
    if (order.empty()) return std::nullopt;
    Shape shape = Shape::filled(static_cast<int>(order.size()), -1);
    if (!after || after->rank() != shape.rank()) return shape;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[normalize_axis(order[axis], shape.rank())] = (*after)[axis];
    return shape;
  }

  const Symbol& symbol_;
  const TensorMap& weights_;
};

void merge(InputFacts& known, const InputFacts& more) {
  if (!known.type) known.type = more.type;
  if (!known.shape) known.shape = more.shape;
  if (!known.shape || !more.shape || known.shape->rank() != more.shape->rank()) return;
  for (int axis = 0; axis < known.shape->rank(); ++axis) {
    if ((*known.shape)[axis] < 0) (*known.shape)[axis] = (*more.shape)[axis];
  }
}

}  // namespace

std::optional<ElementType> declared_type(const SymbolNode& variable) {
  Attributes attributes(variable.attributes);
  if (attributes.text("__dtype__", "-1") == "-1") return std::nullopt;
  return attributes.element_type("__dtype__");
}

std::vector<std::string> absent_weights(const Symbol& symbol, const TensorMap& stored) {
  std::vector<std::string> absent;
  std::set<std::string_view> seen;
  for (const int id : symbol.nodes_for_heads()) {
    const SymbolNode& node = symbol.nodes[id];
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const SymbolNode& input = symbol.nodes[node.inputs[position].node];
      if (!input.is_variable() || stored.contains(input.name)) continue;
      const bool is_weight =
          is_gluon_parameter(input) || (position > 0 && has_weights(node.op) && is_named_as_weight(input.name));
      if (is_weight && seen.insert(input.name).second) absent.push_back(input.name);
    }
  }
  return absent;
}

std::map<std::string, InputFacts, std::less<>> input_facts(const Symbol& symbol, const TensorMap& weights) {
  const Inference inference(symbol, weights);
  std::vector<InputFacts> facts(symbol.nodes.size());
  std::map<std::string, InputFacts, std::less<>> by_name;
  const std::vector<int> order = symbol.nodes_for_heads();
  for (const int id : std::views::reverse(order)) {
    const SymbolNode& node = symbol.nodes[id];
    if (node.is_variable() && !weights.contains(node.name)) {
      merge(by_name[node.name], {declared_type(node)});
      merge(by_name[node.name], facts[id]);
    }
    if (node.inputs.empty() || node.inputs.front().index != 0) continue;
    try {
      merge(facts[node.inputs.front().node], inference.facts_before(node, facts[id]));
    } catch (const Error&) {
      continue;  // Its import says what is wrong with the node.
    }
  }
  return by_name;
}

}  // namespace inferry::mxnet
