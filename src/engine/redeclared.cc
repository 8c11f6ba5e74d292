#include "engine/redeclared.h"

#include <algorithm>

#include "base/errors.h"
#include "engine/feeds.h"

namespace inferry {
namespace {

class Redeclared final : public Source {
 public:
  Redeclared(std::shared_ptr<const Source> source, std::vector<Signature> signatures)
      : source_(std::move(source)), signatures_(std::move(signatures)) {}

  std::string format() const override { return source_->format(); }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  std::vector<UnsupportedOp> unsupported_ops() const override { return source_->unsupported_ops(); }
  size_t weight_bytes() const override { return source_->weight_bytes(); }
  TensorMap first_state() const override { return source_->first_state(); }
  bool has_own_signatures() const override { return source_->has_own_signatures(); }
  bool takes_any_rows() const override { return source_->takes_any_rows(); }
  bool has_tensor(std::string_view tensor) const override { return source_->has_tensor(tensor); }
  std::optional<Port> declared_input(std::string_view tensor) const override {
    std::optional<Port> declared = source_->declared_input(tensor);
    for (const Signature& signature : signatures_) {
      const auto port = std::ranges::find(signature.inputs, declared ? declared->tensor : tensor, &Port::tensor);
      if (port != signature.inputs.end()) return *port;
    }
    return declared;
  }
  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    return source_->import(builder, feeds, fetches);
  }

 private:
  std::shared_ptr<const Source> source_;
  std::vector<Signature> signatures_;
};

// Gives `outputs` the types that follow from `inputs`. False if those say too little.
bool infer_outputs(const Source& source, const std::vector<Port>& inputs, std::span<Port> outputs) {
  Builder builder;
  NamedValues feeds;
  for (const Port& input : inputs) {
    if (!input.shape || input.type == ElementType::list) return false;
    feeds[input.tensor] = builder.input(declared_type(input.type, *input.shape));
  }
  for (const auto& [name, tensor] : source.first_state()) feeds[name] = builder.input(Type::of_shape(tensor));
  std::vector<std::string> fetches;
  for (const Port& output : outputs) fetches.push_back(output.tensor);
  try {
    for (auto output = outputs.begin(); const Value value : source.import(builder, feeds, fetches)) {
      output->type = value.type().is_tensor() ? value.element() : ElementType::list;
      output->shape.emplace();
      for (const Dim& dim : value.dims()) output->shape->push_back(dim.fixed().value_or(-1));
      ++output;
    }
  } catch (const NeedsSpecialization&) {
    return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<const Source> redeclare(std::shared_ptr<const Source> source, std::vector<Signature> signatures) {
  return std::make_shared<const Redeclared>(std::move(source), std::move(signatures));
}

std::shared_ptr<const Source> reshape_inputs(std::shared_ptr<const Source> source,
                                             const std::map<std::string, Shape>& shapes) {
  std::vector<Signature> signatures = source->signatures();
  std::map<std::string, Shape> by_tensor;
  for (const auto& [name, shape] : shapes) {
    if (std::ranges::any_of(shape, [](int64_t size) { return size < -1; }))
      throw invalid("input '{}' cannot have a negative size", name).with_remedy("Use -1 for a size that may vary.");
    std::optional<Port> port = source->declared_input(name);
    for (const Signature& signature : signatures) {
      const auto named = std::ranges::find(signature.inputs, name, &Port::name);
      if (named != signature.inputs.end()) port = *named;
    }
    if (!port) throw not_found("the model has no input '{}'", name).with_remedy("`inferry inspect` lists its inputs.");
    by_tensor[port->tensor] = shape;
  }
  for (Signature& signature : signatures) {
    for (Port& input : signature.inputs) {
      if (by_tensor.contains(input.tensor)) input.shape = by_tensor.at(input.tensor);
    }
    if (infer_outputs(*source, signature.inputs, signature.outputs)) continue;
    for (Port& output : signature.outputs) output.shape.reset();
  }
  return redeclare(std::move(source), std::move(signatures));
}

Port describe_tensor(const Source& source, const std::string& tensor) {
  if (!source.has_tensor(tensor)) throw unknown_tensor(tensor);
  if (std::optional<Port> declared = source.declared_input(tensor)) return *declared;
  Port port{tensor, tensor};
  for (const Signature& signature : source.signatures()) {
    const auto output = std::ranges::find(signature.outputs, tensor, &Port::tensor);
    if (output != signature.outputs.end()) return *output;
  }
  for (const Signature& signature : source.signatures()) {
    try {
      if (infer_outputs(source, signature.inputs, std::span(&port, 1))) break;
    } catch (const Error&) {
      // Another signature's inputs may reach it. If none does, the run that needs it says why.
      continue;
    }
  }
  return port;
}

}  // namespace inferry
