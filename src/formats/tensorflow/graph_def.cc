#include "formats/tensorflow/graph_def.h"

#include "base/ascii.h"
#include "base/errors.h"
#include "formats/protobuf.h"
#include "formats/tensorflow/output_names.h"
#include "formats/tensorflow/tensors.h"

namespace inferry::tensorflow {
namespace {

using Names = std::vector<std::string_view>;

constexpr uint32_t kListedFunction = 9;

Error malformed(const Error& error) { return error.with_remedy("Export the model again."); }

void append_value(Fields& field, AttributeKind kind, Attribute& attribute) {
  using enum AttributeKind;
  if (attribute.kind.value_or(kind) != kind) throw invalid("an attribute has values of several kinds");
  attribute.kind = kind;
  switch (kind) {
    case integer:
    case flag:
    case type: field.append_to(attribute.integers); break;
    case real: field.append_to(attribute.reals); break;
    case function: attribute.bytes.push_back(field_of(field.bytes(), 1)); break;
    default: attribute.bytes.push_back(field.bytes());
  }
}

// Weights are decoded now, so that the file's bytes can go.
bool take_content(const FileBytes& bytes, NodeDef& node, std::string_view attribute) {
  const std::string_view tensor = field_of(attribute, static_cast<uint32_t>(AttributeKind::tensor));
  if (!has_raw_content(tensor)) return false;
  try {
    node.content = parse_tensor(tensor);
    bytes.release(tensor);
  } catch (const Error& error) {
    // It is refused if it is used.
    if (error.status() != Status::unimplemented) throw malformed(error.about(fmt::format("node '{}'", node.name)));
  }
  return node.content.has_value();
}

NodeDef parse_node(const FileBytes& bytes, std::string_view message, Names& inputs) {
  NodeDef node;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: node.name = field.text(); break;
      case 2: node.op = field.text(); break;
      case 3: inputs.push_back(field.bytes()); break;
      case 5: {
        const auto [key, value] = parse_entry(field.bytes());
        if (node.op != "Const" || key != "value" || !take_content(bytes, node, value))
          node.attributes.emplace_back(key, value);
        break;
      }
      default: break;
    }
  }
  return node;
}

// A function names an output as "node:name:index", where the index counts within a list of that name.
Edge resolve(const GraphDef& graph, std::string_view tensor) {
  std::string_view name = tensor;
  const int index = take_index(name);
  const size_t colon = name.find(':');
  const auto node = graph.by_name.find(name.substr(0, colon));
  if (node == graph.by_name.end()) throw malformed(invalid("the graph reads '{}', which is not in it", tensor));
  if (colon == std::string_view::npos) return {node->second, index};
  return {node->second, first_output_named(graph.nodes[node->second], name.substr(colon + 1)) + index};
}

// Adds nodes, and joins them to their inputs.
void add_nodes(const FileBytes& bytes, GraphDef& graph, const Names& messages) {
  const size_t first = graph.nodes.size();
  std::vector<Names> inputs(messages.size());
  for (size_t i = 0; i < messages.size(); ++i) graph.nodes.push_back(parse_node(bytes, messages[i], inputs[i]));
  for (int position = 0; const NodeDef& node : graph.nodes) {
    if (!graph.by_name.emplace(node.name, position++).second) {
      throw malformed(invalid("the graph has two nodes named '{}'", node.name));
    }
  }
  for (size_t i = 0; i < messages.size(); ++i) {
    NodeDef& node = graph.nodes[first + i];
    for (const std::string_view input : inputs[i]) {
      if (input.starts_with('^')) {
        node.controls.push_back(resolve(graph, input.substr(1)).node);
      } else {
        node.inputs.push_back(resolve(graph, input));
      }
    }
  }
}

GraphDef parse_function(std::string_view message) {
  GraphDef body;
  const std::string_view signature = field_of(message, 1);
  for (const std::string_view argument : fields_of(signature, 2)) {
    body.nodes.push_back({std::string(field_of(argument, 1)), "_Arg"});
  }
  body.argument_count = static_cast<int>(body.nodes.size());
  add_nodes(FileBytes::borrow(message), body, fields_of(message, 3));
  std::map<std::string_view, std::string_view> results;
  for (const std::string_view entry : fields_of(message, 4)) results.insert(parse_entry(entry));
  for (const std::string_view result : fields_of(signature, 3)) {
    body.results.push_back(resolve(body, results[field_of(result, 1)]));
  }
  for (const std::string_view entry : fields_of(message, 6)) {
    body.effects.push_back(resolve(body, parse_entry(entry).second).node);
  }
  std::ranges::sort(body.effects);
  return body;
}

}  // namespace

std::string_view field_of(std::string_view message, uint32_t number) {
  std::string_view found;
  for (Fields field(message); field.next();) {
    if (field.number() == number) found = field.bytes();
  }
  return found;
}

std::vector<std::string_view> fields_of(std::string_view message, uint32_t number) {
  Names found;
  for (Fields field(message); field.next();) {
    if (field.number() == number) found.push_back(field.bytes());
  }
  return found;
}

std::pair<std::string_view, std::string_view> parse_entry(std::string_view message) {
  return {field_of(message, 1), field_of(message, 2)};
}

Attribute parse_attribute(std::string_view message) {
  using enum AttributeKind;
  Attribute attribute;
  for (Fields field(message); field.next();) {
    if (field.number() > static_cast<uint32_t>(function)) continue;
    if (const auto kind = static_cast<AttributeKind>(field.number()); kind != list) {
      append_value(field, kind, attribute);
      // Numbers may come packed, and so none at all.
      if (attribute.size() == 0) throw invalid("an attribute has no value");
      continue;
    }
    attribute.is_list = true;
    for (Fields item(field.bytes()); item.next();) {
      if (item.number() > kListedFunction) continue;
      append_value(item, item.number() == kListedFunction ? function : static_cast<AttributeKind>(item.number()),
                   attribute);
    }
  }
  return attribute;
}

Attribute NodeDef::attribute(std::string_view key) const {
  const auto found = std::ranges::find(attributes, key, &std::pair<std::string, std::string>::first);
  return found == attributes.end() ? Attribute() : parse_attribute(found->second);
}

std::optional<Edge> GraphDef::find(std::string_view tensor) const {
  const int index = take_index(tensor);
  const auto node = by_name.find(tensor);
  return node == by_name.end() ? std::nullopt : std::optional(Edge{node->second, index});
}

void Library::add(std::string_view function_def) {
  auto function = std::make_unique<Function>();
  function->message = function_def;
  bytes_ += std::ssize(function_def);
  functions_.emplace(field_of(field_of(function_def, 1), 1), std::move(function));
}

const GraphDef& Library::get(std::string_view name) const {
  const auto found = functions_.find(name);
  if (found == functions_.end()) throw malformed(invalid("the graph calls function '{}', which is not in it", name));
  Function& function = *found->second;
  const std::scoped_lock lock(function.parsing);
  if (!function.body) {
    function.body = parse_function(function.message);
    std::string().swap(function.message);
  }
  return *function.body;
}

GraphFile parse_graph(const FileBytes& bytes, std::string_view message) {
  GraphFile file;
  add_nodes(bytes, file.graph, fields_of(message, 1));
  for (const std::string_view library : fields_of(message, 2)) {
    for (const std::string_view function : fields_of(library, 1)) file.library.add(function);
  }
  for (Fields version(field_of(message, 4)); version.next();) {
    if (version.number() == 1) file.producer = version.integer();
  }
  return file;
}

}  // namespace inferry::tensorflow
