#include "formats/keras/source.h"

#include "base/ascii.h"
#include "formats/keras/network.h"
#include "formats/keras/rules.h"

namespace inferry::keras {
namespace {

// An import may make this many calls, and this many more for each layer in the file.
constexpr int64_t kSpareCalls = 20'000;
constexpr int64_t kCallsPerLayer = 64;

Port input_port(const Layer& layer) try {
  const Json& config = layer.config;
  if (config["sparse"].flag(false) || config["ragged"].flag(false)) {
    throw unsupported("sparse and ragged inputs are not supported").with_remedy("Build the model on a dense input.");
  }
  Port port{layer.name, layer.name, config["dtype"].is_null() ? ElementType::f32 : parse_type(config["dtype"])};
  const Json& sizes = config[config["batch_shape"].is_null() ? "batch_input_shape" : "batch_shape"];
  if (sizes.is_null()) return port;
  Shape& shape = port.shape.emplace();
  for (const Json& size : sizes.list()) shape.push_back(size.is_null() ? -1 : std::max<int64_t>(size.integer(), -1));
  return port;
} catch (const Error& error) {
  throw error.about(fmt::format("input '{}'", layer.name));
}

class KerasSource final : public Source {
 public:
  KerasSource(Layer model, Version version) : model_(std::move(model)), version_(std::move(version)) {
    std::set<const void*> counted;
    measure(model_, counted);
    for (int index = 0; const Layer& layer : model_.inner) positions_.emplace(layer.name, index++);
    Signature& signature = signatures_.emplace_back(Signature{.name = kDefaultSignature});
    for (const Reference& input : model_.inputs) signature.inputs.push_back(input_port(model_.inner[input.layer]));
    std::set<std::string> listed;
    for (size_t index = 0; index < model_.outputs.size(); ++index) {
      const std::string tensor = name_of(model_.outputs[index]);
      const std::string& key = model_.output_keys[index];
      const Port port{key.empty() || listed.contains(key) ? tensor : key, tensor};
      if (listed.insert(port.name).second) signature.outputs.push_back(port);
    }
    infer_outputs(signature);
  }

  std::string format() const override { return "Keras"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  std::vector<UnsupportedOp> unsupported_ops() const override { return unsupported_among({&model_}); }
  size_t weight_bytes() const override { return weight_bytes_; }
  TensorMap first_state() const override { return first_state_; }
  bool has_tensor(std::string_view tensor) const override { return find(tensor) || first_state_.contains(tensor); }

  std::optional<Port> declared_input(std::string_view tensor) const override {
    const std::optional<Reference> reference = find(tensor);
    for (size_t index = 0; index < model_.inputs.size(); ++index) {
      if (reference == model_.inputs[index]) return signatures_.front().inputs[index];
    }
    return std::nullopt;
  }

  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    Import state{builder, version_, most_calls_};
    return import(state, feeds, fetches);
  }

 private:
  void measure(const Layer& layer, std::set<const void*>& counted) {
    most_calls_ += kCallsPerLayer + std::ssize(layer.calls);
    for (const Tensor& weight : layer.weights)
      weight_bytes_ += counted.insert(weight.raw()).second ? weight.byte_size() : 0;
    for (const Layer& inner : layer.inner) measure(inner, counted);
  }

  // The layer's name, with "#N" for a later call of it and ":N" for a later output.
  std::string name_of(const Reference& reference) const {
    std::string name = model_.inner[reference.layer].name;
    if (reference.call > 0) name += fmt::format("#{}", reference.call);
    if (reference.output > 0) name += fmt::format(":{}", reference.output);
    return name;
  }

  std::optional<Reference> find(std::string_view name) const {
    const int output = positions_.contains(name) ? 0 : take_index(name, ':');
    const int call = positions_.contains(name) ? 0 : take_index(name, '#');
    const auto found = positions_.find(name);
    if (found == positions_.end() || (call > 0 && call >= std::ssize(model_.inner[found->second].calls)))
      return std::nullopt;
    return Reference{found->second, call, output};
  }

