#include <algorithm>
#include <pugixml.hpp>
#include <unordered_map>

#include "base/ascii.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"

namespace inferry::openvino {
namespace {

constexpr int64_t kOldestVersion = 10;
constexpr int64_t kNewestVersion = 11;
constexpr int kMaxNesting = 64;

using Xml = pugi::xml_node;
// From the file's ids to positions.
using Positions = std::unordered_map<int64_t, int>;

int64_t integer_of(Xml element, const char* name, std::optional<int64_t> fallback = {}) {
  const pugi::xml_attribute attribute = element.attribute(name);
  if (const std::optional<int64_t> value = attribute.empty() ? fallback : parse_integer(attribute.value()))
    return *value;
  throw invalid("<{}> needs an integer for '{}', but has '{}'", element.name(), name, attribute.value());
}

void add_id(Positions& positions, Xml element) {
  const int64_t id = integer_of(element, "id");
  if (!positions.emplace(id, positions.size()).second) throw invalid("two <{}> have id {}", element.name(), id);
}

// The position of the layer or port that an attribute gives the id of.
int position_of(const Positions& positions, Xml element, const char* name) {
  const auto found = positions.find(integer_of(element, name));
  if (found != positions.end()) return found->second;
  throw invalid("an <{}> has {}=\"{}\", which does not exist", element.name(), name, element.attribute(name).value());
}

OutputPort parse_output(Xml port) {
  OutputPort output{.type = type_named(port.attribute("precision").value()),
                    .names = names_in(port.attribute("names").value())};
  for (const Xml dim : port.children("dim")) {
    const int64_t size = parse_integer(dim.child_value()).value_or(-2);
    if (size < -1) throw invalid("a port cannot have size '{}'", dim.child_value());
    output.shape.push_back(size);
  }
  return output;
}

// Keeps the file's order wherever it is valid.
std::vector<int> order_of(const std::vector<Layer>& layers) {
  enum class Visit : uint8_t { not_yet, begun, done };
  std::vector<Visit> visits(layers.size());
  std::vector<int> order;
  std::vector<std::pair<int, size_t>> path;  // With how many of the layer's inputs have been looked at.
  const auto enter = [&](int layer) {
    if (visits[layer] == Visit::begun) throw invalid("layer '{}' is part of a cycle", layers[layer].name);
    if (visits[layer] == Visit::done) return;
    visits[layer] = Visit::begun;
    path.emplace_back(layer, 0);
  };
  for (int root = 0; root < std::ssize(layers); ++root) {
    for (enter(root); !path.empty();) {
      auto& [layer, seen] = path.back();
      if (seen < layers[layer].inputs.size()) {
        enter(layers[layer].inputs[seen++].layer);
        continue;
      }
      visits[layer] = Visit::done;
      order.push_back(layer);
      path.pop_back();
    }
  }
  return order;
}

class Parser {
 public:
  explicit Parser(WeightsFile& weights) : weights_(weights) {}

  int64_t layer_count() const { return layer_count_; }

  Net parse_net(Xml root, Positions& layer_ids) {
    Net net;
    std::vector<PortIds> ports;
    for (const Xml element : root.child("layers").children("layer")) {
      add_id(layer_ids, element);
      net.layers.push_back(parse_layer(element, ports.emplace_back()));
    }
    for (const Xml edge : root.child("edges").children("edge")) {
      const int from = position_of(layer_ids, edge, "from-layer");
      const int to = position_of(layer_ids, edge, "to-layer");
      Link& input = net.layers[to].inputs[position_of(ports[to].inputs, edge, "to-port")];
      if (input.layer >= 0) throw invalid("two edges lead to one input of layer '{}'", net.layers[to].name);
      input = {from, position_of(ports[from].outputs, edge, "from-port")};
      ++net.layers[from].readers;
    }
    for (const Layer& layer : net.layers) {
      const auto loose = std::ranges::find(layer.inputs, Link{});
      if (loose == layer.inputs.end()) continue;
      throw invalid("no edge leads to input {} of layer '{}'", loose - layer.inputs.begin(), layer.name);
    }
    layer_count_ += std::ssize(net.layers);
    net.order = order_of(net.layers);
    return net;
  }

 private:
  struct PortIds {
    Positions inputs;
    Positions outputs;
  };

  Layer parse_layer(Xml element, PortIds& ids) {
    Layer layer{.name = element.attribute("name").value(),
                .type = element.attribute("type").value(),
                .version = element.attribute("version").value(),
                .result_names = names_in(element.attribute("output_names").value())};
    try {
      layer.opset = opset_of(layer.version);
      layer.rule = find_rule(layer.type, layer.opset);
      for (const pugi::xml_attribute attribute : element.child("data").attributes()) {
        layer.attributes.emplace(attribute.name(), attribute.value());
      }
      for (const Xml port : element.child("input").children("port")) add_id(ids.inputs, port);
      layer.inputs.resize(ids.inputs.size());
      for (const Xml port : element.child("output").children("port")) {
        add_id(ids.outputs, port);
        layer.outputs.push_back(parse_output(port));
      }
      const bool is_source = layer.is("Parameter") || layer.is("Const") || layer.is("ReadValue");
      if (is_source && layer.outputs.size() != 1) throw invalid("it needs one output");
      if ((layer.is("Result") || layer.is("Assign")) && layer.inputs.size() != 1) throw invalid("it needs one input");
      if (layer.is("Const")) read_constant(layer, element.child("data"));
      if (layer.is("Loop") || layer.is("TensorIterator")) add_body(layer, element, "body", "port_map");
      if (layer.is("If")) {
        add_body(layer, element, "then_body", "then_port_map");
        add_body(layer, element, "else_body", "else_port_map");
      }
    } catch (const Error& error) {
      throw error.about(fmt::format("layer '{}'", layer.name));
    }
    return layer;
  }

