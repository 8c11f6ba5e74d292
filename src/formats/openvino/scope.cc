#include "formats/openvino/scope.h"

#include <algorithm>
#include <ranges>

#include "formats/openvino/rules.h"

namespace inferry::openvino {
namespace {

// The ops that never turn back as one input grows.
constexpr auto kMonotonic = std::to_array<std::string_view>(
    {"Add", "Floor", "Greater", "GreaterEqual", "Less", "LessEqual", "Multiply", "Subtract"});

Origin origin_of(const Layer& layer) { return {layer.name, "OpenVINO " + layer.type}; }

}  // namespace

std::vector<int> Scope::layers_for(const std::vector<Link>& links) {
  std::vector<bool> needed(net_.layers.size());
  const auto need = [&](const std::vector<Link>& wanted) {
    for (const Link link : wanted) {
      if (values_.contains(link)) continue;
      wanted_.insert(link);
      needed[link.layer] = true;
    }
  };
  need(links);
  std::vector<int> layers;
  for (const int layer : std::views::reverse(net_.order)) {
    if (!needed[layer]) continue;
    layers.push_back(layer);
    need(net_.layers[layer].inputs);
  }
  std::ranges::reverse(layers);
  return layers;
}

// The error asks for specialization, so that a branch with dropout in it is left out once the condition is known.
Value Scope::find(Link link) const {
  if (const auto found = values_.find(link); found != values_.end()) return found->second;
  throw NeedsSpecialization(
      unsupported("the answer would depend on random numbers")
          .about(to_string(origin_of(net_.layers[link.layer])))
          .with_remedy("Feed a keep probability of 1 or a false learning phase, or convert the model for inference."));
}

// A dropout that is switched off makes the same mask from either end of its noise.
void Scope::follow_noise(int position, Link source) {
  Noise noise = noise_.at(source);
  for (Value& end : noise.ends) {
    values_[source] = end;
    end = IrNode(builder_, *this, position).import().front();
  }
  values_.erase(source);
  const Value same = binary(builder_, BinaryKind::equal, noise.ends[0], noise.ends[1]);
  if (std::ranges::all_of(builder_.require_constant(same, "a dropout's rate").values<bool>(), std::identity())) {
    bind({position}, expand(builder_, noise.ends[0], noise.sizes));
  } else {
    noise_[{position}] = noise;
  }
}

void Scope::import_layer(int position) {
  const Layer& layer = net_.layers[position];
  const auto is_noise = [this](Link link) { return noise_.contains(link); };
  const bool is_monotonic = std::ranges::any_of(kMonotonic, [&](std::string_view type) { return layer.is(type); });
  if (is_monotonic && layer.outputs.size() == 1 && std::ranges::count_if(layer.inputs, is_noise) == 1) {
    return follow_noise(position, *std::ranges::find_if(layer.inputs, is_noise));
  }
  if (layer.is("Transpose") && layer.inputs.size() == 2 && is_noise(layer.inputs[0])) {
    Noise noise = noise_.at(layer.inputs[0]);
    for (Value& end : noise.ends) end = reshape(builder_, end, Integers{});
    noise.sizes = gather(builder_, noise.sizes, find(layer.inputs[1]), 0);
    noise_[{position}] = noise;
    return;
  }
  const Values results = IrNode(builder_, *this, position).import();
  if (layer.is("RandomUniform")) {
    noise_[{position}] = {{results[0], results[1]}, results[2]};
    return;
  }
  for (int port = 0; port < std::ssize(layer.outputs); ++port) {
    if (!is_wanted({position, port})) continue;
    if (port >= std::ssize(results)) throw unsupported("its output {} is not supported", port);
    bind({position, port}, results[port]);
  }
}

void Scope::import(int position) {
  const Origin origin = origin_of(net_.layers[position]);
  builder_.set_origin(origin);
  try {
    import_layer(position);
  } catch (const NeedsSpecialization&) {
    throw;
  } catch (const Error& error) {
    const Error named = error.about(to_string(origin));
    if (!named.remedy().empty()) throw Error(named);
    throw named.with_remedy(named.status() == Status::unimplemented
                                ? "Convert the model without this use of the op."
                                : "Check the inputs' shapes and types, and that OpenVINO reads the model.");
  }
}

Values Scope::import_body(Builder& builder, const Net& net, const std::map<int, Value>& parameters,
                          const std::vector<Link>& links) const {
  // A loop's body is imported until its types settle, so loops in loops multiply the work at each level.
  import_.budget -= std::ssize(net.layers) + 1;
  if (import_.budget < 0)
    throw over_limit("its bodies expand to too many layers").with_remedy("Nest them less deeply.");
  Scope inner(builder, net, import_);
  for (const auto& [layer, value] : parameters) inner.bind({layer}, value);
  const Origin caller = builder.origin();
  for (const int layer : inner.layers_for(links)) inner.import(layer);
  builder.set_origin(caller);
  Values values;
  for (const Link link : links) values.push_back(inner.find(link));
  return values;
}

}  // namespace inferry::openvino
