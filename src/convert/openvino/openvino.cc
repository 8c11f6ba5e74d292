#include "convert/openvino/openvino.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <pugixml.hpp>
#include <sstream>

#include "base/errors.h"
#include "base/pending_file.h"
#include "convert/formulas.h"
#include "convert/openvino/rules.h"
#include "formats/openvino/element_types.h"
#include "passes/patterns.h"

namespace inferry::conversion {
namespace {

namespace fs = std::filesystem;
using Xml = pugi::xml_node;

// So that a reader can use the weights where they are mapped.
constexpr uint64_t kAlignment = 64;

template <class T>
std::string as_text(const T& value) {
  if constexpr (std::ranges::range<T> && !std::is_convertible_v<T, std::string_view>) {
    return fmt::format("{}", fmt::join(value, ","));
  } else {
    return fmt::format("{}", value);
  }
}

Xml add_element(Xml parent, const char* tag, const Attributes& attributes = {}) {
  Xml element = parent.append_child(tag);
  for (const Attribute& attribute : attributes) {
    element.append_attribute(attribute.name.c_str()) =
        std::visit([](const auto& value) { return as_text(value); }, attribute.value).c_str();
  }
  return element;
}

Attributes type_attributes(const Type& type) {
  std::vector<std::string> sizes;
  for (const Dim& dim : type.dims) sizes.push_back(dim.is_fixed() ? to_string(dim) : "?");
  return {{"element_type", std::string(openvino::name_of(type.element))}, {"shape", sizes}};
}

// A port's names are separated by commas.
std::string escaped(const std::string& name) {
  std::string text;
  for (const char c : name) text += c == ',' ? "\\," : std::string(1, c);
  return text;
}

Xml add_port(Xml ports, int64_t id, const Type& type) {
  Xml port = add_element(ports, "port", {{"id", id}, {"precision", std::string(openvino::precision_of(type.element))}});
  for (const Dim& dim : type.dims) port.append_child("dim").text() = as_text(dim.fixed().value_or(-1)).c_str();
  return port;
}

// A node's layer has its position as its id, and the Results come after those. A layer's ports are numbered from its
// inputs on through its outputs.
class NetWriter {
 public:
  explicit NetWriter(PendingFile& weights) : weights_(weights) {}

  void write_main(Xml net, const NamedGraph& model) {
    for (size_t i = 0; i < model.inputs.size(); ++i) name(model.graph.inputs()[i], model.inputs[i]);
    for (size_t i = 0; i < model.outputs.size(); ++i) name(model.graph.outputs()[i], model.outputs[i]);
    write_graph(net, model.graph);
  }

 private:
  static int64_t result_id(const Graph& graph, int64_t output) { return std::ssize(graph.nodes()) + output; }
  static int64_t parameter_id(const Graph& graph, int64_t input) { return graph.inputs()[input].node->position; }

  void name(Value value, const std::string& name) {
    tensor_names_[value] = name;
    layer_names_.try_emplace(value.node, taken_.unique(name));
  }

