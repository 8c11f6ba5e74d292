#include "formats/openvino/names.h"

#include <algorithm>

#include "base/errors.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/text.h"

namespace inferry::openvino {

using enum ElementType;

Names::Names(const Model& model) : model_(model) {
  const std::vector<Layer>& layers = model.net.layers;
  for (int position = 0; const Layer& layer : layers) {
    layers_.emplace(layer.name, position);
    for (int port = 0; const OutputPort& output : layer.outputs) {
      for (const std::string& name : output.names) tensors_.emplace(name, Link{position, port});
      ++port;
    }
    if (layer.is("Result")) {
      for (const std::string& name : layer.result_names) tensors_.emplace(name, layer.inputs.front());
    }
    ++position;
  }
  for (int position = 0; position < std::ssize(layers); ++position) {
    try {
      if (layers[position].is("Parameter")) add_input(position);
    } catch (const Error& error) {
      throw error.about(fmt::format("input '{}'", layers[position].name))
          .with_remedy("Convert the model again, with a plain type and shape for it.");
    }
  }
  for (const Layer& layer : layers) {
    if (layer.is("Result")) add_output(layer);
  }
  if (signature_.outputs.empty()) {
    throw invalid("the model has no Result layer").with_remedy("Convert the original model to IR again.");
  }
}

std::string Names::layer_name(Link link) const {
  const Layer& layer = model_.net.layers[link.layer];
  return layer.outputs.size() > 1 ? fmt::format("{}.{}", layer.name, link.port) : layer.name;
}

// OpenVINO's `any_name` is the first in the alphabet. In version 10 the layer's name is one of the tensor's.
std::string Names::public_name(Link link, std::vector<std::string> names) {
  if (names.empty() || model_.version == 10) names.push_back(layer_name(link));
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (!name.empty() && tensors_.emplace(name, link).first->second == link) return name;
  }
  std::string spare = fmt::format("{}_{}_{}", names.front(), link.layer, link.port);
  while (tensors_.emplace(spare, link).first->second != link) spare += '_';
  return spare;
}

void Names::add_input(int position) {
  const Layer& layer = model_.net.layers[position];
  const OutputPort& output = layer.outputs.front();
  const std::string name = public_name({position}, output.names);
  Port port{name, name, output.type.value_or(f32), output.shape};
  // A model that was converted from PyTorch without an example leaves the type open.
  if (const std::string_view type = layer.attribute("element_type");
      !type.empty() && type != "dynamic" && type != "undefined") {
    const std::optional<ElementType> named = type_named(type);
    if (!named) throw unsupported("type {} is not supported", type);
    port.type = *named;
  }
  if (model_.version == 10 && port.type == f16) port.type = f32;
  if (layer.attributes.contains("shape")) {
    port.shape.reset();
    if (const auto extents = parse_shape(layer.attribute("shape"))) {
      Shape& shape = port.shape.emplace();
      for (const Extent& extent : *extents) shape.push_back(extent.size());
    }
  }
  inputs_[position] = signature_.inputs.size();
  signature_.inputs.push_back(std::move(port));
}

void Names::add_output(const Layer& result) {
  const Link link = result.inputs.front();
  const OutputPort& output = model_.net.layers[link.layer].outputs[link.port];
  const std::string name = public_name(link, result.result_names.empty() ? output.names : result.result_names);
  outputs_.insert(link);
  if (!output_names_.insert(name).second) return;
  Port port{name, name, output_type(link, output.type.value_or(f32)), output.shape};
  // The file does not tell a scalar from an open rank.
  if (output.shape.rank() == 0) port.shape.reset();
  signature_.outputs.push_back(std::move(port));
}

std::optional<Link> Names::find_exactly(std::string_view name) const {
  if (const auto tensor = tensors_.find(name); tensor != tensors_.end()) return tensor->second;
  const auto found = layers_.find(name);
  if (found == layers_.end()) return std::nullopt;
  const Layer& layer = model_.net.layers[found->second];
  if (layer.is("Result")) return layer.inputs.front();
  return layer.outputs.empty() ? std::nullopt : std::optional(Link{found->second});
}

std::optional<Link> Names::find(std::string_view name) const {
  if (const std::optional<Link> link = find_exactly(name)) return link;
  if (const auto tensor = tensors_.find(std::string(name) + ":0"); tensor != tensors_.end()) return tensor->second;
  const size_t mark = name.find_last_of(".:");
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view stem = name.substr(0, mark);
  if (name.substr(mark) == ":0") return find_exactly(stem);
  const auto layer = layers_.find(stem);
  const int64_t port = parse_integer(name.substr(mark + 1)).value_or(-1);
  if (layer == layers_.end() || port < 0 || port >= std::ssize(model_.net.layers[layer->second].outputs)) {
    return std::nullopt;
  }
  return Link{layer->second, static_cast<int>(port)};
}

const Port* Names::input_at(int layer) const {
  const auto found = inputs_.find(layer);
  return found == inputs_.end() ? nullptr : &signature_.inputs[found->second];
}

// OpenVINO gives a version 10 model the outputs that its first API did: int32 or float32.
ElementType Names::output_type(Link link, ElementType computed) const {
  if (model_.version == 10) {
    if (!outputs_.contains(link)) return computed;
    return is_integer(computed) && size_of(computed) >= 4 ? i32 : f32;
  }
  const ElementType declared = model_.net.layers[link.layer].outputs[link.port].type.value_or(computed);
  return computed == computed_as(declared) ? declared : computed;
}

}  // namespace inferry::openvino
