#include "formats/tensorflow/meta_graph.h"

#include <fmt/format.h>

#include "formats/protobuf.h"
#include "formats/tensorflow/core_rules.h"
#include "formats/tensorflow/tensors.h"

namespace inferry::tensorflow {
namespace {

using Tags = std::set<std::string_view>;

// Before this version of the graph format, a placeholder's empty shape meant that it was unknown.
constexpr int64_t kFirstWithScalarPlaceholders = 22;

// A TensorInfo.
Port parse_port(std::string_view name, std::string_view info) {
  Port port{std::string(name)};
  for (Fields field(info); field.next();) {
    if (field.number() == 1) port.tensor = field.text();
    if (field.number() == 2) port.type = find_element_type(field.integer()).value_or(port.type);
    if (field.number() == 3) port.shape = parse_shape(field.bytes());
  }
  return port;
}

void reconcile(const GraphFile& file, Port& port) {
  const std::optional<Edge> edge = file.graph.find(port.tensor);
  if (!edge) {
    throw invalid("a signature names tensor '{}', which is not in the graph", port.tensor)
        .with_remedy("Export the model again.");
  }
  if (port.name.empty()) port.name = port.tensor;
  if (port.shape == Shape() && file.producer < kFirstWithScalarPlaceholders) port.shape.reset();
  // Signatures that were written by hand may say less than the graph, or something else.
  if (const std::optional<Port> declared = placeholder_port(file, file.graph.nodes[edge->node])) {
    port.type = declared->type;
    if (declared->shape || port.shape == Shape()) port.shape = declared->shape;
  }
}

// A sparse or ragged tensor is the tensors that make it up, under their own names.
std::vector<Port> parse_ports(const GraphFile& file, const std::vector<std::string_view>& entries) {
  std::vector<Port> ports;
  for (const std::string_view entry : entries) {
    const auto [name, info] = parse_entry(entry);
    if (const std::string_view sparse = field_of(info, 4); !sparse.empty()) {
      for (const uint32_t part : {1, 2, 3}) ports.push_back({.tensor = std::string(field_of(sparse, part))});
    } else if (const std::string_view composite = field_of(info, 5); !composite.empty()) {
      for (const std::string_view part : fields_of(composite, 2)) ports.push_back(parse_port("", part));
    } else {
      ports.push_back(parse_port(name, info));
    }
  }
  for (Port& port : ports) reconcile(file, port);
  std::ranges::sort(ports, {}, &Port::name);
  return ports;
}

Signature parse_signature(const GraphFile& file, std::string_view name, std::string_view message) {
  Signature signature{std::string(name), parse_ports(file, fields_of(message, 1)),
                      parse_ports(file, fields_of(message, 2)), std::string(field_of(message, 3))};
  for (const std::string_view entry : fields_of(message, 4)) {
    const auto [input, tensor] = parse_entry(entry);
    signature.defaults.emplace(input, parse_tensor(tensor));
  }
  return signature;
}

void add_asset(MetaGraph& meta, std::string_view asset) {
  meta.assets.emplace(field_of(field_of(asset, 1), 1), field_of(asset, 2));
}

void add_collections(MetaGraph& meta, const std::vector<std::string_view>& entries) {
  std::map<std::string_view, std::string_view> collections;
  for (const std::string_view entry : entries) collections.insert(parse_entry(entry));
  for (const std::string_view any : fields_of(field_of(collections["saved_model_assets"], 5), 1)) {
    add_asset(meta, field_of(any, 2));
  }
  for (const char* name : {"saved_model_main_op", "legacy_init_op"}) {
    const std::string_view node = field_of(field_of(collections[name], 1), 1);
    if (!meta.init_op && !node.empty()) meta.init_op = node;
  }
}

Tags tags_of(std::string_view meta_graph) {
  const std::vector<std::string_view> tags = fields_of(field_of(meta_graph, 1), 4);
  return {tags.begin(), tags.end()};
}

bool is_for_training(const NodeDef& node) {
  const bool is_gradient = node.name.starts_with("gradients") || node.name.find("/gradients") != std::string::npos;
  return is_gradient || writes_resource(node.op) || node.op.ends_with("Summary") || node.op.starts_with("Save") ||
         node.op.starts_with("Restore");
}

// Control flow leaves some nodes unread that are nobody's result.
bool may_be_result(const GraphDef& graph, const NodeDef& node) {
  if (node.op == "Identity" && !node.inputs.empty()) return plain_op(graph.nodes[node.inputs[0].node]) != "Switch";
  constexpr auto kOps = std::to_array<std::string_view>({"Assert", "NoOp", "Placeholder", "PrintV2", "Switch"});
  return std::ranges::count(kOps, plain_op(node)) == 0;
}

// A graph does not record the types of outputs, but most ops have an attribute that gives it.
Port output_port(const NodeDef& node) {
  constexpr auto kTests = std::to_array<std::string_view>({"All", "Any", "Equal", "Greater", "GreaterEqual", "InTopKV2",
                                                           "IsFinite", "IsInf", "IsNan", "Less", "LessEqual",
                                                           "LogicalAnd", "LogicalNot", "LogicalOr", "NotEqual"});
  Port port{node.name, node.name + ":0"};
  for (const char* name : {"T", "Tparams", "dtype", "Tout", "output_type", "out_type", "DstT"}) {
    const Attribute type = node.attribute(name);
    if (!type.integers.empty()) port.type = find_element_type(type.integers.front()).value_or(port.type);
  }
  if (node.op.starts_with("ArgM") && !node.attribute("output_type").kind) port.type = ElementType::i64;
  if (std::ranges::count(kTests, node.op) > 0) port.type = ElementType::boolean;
  const Attribute shapes = node.attribute("_output_shapes");
  if (shapes.kind == AttributeKind::shape) port.shape = parse_shape(shapes.bytes.front());
  return port;
}

// The nodes that depend on a placeholder and not on training.
std::vector<bool> inference_nodes(const GraphDef& graph) {
  std::vector<std::vector<int>> readers(graph.nodes.size());
  for (int position = 0; const NodeDef& node : graph.nodes) {
    for (const Edge input : node.inputs) readers[input.node].push_back(position);
    ++position;
  }
  std::vector<bool> marks(graph.nodes.size());
  const auto spread = [&](bool mark, const auto& is_start) {
    std::vector<int> pending;
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      if (is_start(graph.nodes[node])) pending.push_back(node);
    }
    for (std::vector<bool> seen(marks.size()); !pending.empty();) {
      const int node = pending.back();
      pending.pop_back();
      if (seen[node]) continue;
      seen[node] = true;
      marks[node] = mark;
      pending.insert(pending.end(), readers[node].begin(), readers[node].end());
    }
  };
  spread(true, [](const NodeDef& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; });
  spread(false, is_for_training);
  return marks;
}

}  // namespace

