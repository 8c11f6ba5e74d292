#include "formats/openvino/openvino.h"

#include "formats/openvino/names.h"
#include "formats/openvino/rules.h"
#include "formats/openvino/variables.h"
#include "formats/refusals.h"
#include "ops/check.h"

namespace inferry::openvino {
namespace {

// An import may expand to this many layers, and to this many more for each layer in the file.
constexpr int64_t kSpareLayers = 200'000;
constexpr int64_t kExpansionPerLayer = 64;

void add_unsupported(const Layer& layer, bool in_body, UnsupportedOps& found) {
  if (layer.rule == nullptr) {
    const bool has_other_versions = find_rule(layer.type, kNewestOpset) != nullptr;
    found.add(has_other_versions ? fmt::format("{} of version '{}'", layer.type, layer.version) : layer.type,
              layer.name);
  } else if (layer.is("Const") && !layer.constant) {
    found.add(fmt::format("Const of type {}", layer.attribute("element_type")), layer.name);
  } else if (in_body && (layer.is("ReadValue") || layer.is("Assign"))) {
    found.add(layer.type + " inside a body", layer.name);
  }
  for (const Body& body : layer.bodies) {
    for (const Layer& inner : body.net.layers) add_unsupported(inner, true, found);
  }
}

// A converter may have simplified the graph by an input's bounds, so they hold as its sizes do.
Value within_bounds(Builder& b, const Layer& parameter, Value x) {
  const std::vector<Extent> extents = parse_shape(parameter.attribute("shape")).value_or(std::vector<Extent>());
  Value outside;
  for (int axis = 0; axis < std::min<int64_t>(x.rank(), std::ssize(extents)); ++axis) {
    const Extent& extent = extents[axis];
    if (extent.size() >= 0 || (extent.least <= 1 && extent.most == INT64_MAX)) continue;
    const Value size = size_of(b, x, axis);
    const Value beyond =
        binary(b, BinaryKind::bit_or, less(b, size, integer(b, extent.least)), less(b, integer(b, extent.most), size));
    outside = outside ? binary(b, BinaryKind::bit_or, outside, beyond) : beyond;
  }
  if (!outside) return x;
  return unless(b, x, outside,
                fmt::format("its shape is outside the model's bounds [{}]", parameter.attribute("shape")));
}

class IrSource final : public Source {
 public:
  explicit IrSource(Model model)
      : model_(std::move(model)),
        names_(model_),
        signatures_{names_.signature()},
        variables_(variables_of(model_.net)),
        first_state_(unset_state(model_.net, variables_)) {}

  std::string format() const override { return "OpenVINO IR"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  size_t weight_bytes() const override { return model_.weight_bytes; }
  TensorMap first_state() const override { return first_state_; }
  std::vector<UnsupportedOp> unsupported_ops() const override { return unsupported_among(model_.net.order); }

  bool has_tensor(std::string_view tensor) const override {
    return first_state_.contains(tensor) || names_.find(tensor).has_value();
  }

  std::optional<Port> declared_input(std::string_view tensor) const override {
    const std::optional<Link> link = names_.find(tensor);
    const Port* port = link ? names_.input_at(link->layer) : nullptr;
    return port != nullptr ? std::optional(*port) : std::nullopt;
  }

  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    Import import{model_.version, kSpareLayers + kExpansionPerLayer * model_.layer_count};
    Scope scope(builder, model_.net, import);
    bind_feeds(builder, scope, feeds);
    std::vector<Link> links;
    for (const std::string& fetch : fetches) {
      if (!first_state_.contains(fetch)) links.push_back(require_tensor(fetch));
    }
    const bool updates = links.size() < fetches.size();
    for (const Variable& variable : variables_) {
      if (updates && variable.assigned) links.push_back(*variable.assigned);
    }
    import_layers(builder, scope, scope.layers_for(links), feeds);

    const NamedValues next = updates ? next_state(builder, scope, feeds) : NamedValues();
    Values outputs;
    for (const std::string& fetch : fetches) {
      if (const auto state = next.find(fetch); state != next.end()) {
        outputs.push_back(state->second);
        continue;
      }
      const Link link = require_tensor(fetch);
      const Value value = scope.find(link);
      outputs.push_back(cast(builder, value, names_.output_type(link, value.element())));
    }
    return outputs;
  }

