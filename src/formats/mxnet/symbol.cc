#include "formats/mxnet/symbol.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text_lines.h"
#include "formats/mxnet/names.h"

namespace inferry::mxnet {
namespace {

using Json = simdjson::dom::element;

constexpr size_t kMaxSymbolBytes = size_t{256} << 20;
constexpr int kMaxNesting = 8;
constexpr int64_t kUnversioned = 800;  // Versions were first written after 0.8.0.
constexpr const char* kSaveRemedy = "Copy the symbol file again, or save it again with MXNet.";

std::optional<Json> member(Json object, std::string_view key) {
  Json found;
  return object[key].get(found) == simdjson::SUCCESS ? std::optional(found) : std::nullopt;
}

std::vector<Entry> parse_entries(simdjson::dom::array list, size_t node_count) {
  std::vector<Entry> entries;
  for (const Json entry : list) {
    const uint64_t node = entry.at(0).get_uint64();
    const uint64_t index = entry.at(1).get_uint64();
    if (node >= node_count || index > INT32_MAX) {
      throw invalid("it refers to output {} of node {}, but has {} nodes", index, node, node_count)
          .with_remedy(kSaveRemedy);
    }
    entries.push_back({static_cast<int>(node), static_cast<int>(index)});
  }
  return entries;
}

// Up to 0.8, "param" held the op's attributes and "attr" the user's notes. Then "attr" held both, and later "attrs".
AttributeMap parse_attributes(Json node) {
  AttributeMap attributes;
  const bool has_notes_apart = member(node, "param").has_value();
  for (const std::string_view key : {"attr", "attrs", "param"}) {
    const std::optional<Json> group = member(node, key);
    if (!group) continue;
    for (const auto [name, value] : simdjson::dom::object(*group)) {
      attributes[std::string(name)] = {
          value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value),
          (has_notes_apart && key != "param") || is_note(name)};
    }
  }
  return attributes;
}

void upgrade(Symbol& symbol, int64_t version) {
  std::vector<SymbolNode> added;
  for (SymbolNode& node : symbol.nodes) {
    if (is_loss_layer(node.op) && node.inputs.size() > 1) node.inputs.resize(1);
    // Statistics were not listed among the inputs before 0.9.
    if (node.op == "BatchNorm" && node.inputs.size() == 3) {
      for (const char* statistic : {"_moving_mean", "_moving_var"}) {
        node.inputs.push_back({static_cast<int>(symbol.nodes.size() + added.size())});
        added.push_back({.name = node.name + statistic});
      }
    }
    // Before 0.9.5, -1 stood for every axis.
    if (version < 905 && (node.op == "argmax" || node.op == "argmin")) {
      std::erase_if(node.attributes,
                    [](const auto& entry) { return entry.first == "axis" && entry.second.text == "-1"; });
    }
  }
  std::ranges::move(added, std::back_inserter(symbol.nodes));
}

Symbol parse_graph(Json graph, int64_t version, int depth) {
  if (depth > kMaxNesting) throw over_limit("its subgraphs are nested more than {} deep", kMaxNesting);
  const simdjson::dom::array nodes = graph["nodes"];
  Symbol symbol;
  for (const Json json : nodes) {
    const std::string_view op = json["op"];
    SymbolNode& node = symbol.nodes.emplace_back();
    if (op != "null") node.op = current_name(op);
    node.name = json["name"].get_string().value();
    node.attributes = parse_attributes(json);
    if (!node.is_variable()) node.inputs = parse_entries(json["inputs"], nodes.size());
    if (const std::optional<Json> subgraphs = member(json, "subgraphs")) {
      for (const Json inner : simdjson::dom::array(*subgraphs)) {
        node.subgraphs.push_back(parse_graph(inner, version, depth + 1));
      }
    }
  }
  symbol.heads = parse_entries(graph["heads"], nodes.size());
  if (symbol.heads.empty()) throw invalid("the symbol has no outputs").with_remedy(kSaveRemedy);
  upgrade(symbol, version);
  return symbol;
}

}  // namespace

std::vector<int> Symbol::nodes_for(const std::vector<Entry>& wanted, FunctionRef<bool(Entry)> is_given) const {
  enum class Visit : uint8_t { none, open, done };
  std::vector<Visit> visits(nodes.size());
  std::vector<int> order;
  std::vector<std::pair<int, size_t>> path;  // Nodes, with how many of their inputs have been visited.
  const auto enter = [&](Entry entry) {
    if (visits[entry.node] == Visit::done || is_given(entry)) return;
    if (std::exchange(visits[entry.node], Visit::open) == Visit::open) {
      throw invalid("node '{}' depends on itself", nodes[entry.node].name).with_remedy(kSaveRemedy);
    }
    path.emplace_back(entry.node, 0);
  };
  for (const Entry entry : wanted) {
    for (enter(entry); !path.empty();) {
      const int node = path.back().first;
      const size_t next = path.back().second++;
      if (next < nodes[node].inputs.size()) {
        enter(nodes[node].inputs[next]);
        continue;
      }
      visits[node] = Visit::done;
      order.push_back(node);
      path.pop_back();
    }
  }
  return order;
}

std::vector<int> Symbol::nodes_for_heads() const {
  return nodes_for(heads, [](Entry /*entry*/) { return false; });
}

Symbol parse_symbol(std::string_view text) try {
  if (text.size() > kMaxSymbolBytes) throw over_limit("the symbol is larger than {} bytes", kMaxSymbolBytes);
  text = without_byte_order_mark(text);
  simdjson::dom::parser parser;
  const Json graph = parser.parse(text.data(), text.size());
  int64_t version = 0;
  if (graph.at_pointer("/attrs/mxnet_version/1").get(version) != simdjson::SUCCESS) version = kUnversioned;
  return parse_graph(graph, version, 0);
} catch (const simdjson::simdjson_error&) {
  throw invalid("the symbol is cut short, or is not the JSON that MXNet writes").with_remedy(kSaveRemedy);
}

}  // namespace inferry::mxnet
