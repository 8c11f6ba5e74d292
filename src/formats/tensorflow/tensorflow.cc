#include "formats/tensorflow/tensorflow.h"

#include "formats/refusals.h"
#include "formats/tensorflow/core_rules.h"
#include "formats/tensorflow/initialize.h"
#include "formats/tensorflow/tensors.h"

namespace inferry::tensorflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSavedModel = "TensorFlow SavedModel";

class TensorFlowSource final : public Source {
 public:
  TensorFlowSource(std::string format, MetaGraph meta, const fs::path& checkpoint, const fs::path& folder)
      : format_(std::move(format)), meta_(std::move(meta)), graph_(meta_.file.graph) {
    if (graph_.nodes.empty()) throw invalid("the graph has no nodes").with_remedy("Copy or export the model again.");
    if (meta_.signatures.empty()) meta_.signatures = {guess_signature(meta_.file)};
    stored_ = initialize(meta_, checkpoint, folder);
    state_ = written_cells(meta_, stored_);
  }

  std::string format() const override { return format_; }
  const std::vector<Signature>& signatures() const override { return meta_.signatures; }
  TensorMap first_state() const override { return state_; }
  bool has_own_signatures() const override { return format_ == kSavedModel; }
  bool takes_any_rows() const override { return true; }
  bool has_tensor(std::string_view tensor) const override { return graph_.find(tensor) || state_.contains(tensor); }

  size_t weight_bytes() const override {
    size_t bytes = 0;
    for (const NodeDef& node : graph_.nodes) bytes += node.content ? node.content->byte_size() : 0;
    for (const auto& [name, cell] : stored_) {
      if (const auto* tensor = std::get_if<Tensor>(&cell)) bytes += tensor->byte_size();
    }
    return bytes;
  }

  std::vector<UnsupportedOp> unsupported_ops() const override {
    std::vector<Needs> needs;
    needs.reserve(meta_.signatures.size());
    for (const Signature& signature : meta_.signatures) needs.push_back(needs_of(graph_, signature, Controls::skipped));
    return unsupported_among(needs);
  }

  std::optional<Port> declared_input(std::string_view tensor) const override {
    const std::optional<Edge> edge = graph_.find(tensor);
    if (!edge) return std::nullopt;
    for (const Signature& signature : meta_.signatures) {
      const auto port =
          std::ranges::find(signature.inputs, edge, [&](const Port& in) { return graph_.find(in.tensor); });
      if (port != signature.inputs.end()) return *port;
    }
    return placeholder_port(meta_.file, graph_.nodes[edge->node]);
  }

  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    Import import{meta_.file.library, {builder, stored_}, import_budget(meta_.file)};
    std::map<Edge, Value> fed;
    for (const auto& [name, value] : feeds) {
      if (state_.contains(name)) {
        import.cells.start_with(name, value);
      } else if (!fed.emplace(feedable_edge(name), value).second) {
        throw invalid("tensor '{}' is given twice", name).with_remedy("Give it once.");
      }
    }
    std::vector<Edge> edges;
    for (const std::string& name : fetches) {
      if (!state_.contains(name)) edges.push_back(require_edge(name));
    }
    Scope scope(import, needs_for(fed, edges, Controls::followed));
    for (const auto& [edge, value] : fed) scope.feed(edge, value);
    scope.evaluate(builder, edges);

