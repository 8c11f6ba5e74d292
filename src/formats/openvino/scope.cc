#include "formats/openvino/scope.h"

#include <ranges>

#include "formats/openvino/rules.h"

namespace inferry::openvino {

std::vector<int> Scope::layers_for(const std::vector<Link>& links) const {
  std::vector<bool> needed(net_.layers.size());
  const auto need = [&](const std::vector<Link>& wanted) {
    for (const Link link : wanted) {
      if (!values_.contains(link)) needed[link.layer] = true;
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

void Scope::import(int position) {
  const Layer& layer = net_.layers[position];
  const Origin origin{layer.name, "OpenVINO " + layer.type};
  builder_.set_origin(origin);
  try {
    const Values results = IrNode(builder_, *this, layer).import();
    if (results.size() < layer.outputs.size()) throw unsupported("its output {} is not supported", results.size());
    for (int port = 0; port < std::ssize(layer.outputs); ++port) bind({position, port}, results[port]);  // A feed wins.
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