  Reference require(std::string_view name) const {
    if (const std::optional<Reference> reference = find(name)) return *reference;
    throw not_found("the model has no layer named '{}'", name)
        .with_remedy("Run `inferry inspect` for its inputs and outputs.");
  }

  Values import(Import& state, const NamedValues& feeds, const std::vector<std::string>& fetches) const {
    std::map<Reference, Flow> fed;
    for (const auto& [name, value] : feeds) {
      if (const auto part = state_parts_.find(name); part != state_parts_.end()) {
        const auto [layer, index] = part->second;
        Values& parts = state.states[layer];
        parts.resize(std::max(parts.size(), index + 1));
        parts[index] = reshape(state.builder, value,
                               Integers(first_state_.at(name).shape().begin(), first_state_.at(name).shape().end()));
      } else if (!fed.emplace(require(name), Flow{cast(state.builder, value, widened(value.element()))}).second) {
        throw invalid("tensor '{}' is given twice", name).with_remedy("Give it once.");
      }
    }
    std::vector<Reference> references;
    for (const std::string& fetch : fetches) {
      if (!state_parts_.contains(fetch)) references.push_back(require(fetch));
    }
    const Flows flows = import_network(state, model_, std::move(fed), references);
    Values outputs;
    for (auto flow = flows.begin(); const std::string& fetch : fetches) {
      const auto part = state_parts_.find(fetch);
      outputs.push_back(part == state_parts_.end() ? (flow++)->value
                                                   : state.states.at(part->second.first).at(part->second.second));
    }
    return outputs;
  }

  void declare_state(const Layer& layer, const Values& parts) {
    for (size_t index = 0; index < parts.size(); ++index) {
      const std::optional<Shape> shape = fixed_shape(parts[index].dims());
      if (!shape) throw invalid("stateful layer '{}' needs a fixed batch size", layer.name);
      const std::string name = fmt::format("{}/state/{}", layer.name, first_state_.size());
      first_state_[name] = Tensor::zeros(parts[index].element(), *shape);
      state_parts_[name] = {&layer, index};
    }
  }

  // The file does not say what the outputs and the states look like.
  void infer_outputs(Signature& signature) try {
    Builder builder;
    NamedValues feeds;
    for (const Port& input : signature.inputs) {
      if (!input.shape) return;
      Type type{input.type};
      for (const int64_t size : *input.shape) type.dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
      feeds[input.tensor] = builder.input(std::move(type));
    }
    std::vector<std::string> fetches;
    fetches.reserve(signature.outputs.size());
    for (const Port& output : signature.outputs) fetches.push_back(output.tensor);
    Import state{.builder = builder, .version = version_, .calls_left = most_calls_, .types_only = true};
    for (auto port = signature.outputs.begin(); const Value value : import(state, feeds, fetches)) {
      port->type = value.element();
      Shape& shape = (port++)->shape.emplace();
      for (const Dim& dim : value.dims()) shape.push_back(dim.fixed().value_or(-1));
    }
    for (const auto& [layer, parts] : state.states) declare_state(*layer, parts);
  } catch (const Error& error) {
    // The layers before one that is not supported can still run.
    if (error.status() != Status::unimplemented) throw;
  }

  Layer model_;
  Version version_;
  std::vector<Signature> signatures_;
  std::map<std::string_view, int> positions_;
  TensorMap first_state_;
  std::map<std::string, std::pair<const Layer*, size_t>> state_parts_;  // The layer, and which part of its state.
  size_t weight_bytes_ = 0;
  int64_t most_calls_ = kSpareCalls;
};

}  // namespace

std::shared_ptr<const Source> make_source(Layer model, const Version& version) {
  return std::make_shared<const KerasSource>(std::move(model), version);
}

}  // namespace inferry::keras