    Values outputs;
    try {
      for (const std::string& name : fetches) {
        const Item item = state_.contains(name) ? import.cells.read(name) : scope.read(require_edge(name));
        outputs.push_back(item.require_value());
        if (outputs.back().element() == ElementType::u64 && !state_.contains(name) &&
            has_complex_type(graph_.nodes[require_edge(name).node])) {
          throw complex_port().about(fmt::format("output '{}'", name));
        }
      }
    } catch (const NeedsSpecialization&) {
      throw;
    } catch (const Error&) {
      refuse_all_at_once(needs_for(fed, edges, Controls::skipped));
      throw;
    }
    refuse_other_writes(import.cells);
    if (!outputs.empty()) outputs.front() = after_assertions(builder, import.cells, outputs.front());
    return outputs;
  }

 private:
  static Error complex_port() {
    return unsupported("type complex64 is not supported as an input or an output")
        .with_remedy("Export the model with the real and imaginary parts apart.");
  }

  Edge require_edge(std::string_view name) const {
    if (const std::optional<Edge> edge = graph_.find(name)) return *edge;
    throw not_found("the model has no node named '{}'", name)
        .with_remedy("Run `inferry inspect` for its inputs and outputs.");
  }

  Edge feedable_edge(std::string_view name) const try {
    const Edge edge = require_edge(name);
    const NodeDef& node = graph_.nodes[edge.node];
    if (!node.op.starts_with("Placeholder")) return edge;
    if (edge.index != 0) throw not_found("a placeholder has one output").with_remedy("Leave out the number.");
    for (const int64_t type : node.attribute("dtype").integers) element_type(type);
    if (has_complex_type(node)) throw complex_port();
    return edge;
  } catch (const Error& error) {
    throw error.about(fmt::format("input '{}'", name));
  }

  Needs needs_for(const std::map<Edge, Value>& feeds, const std::vector<Edge>& fetches, Controls controls) const {
    std::set<Edge> fed;
    for (const auto& [edge, value] : feeds) fed.insert(edge);
    Needs needs(graph_, controls, std::move(fed));
    for (const Edge edge : fetches) needs.add(edge);
    return needs;
  }

  std::vector<UnsupportedOp> unsupported_among(const std::vector<Needs>& all_needs) const {
    UnsupportedOps ops;
    std::set<const NodeDef*> seen;
    for (const Needs& needs : all_needs) {
      visit_needed(meta_.file.library, needs, [&](const NodeDef& node) {
        if (!is_supported(meta_.file.library, node.op) && seen.insert(&node).second) ops.add(node.op, node.name);
      });
    }
    return ops.list();
  }

  void refuse_all_at_once(const Needs& needs) const {
    refuse_unsupported(unsupported_among({needs}), "TensorFlow",
                       "Export it without them, or ask for outputs that come before them.");
    std::vector<Port> missing;
    for (const int node : needs.nodes()) {
      const NodeDef& def = graph_.nodes[node];
      if (!def.op.starts_with("Placeholder") || !def.inputs.empty()) continue;
      if (const std::optional<Port> port = declared_input(def.name)) missing.push_back(*port);
    }
    std::ranges::sort(missing, {}, &Port::name);
    refuse_missing(missing);
  }

  // A cell that no signature writes is a constant, and the write would be lost.
  void refuse_other_writes(const Cells& cells) const {
    for (const auto& [name, item] : cells.written()) {
      if (state_.contains(name) || !stored_.contains(name)) continue;
      throw unsupported("these outputs change {}, which no signature does", name)
          .with_remedy("Ask for other outputs, or export the model with a signature for these.");
    }
  }

  std::string format_;
  MetaGraph meta_;
  const GraphDef& graph_;
  StoredCells stored_;
  TensorMap state_;
};

// Both start with a message whose second field is a string: a node's op, or the encoded list of a meta graph's ops.
bool is_meta_graph(std::string_view bytes) {
  const std::vector<std::string_view> firsts = fields_of(bytes, 1);
  if (firsts.size() != 1) return false;
  const std::string_view op = field_of(firsts.front(), 2);
  return op.empty() || op.front() == '\x0a';
}

// The weights option may name the checkpoint or any file of it. One .meta often serves the checkpoints of many steps.
fs::path checkpoint_of(const fs::path& meta_file, fs::path weights) {
  if (weights.empty()) return fs::path(meta_file).replace_extension();
  const std::string extension = weights.extension().string();
  return extension == ".index" || extension.starts_with(".data-") ? weights.replace_extension() : weights;
}

}  // namespace

std::shared_ptr<const Source> read(const FileBytes& bytes, const fs::path& file, const ReadOptions& options) {
  const fs::path folder = file.empty() ? file : fs::absolute(file).parent_path();
  if (bytes.view().starts_with(kSavedModelStart)) {
    const fs::path variables = file.empty() ? file : file.parent_path() / "variables" / "variables";
    return std::make_shared<const TensorFlowSource>(
        kSavedModel, parse_saved_model(bytes, options.tags),
        options.weights.empty() ? variables : checkpoint_of(file, options.weights), folder);
  }
  if (is_meta_graph(bytes.view())) {
    return std::make_shared<const TensorFlowSource>("TensorFlow MetaGraph", parse_meta_graph(bytes, bytes.view()),
                                                    checkpoint_of(file, options.weights), folder);
  }
  if (!options.weights.empty()) {
    throw invalid("a GraphDef does not say how to restore variables")
        .with_remedy("Give the checkpoint's .meta file as the model, or leave out the weights option.");
  }
  return std::make_shared<const TensorFlowSource>("TensorFlow GraphDef", MetaGraph{parse_graph(bytes, bytes.view())},
                                                  "", folder);
}

}  // namespace inferry::tensorflow
