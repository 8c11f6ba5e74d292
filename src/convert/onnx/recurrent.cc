#include "convert/recurrent.h"

#include <algorithm>

#include "convert/onnx/rules.h"
#include "ops/arrange.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

// Nothing if one is not among ONNX's.
std::optional<Attributes> activation_attributes(const Recurrent& op) {
  using enum UnaryKind;
  std::vector<std::string> names;
  std::vector<float> alphas;
  std::vector<float> betas;
  for (int direction = 0; direction < op.directions(); ++direction) {
    for (const Unary& function : activations_of(op)) {
      const std::map<UnaryKind, std::string> known{
          {sigmoid, "Sigmoid"}, {tanh, "Tanh"}, {relu, "Relu"}, {hard_sigmoid, "HardSigmoid"}};
      // ONNX Runtime's RNN reads the alphas and betas in another way.
      if (!known.contains(function.kind) || (function.kind == hard_sigmoid && op.cell == Cell::simple))
        return std::nullopt;
      names.push_back(known.at(function.kind));
      if (function.kind != hard_sigmoid) continue;
      alphas.push_back(function.alpha);
      betas.push_back(function.beta);
    }
  }
  Attributes attributes{{"activations", names}};
  if (!alphas.empty()) attributes.insert(attributes.end(), {{"activation_alpha", alphas}, {"activation_beta", betas}});
  return attributes;
}

Values spell(const Site& s, const Recurrent& op) {
  Builder& b = s.builder();
  std::optional<Attributes> attributes = activation_attributes(op);
  const std::optional<int64_t> units = s.input(Recurrent::kR).dim(2).fixed();
  if (!attributes || !units || s.output().element != ElementType::f32) return as_loop(s, op);
  attributes->insert(attributes->end(), {{"hidden_size", *units}, {"direction", name_of(op.direction)}});
  if (op.clip) attributes->push_back({"clip", *op.clip});
  if (op.coupled_gates) attributes->push_back({"input_forget", 1});
  if (op.cell == Cell::gru_reset_after) attributes->push_back({"linear_before_reset", 1});

  return with_lengths(s, op, [&](Value x, Value lengths) {
    Values inputs{x, s.input(Recurrent::kW), s.input(Recurrent::kR),
                  concat(b, {s.input(Recurrent::kInputBias), s.input(Recurrent::kRecurrentBias)}, 1),
                  lengths ? lengths : omitted(s)};
    for (const Value rest : std::span(s.inputs()).subspan(Recurrent::kFirstH))
      inputs.push_back(uniform_value(rest) == 0 ? omitted(s) : rest);
    std::vector<Type> types = s.outputs();
    std::swap(types[0].dims[1], types[0].dims[2]);
    Values outputs = s.typed(types, inputs, word_for(op.cell, {"RNN", "LSTM", "GRU", "GRU"}), *attributes);
    outputs[0] = move_axis(b, outputs[0], 1, 2);
    return outputs;
  });
}

}  // namespace

Rule onnx_recurrent_rule() { return rule_for<Recurrent>(spell); }

}  // namespace inferry::conversion