  void read_constant(Layer& layer, Xml data) {
    // The first files of version 10 give the type and the shape on the port alone.
    const OutputPort& port = layer.outputs.front();
    Shape shape = port.shape;
    if (const pugi::xml_attribute stated = data.attribute("shape"); !stated.empty()) {
      shape = {};
      for (const Extent& extent : parse_shape(stated.value()).value_or(std::vector<Extent>(1))) {
        shape.push_back(extent.size());
      }
    }
    if (shape.count() != port.shape.count() && port.shape.rank() > 0) {
      throw invalid("its weights have shape {}, but the graph needs {}", to_string(shape), to_string(port.shape));
    }
    std::string_view type = layer.attribute("element_type");
    if (type.empty() && port.type) type = name_of(*port.type);
    layer.constant = weights_.read(type, shape, integer_of(data, "offset"), integer_of(data, "size"));
  }

  void add_body(Layer& layer, Xml element, const char* body_name, const char* map_name) {
    if (++depth_ > kMaxNesting) throw over_limit("bodies are nested more than {} deep", kMaxNesting);
    Body& body = layer.bodies.emplace_back();
    Positions ids;
    body.net = parse_net(element.child(body_name), ids);
    --depth_;
    const auto inner = [&](Xml entry, const char* name, std::string_view type) {
      const int position = position_of(ids, entry, name);
      const Layer& found = body.net.layers[position];
      if (!found.is(type)) throw invalid("layer '{}' of its body is used as a {}, but is none", found.name, type);
      return position;
    };

    for (const Xml entry : element.child(map_name).children("input")) {
      const int parameter = inner(entry, "internal_layer_id", "Parameter");
      const int64_t outer = integer_of(entry, "external_port_id");
      if (outer >= std::ssize(layer.inputs)) throw invalid("its body takes input {}, which it lacks", outer);
      if (same_word(entry.attribute("purpose").value(), "current_iteration")) {
        body.turn = parameter;
      } else if (outer >= 0) {
        body.inputs.push_back({parameter, static_cast<int>(outer), parts_of(entry)});
      }
    }
    // Writers number these from 0, or on from the inputs: only their order counts.
    std::map<int64_t, Xml> outputs;
    for (const Xml entry : element.child(map_name).children("output")) {
      if (same_word(entry.attribute("purpose").value(), "execution_condition")) {
        body.condition = inner(entry, "internal_layer_id", "Result");
      }
      if (const int64_t outer = integer_of(entry, "external_port_id"); outer >= 0) outputs.emplace(outer, entry);
    }
    for (int outer = 0; const auto& [id, entry] : outputs) {
      body.outputs.push_back({inner(entry, "internal_layer_id", "Result"), outer++, parts_of(entry)});
    }
    for (const Xml edge : element.child("back_edges").children("edge")) {
      body.back_edges.emplace(inner(edge, "to-layer", "Parameter"), inner(edge, "from-layer", "Result"));
    }
  }

  static std::optional<PortMap::Parts> parts_of(Xml entry) {
    if (entry.attribute("axis").empty()) return std::nullopt;
    return PortMap::Parts{integer_of(entry, "axis"), integer_of(entry, "start", 0), integer_of(entry, "end", -1),
                          integer_of(entry, "stride", 1), integer_of(entry, "part_size", 1)};
  }

  WeightsFile& weights_;
  int64_t layer_count_ = 0;
  int depth_ = 0;
};

int64_t version_of(Xml net) {
  const int64_t version = integer_of(net, "version");
  if (version >= kOldestVersion && version <= kNewestVersion) return version;
  throw unsupported("it is OpenVINO IR version {}, and only versions {} and {} are supported", version, kOldestVersion,
                    kNewestVersion)
      .with_remedy(version < kOldestVersion ? "Convert the original model again, with OpenVINO 2020.1 or later."
                                            : "Give the original model, or save it as version 11.");
}

}  // namespace

bool Layer::is(std::string_view wanted) const { return rule != nullptr && rule->type == wanted; }

std::string_view Layer::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? std::string_view() : found->second;
}

Model parse_model(std::string_view xml, WeightsFile& weights) try {
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(xml.data(), xml.size()); !result) {
    throw invalid("the XML is damaged near byte {} ({})", result.offset, lower_case(result.description()))
        .with_remedy("Copy the file again: it may have been cut short.");
  }
  const Xml root = document.document_element();
  if (!same_word(root.name(), "net")) throw invalid("the XML holds <{}>, and not an IR's <net>", root.name());
  Model model{.version = version_of(root)};
  Parser parser(weights);
  Positions ids;
  model.net = parser.parse_net(root, ids);
  model.layer_count = parser.layer_count();
  model.weight_bytes = weights.bytes_read();
  return model;
} catch (const Error& error) {
  throw error.remedy().empty() ? error.with_remedy("Convert the original model to IR again.") : error;
}

}  // namespace inferry::openvino