  void write_graph(Xml parent, const Graph& graph) {
    const Xml layers = parent.append_child("layers");
    const Xml edges = parent.append_child("edges");
    const auto add_layer = [&](int64_t id, const std::string& name, Spelling spelling, const Attributes& data,
                               const Values& inputs) {
      Xml layer = add_element(layers, "layer",
                              {{"id", id},
                               {"name", name},
                               {"type", std::string(spelling.type)},
                               {"version", fmt::format("opset{}", spelling.opset)}});
      if (!data.empty()) add_element(layer, "data", data);
      const Xml ports = inputs.empty() ? Xml() : layer.append_child("input");
      for (int64_t port = 0; const Value input : inputs) {
        add_port(ports, port, input.type());
        add_element(edges, "edge",
                    {{"from-layer", input.node->position},
                     {"from-port", std::ssize(input.node->inputs) + input.index},
                     {"to-layer", id},
                     {"to-port", port++}});
      }
      return layer;
    };

    for (const Node* node : inputs_first(graph)) {
      const auto named = layer_names_.find(node);
      const std::string name = named != layer_names_.end() ? named->second : taken_.unique(*node);
      const TargetOp op = op_of(graph, *node);
      Xml layer = add_layer(node->position, name, op.spelling, op.attributes, node->inputs);
      const Xml ports = layer.append_child("output");
      for (int index = 0; index < std::ssize(node->outputs); ++index) {
        Xml port = add_port(ports, std::ssize(node->inputs) + index, node->outputs[index]);
        if (const auto tensor = tensor_names_.find({node, index}); tensor != tensor_names_.end())
          port.append_attribute("names") = escaped(tensor->second).c_str();
      }
      if (op.spelling.type == "If") write_branches(layer, *node, op);
      if (op.spelling.type == "Loop") write_loop(layer, *node, op);
    }
    for (int64_t i = 0; const Value output : graph.outputs()) {
      const auto tensor = tensor_names_.find(output);
      const std::string name = tensor != tensor_names_.end() ? tensor->second + "/sink_port_0" : "Result";
      add_layer(result_id(graph, i++), taken_.unique(name), "Result", {}, {output});
    }
  }

  // The order of the Parameters is that of the inputs.
  static std::vector<const Node*> inputs_first(const Graph& graph) {
    std::vector<const Node*> nodes;
    for (const Value input : graph.inputs()) nodes.push_back(input.node);
    const std::set<const Node*> inputs(nodes.begin(), nodes.end());
    for (const auto& node : graph.nodes()) {
      if (!inputs.contains(node.get())) nodes.push_back(node.get());
    }
    return nodes;
  }

  TargetOp op_of(const Graph& graph, const Node& node) {
    if (const auto* op = node.op.as<TargetOp>()) return *op;
    const Value value{&node};
    Attributes data = type_attributes(value.type());
    if (value.constant() == nullptr || std::ranges::count(graph.inputs(), value) > 0) return {"Parameter", data};
    const std::string_view bytes = bytes_of(*value.constant());
    const auto [stored, is_new] = offsets_.try_emplace(bytes);
    if (is_new) {
      weights_.append(
          std::string(-weights_.size() % std::min<uint64_t>(kAlignment, std::bit_ceil(bytes.size())), '\0'));
      stored->second = static_cast<int64_t>(weights_.size());
      weights_.append(bytes);
    }
    data.insert(data.end(), {{"offset", stored->second}, {"size", std::ssize(bytes)}});
    return {"Const", data};
  }

  static Xml map_port(Xml map, const char* tag, int64_t port, int64_t layer) {
    return add_element(map, tag, {{"external_port_id", port}, {"internal_layer_id", layer}});
  }

  void write_branches(Xml layer, const Node& node, const TargetOp& op) {
    for (const std::string branch : {"then", "else"}) {
      const Graph& body = *op.bodies[branch == "then" ? 0 : 1];
      const Xml map = layer.append_child((branch + "_port_map").c_str());
      for (int64_t i = 0; i < std::ssize(body.inputs()); ++i) map_port(map, "input", i + 1, parameter_id(body, i));
      for (int64_t i = 0; i < std::ssize(node.outputs); ++i) map_port(map, "output", i, result_id(body, i));
      write_graph(layer.append_child((branch + "_body").c_str()), body);
    }
  }