std::optional<Port> placeholder_port(const GraphFile& file, const NodeDef& node) {
  if (!node.op.starts_with("Placeholder")) return std::nullopt;
  Port port{node.name, node.name + ":0"};
  const Attribute type = node.attribute("dtype");
  if (!type.integers.empty()) port.type = find_element_type(type.integers.front()).value_or(port.type);
  const Attribute shape = node.attribute("shape");
  if (shape.kind == AttributeKind::shape) port.shape = parse_shape(shape.bytes.front());
  if (port.shape == Shape() && node.op == "Placeholder" && file.producer < kFirstWithScalarPlaceholders) {
    port.shape.reset();
  }
  return port;
}

MetaGraph parse_meta_graph(const FileBytes& bytes, std::string_view message) {
  MetaGraph meta{parse_graph(bytes, field_of(message, 2))};
  meta.restore_op = field_of(field_of(message, 3), 3);
  for (const std::string_view entry : fields_of(message, 5)) {
    const auto [name, signature] = parse_entry(entry);
    if (name == "__saved_model_init_op") {
      meta.init_op = field_of(parse_entry(field_of(signature, 2)).second, 1);
    } else if (name != "__saved_model_train_op") {
      meta.signatures.push_back(parse_signature(meta.file, name, signature));
    }
  }
  std::ranges::sort(meta.signatures, {}, &Signature::name);
  for (const std::string_view asset : fields_of(message, 6)) add_asset(meta, asset);
  add_collections(meta, fields_of(message, 4));
  return meta;
}

MetaGraph parse_saved_model(const FileBytes& bytes, const std::vector<std::string>& tags) {
  const std::vector<std::string_view> graphs = fields_of(bytes.view(), 2);
  if (graphs.empty()) throw invalid("the file holds no graph").with_remedy("Copy or export the model again.");
  if (tags.empty() && graphs.size() == 1) return parse_meta_graph(bytes, graphs.front());
  const Tags wanted = tags.empty() ? Tags{"serve"} : Tags(tags.begin(), tags.end());
  if (const auto found = std::ranges::find(graphs, wanted, tags_of); found != graphs.end()) {
    return parse_meta_graph(bytes, *found);
  }
  const auto joined = [](const Tags& set) { return fmt::to_string(fmt::join(set, ",")); };
  throw not_found("the model has no graph with the tags '{}'", joined(wanted))
      .with_remedy(fmt::format("Set the tags option to one of {}.",
                               quoted_names(graphs, [&](std::string_view graph) { return joined(tags_of(graph)); })));
}

Signature guess_signature(const GraphFile& file) {
  const GraphDef& graph = file.graph;
  const std::vector<bool> infers = inference_nodes(graph);
  std::vector<bool> is_read(graph.nodes.size());
  for (size_t position = 0; const NodeDef& node : graph.nodes) {
    for (const Edge input : node.inputs) is_read[input.node] = is_read[input.node] || infers[position];
    for (const int control : node.controls) is_read[control] = is_read[control] || node.op != "NoOp";
    ++position;
  }
  Signature signature{kDefaultSignature};
  Needs needs(graph, Controls::skipped);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!infers[node] || is_read[node] || !may_be_result(graph, graph.nodes[node])) continue;
    signature.outputs.push_back(output_port(graph.nodes[node]));
    needs.add({node});
  }
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    const std::optional<Port> port = placeholder_port(file, graph.nodes[node]);
    if (port && graph.nodes[node].inputs.empty() && needs.has({node})) signature.inputs.push_back(*port);
  }
  return signature;
}

}  // namespace inferry::tensorflow