 private:
  const Layer& layer_at(int position) const { return model_.net.layers[position]; }

  Link require_tensor(std::string_view name) const {
    if (const std::optional<Link> link = names_.find(name)) return *link;
    throw not_found("the model has no tensor or layer named '{}'", name)
        .with_remedy("Run `inferry inspect` for its inputs and outputs.");
  }

  std::vector<UnsupportedOp> unsupported_among(const std::vector<int>& layers) const {
    UnsupportedOps found;
    for (const int position : layers) add_unsupported(layer_at(position), false, found);
    return found.list();
  }

  void bind_feeds(Builder& b, Scope& scope, const NamedValues& feeds) const {
    for (const auto& [name, fed] : feeds) {
      if (first_state_.contains(name)) continue;
      const Link link = require_tensor(name);
      const Layer& layer = layer_at(link.layer);
      b.set_origin({name, "OpenVINO " + layer.type});
      const Value value = widened(b, layer.is("Parameter") ? within_bounds(b, layer, fed) : fed);
      if (!scope.bind(link, value)) throw invalid("tensor '{}' is given twice", name).with_remedy("Give it once.");
    }
  }

  // A caller that feeds no state gets the first.
  Value state_named(Builder& b, const NamedValues& feeds, const std::string& name) const {
    const auto fed = feeds.find(name);
    return fed != feeds.end() ? fed->second : b.constant(first_state_.at(name));
  }

  void import_layers(Builder& b, Scope& scope, const std::vector<int>& layers, const NamedValues& feeds) const {
    refuse_unsupported(unsupported_among(layers), "OpenVINO",
                       "Convert it without them, or ask for outputs that come before them.");
    std::vector<Port> missing;
    for (const int position : layers) {
      if (const Port* port = names_.input_at(position)) missing.push_back(*port);
    }
    refuse_missing(missing);

    for (const int position : layers) {
      const Layer& layer = layer_at(position);
      if (!layer.is("ReadValue")) {
        scope.import(position);
        continue;
      }
      const Variable& variable = *std::ranges::lower_bound(variables_, position, {}, &Variable::reader);
      b.set_origin({layer.name, "OpenVINO ReadValue"});
      const Value first = layer.inputs.empty() ? Value{} : scope.find(layer.inputs.front());
      scope.bind({position}, read_variable(b, layer, first, state_named(b, feeds, variable.value_name),
                                           state_named(b, feeds, variable.is_set_name)));
    }
  }

  NamedValues next_state(Builder& b, const Scope& scope, const NamedValues& feeds) const {
    NamedValues next;
    for (const Variable& variable : variables_) {
      next[variable.value_name] =
          variable.assigned ? scope.find(*variable.assigned) : state_named(b, feeds, variable.value_name);
      next[variable.is_set_name] = b.constant(Tensor::scalar(variable.assigned.has_value()));
    }
    return next;
  }

  Model model_;
  Names names_;
  std::vector<Signature> signatures_;
  std::vector<Variable> variables_;  // In the order of their readers.
  TensorMap first_state_;
};

}  // namespace

std::shared_ptr<const Source> read(std::string_view xml, const std::filesystem::path& file,
                                   const std::filesystem::path& weights) {
  WeightsFile weights_file(file, weights);
  return std::make_shared<const IrSource>(parse_model(xml, weights_file));
}

std::shared_ptr<const Source> read(std::string_view xml, std::span<const std::byte> weights) {
  WeightsFile weights_file(weights);
  return std::make_shared<const IrSource>(parse_model(xml, weights_file));
}

}  // namespace inferry::openvino