  void write_loop(Xml layer, const Node& node, const TargetOp& op) {
    const Graph& body = *op.bodies.front();
    const Xml map = layer.append_child("port_map");
    for (int64_t i = 1; i < std::ssize(body.inputs()); ++i) map_port(map, "input", i + 1, parameter_id(body, i));
    map_port(map, "input", -1, parameter_id(body, 0)).append_attribute("purpose") = "current_iteration";
    for (int64_t i = 0; i < std::ssize(node.outputs); ++i) {
      Xml port = map_port(map, "output", std::ssize(node.inputs) + i, result_id(body, i + 1));
      if (i < op.states) continue;
      for (const auto& [name, number] :
           {std::pair("axis", 0), {"start", 0}, {"end", -1}, {"stride", 1}, {"part_size", 1}})
        port.append_attribute(name) = number;
    }
    map_port(map, "output", -1, result_id(body, 0)).append_attribute("purpose") = "execution_condition";
    const Xml back_edges = layer.append_child("back_edges");
    for (int64_t i = 1; i <= op.states; ++i)
      add_element(back_edges, "edge", {{"from-layer", result_id(body, i)}, {"to-layer", parameter_id(body, i)}});
    write_graph(layer.append_child("body"), body);
  }

  PendingFile& weights_;
  std::unordered_map<std::string_view, int64_t> offsets_;
  Names taken_;
  std::map<const Node*, std::string> layer_names_;
  std::map<Value, std::string> tensor_names_;
};

// A name belongs to a layer's port, so an output that is an input or another output needs a layer of its own.
Graph with_distinct_outputs(const Graph& graph) {
  Builder b;
  Values inputs;
  for (const Value input : graph.inputs()) inputs.push_back(b.input(input.type()));
  Values outputs = inline_graph(b, graph, inputs);
  std::set<Value> seen(inputs.begin(), inputs.end());
  for (Value& output : outputs) {
    if (seen.insert(output).second) continue;
    const std::string type(openvino::name_of(output.element()));
    output = b.emit(TargetOp{"Convert", {{"destination_type", type}}, {output.type().without_content()}}, {output});
  }
  return b.finish(outputs);
}

// No rule takes a node that reads or makes strings or lists, so that it is refused.
Rule for_numbers_only(std::vector<Rule> rules) {
  return [rules = std::move(rules)](const Patch& p) {
    const auto is_numeric = [](const Type& type) { return type.is_tensor() && is_plain(type.element); };
    Values results;
    if (p.is<TargetOp>() != nullptr || !std::ranges::all_of(p.inputs(), is_numeric, &Value::type) ||
        !std::ranges::all_of(Site(p).outputs(), is_numeric)) {
      return results;
    }
    for (auto rule = rules.begin(); rule != rules.end() && results.empty(); ++rule) results = (*rule)(p);
    return results;
  };
}

void refuse_strings(const Values& values, const std::vector<std::string>& names) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].element() != ElementType::string) continue;
    throw unsupported("type string of '{}' is not supported in OpenVINO IR", names[i])
        .with_remedy("Write ONNX instead, or run the model as it is.");
  }
}

}  // namespace

void write_openvino(NamedGraph model, const fs::path& xml, const fs::path& weights) {
  refuse_strings(model.graph.inputs(), model.inputs);
  refuse_strings(model.graph.outputs(), model.outputs);
  const std::array<Rule, 2> first_rules{fuse_openvino_clamp, openvino_recurrent_rule()};
  std::vector<Rule> rules = common_rules();
  rules.insert(rules.end(), {openvino_math_rule(), openvino_movement_rule(), openvino_layer_rule()});
  model.graph =
      translate(rewrite_fully(std::move(model.graph), first_rules), std::array{for_numbers_only(rules)}, "OpenVINO IR");
  model.graph = with_distinct_outputs(model.graph);

  std::error_code ignored;
  if (fs::weakly_canonical(fs::absolute(xml), ignored) == fs::weakly_canonical(fs::absolute(weights), ignored))
    throw invalid("it is named for both the model and its weights").about(xml.string()).with_remedy("Name two files.");
  PendingFile xml_file(xml);
  PendingFile weights_file(weights);
  pugi::xml_document document;
  NetWriter(weights_file)
      .write_main(add_element(document.root(), "net", {{"name", xml.stem().string()}, {"version", 11}}), model);
  std::ostringstream text;
  document.save(text);
  xml_file.append(text.str());
  xml_file.flush();
  weights_file.commit();
  xml_file.commit();
}

}  // namespace inferry::conversion
