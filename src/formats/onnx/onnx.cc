#include "formats/onnx/onnx.h"

#include <charconv>
#include <set>

#include "formats/onnx/rules.h"
#include "formats/refusals.h"

namespace inferry::onnx {
namespace {

// An import may expand to this many nodes, and to this many more for each node in the file.
constexpr int64_t kSpareNodes = 200'000;
constexpr int64_t kExpansionPerNode = 64;

// Looks into subgraphs, and once into each function that is called.
std::vector<UnsupportedOp> unsupported_among(std::vector<const NodeProto*> nodes) {
  UnsupportedOps found;
  std::set<const FunctionProto*> seen;
  const auto visit = [&](const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) nodes.push_back(&node);
  };
  for (size_t next = 0; next < nodes.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
    const NodeProto& node = *nodes[next];
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) visit(*attribute.graph);
    }
    if (node.function != nullptr && seen.insert(node.function).second) visit(node.function->body);
    if (node.function != nullptr || node.rule != nullptr) continue;
    std::string type = node.full_type();
    if (all_rules().contains(type)) type += fmt::format(" of opset {}", node.opset);
    found.add(type, node.name);
  }
  return found.list();
}

const Port& supported_port(const ValueInfo& info, const char* role) {
  if (info.refused_type.empty()) return info.port;
  throw unsupported_type(fmt::format("{} of {} '{}'", info.refused_type, role, info.port.name));
}

class OnnxSource final : public Source {
 public:
  explicit OnnxSource(ModelProto model) : model_(std::move(model)) {
    link(model_);
    const GraphProto& graph = model_.graph;
    Signature& signature = signatures_.emplace_back(Signature{.name = kDefaultSignature});
    for (const auto& [name, tensor] : graph.initializers) tensors_.insert(name);
    for (const ValueInfo& input : graph.inputs) {
      inputs_[input.port.name] = &input.port;
      if (tensors_.insert(input.port.name).second) signature.inputs.push_back(supported_port(input, "input"));
    }
    std::set<std::string_view> listed;
    for (const ValueInfo& output : graph.outputs) {
      if (listed.insert(output.port.name).second) signature.outputs.push_back(supported_port(output, "output"));
    }
    for (const NodeProto& node : graph.nodes) {
      nodes_.emplace(node.name, &node);
      tensors_.insert(node.outputs.begin(), node.outputs.end());
    }
    tensors_.erase("");
  }

  std::string format() const override { return "ONNX"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  size_t weight_bytes() const override { return model_.weight_bytes; }
  bool has_tensor(std::string_view tensor) const override { return !tensor_named(tensor).empty(); }

  std::vector<UnsupportedOp> unsupported_ops() const override {
    std::vector<const NodeProto*> nodes;
    nodes.reserve(model_.graph.nodes.size());
    for (const NodeProto& node : model_.graph.nodes) nodes.push_back(&node);
    return unsupported_among(std::move(nodes));
  }

  std::optional<Port> declared_input(std::string_view tensor) const override {
    const auto found = inputs_.find(tensor_named(tensor));
    return found == inputs_.end() ? std::nullopt : std::optional(*found->second);
  }

  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    int64_t budget = kSpareNodes + kExpansionPerNode * model_.node_count;
    Scope scope(builder, model_.graph, budget);
    std::set<std::string_view> fed;
    for (const auto& [name, value] : feeds) {
      const std::string_view tensor = require_tensor(name);
      if (!fed.insert(tensor).second) throw invalid("tensor '{}' is given twice", tensor).with_remedy("Give it once.");
      scope.bind(tensor, value);
    }
    std::vector<std::string_view> names;
    names.reserve(fetches.size());
    for (const std::string& fetch : fetches) names.push_back(require_tensor(fetch));

    const std::vector<const NodeProto*> nodes = scope.nodes_for(names);
    refuse_unsupported(
        unsupported_among(nodes), "ONNX",
        fmt::format("Export it without them, with opset {} at most, or ask for outputs that come before them.",
                    newest_opset("")));
    require_inputs(nodes, names, fed);
    scope.import(nodes);
    Values outputs;
    for (const std::string_view name : names) outputs.push_back(scope.find(name));
    return outputs;
  }

 private:
  // A tensor's own name, a node's name for its first output, or either with ":N". Empty if there is none.
  std::string_view tensor_named(std::string_view name) const {
    if (const auto tensor = tensors_.find(name); tensor != tensors_.end()) return *tensor;
    size_t index = 0;
    if (const size_t colon = name.rfind(':'); !nodes_.contains(name) && colon != std::string_view::npos) {
      const auto [end, problem] = std::from_chars(name.data() + colon + 1, name.data() + name.size(), index);
      if (problem != std::errc() || end != name.data() + name.size()) return {};
      name = name.substr(0, colon);
      if (const auto tensor = tensors_.find(name); tensor != tensors_.end() && index == 0) return *tensor;
    }
    const auto node = nodes_.find(name);
    if (node == nodes_.end() || index >= node->second->outputs.size()) return {};
    return node->second->outputs[index];
  }

  std::string_view require_tensor(std::string_view name) const {
    const std::string_view tensor = tensor_named(name);
    if (!tensor.empty()) return tensor;
    throw not_found("the model has no tensor or node named '{}'", name)
        .with_remedy("Run `inferry inspect` for its inputs and outputs.");
  }

  void require_inputs(const std::vector<const NodeProto*>& nodes, const std::vector<std::string_view>& fetches,
                      const std::set<std::string_view>& fed) const {
    std::set<std::string_view> read(fetches.begin(), fetches.end());
    for (const NodeProto* node : nodes) read.insert(node->reads.begin(), node->reads.end());
    std::vector<Port> missing = signatures_.front().inputs;
    std::erase_if(missing, [&](const Port& port) { return fed.contains(port.name) || !read.contains(port.name); });
    refuse_missing(missing);
  }

  ModelProto model_;
  std::vector<Signature> signatures_;
  std::set<std::string_view> tensors_;
  std::map<std::string_view, const Port*> inputs_;
  std::map<std::string_view, const NodeProto*> nodes_;
};

}  // namespace

std::shared_ptr<const Source> read(const FileBytes& bytes, const std::filesystem::path& file) {
  return std::make_shared<const OnnxSource>(parse_model(bytes, file));
}

}  // namespace inferry::onnx
