#include "formats/mxnet/source.h"

#include "formats/mxnet/inputs.h"
#include "formats/mxnet/names.h"
#include "formats/mxnet/rules.h"
#include "formats/mxnet/scope.h"
#include "formats/refusals.h"

namespace inferry::mxnet {
namespace {

constexpr int64_t kMaxSubgraphNodes = 1'000'000;

void collect_unsupported(const Symbol& symbol, const std::vector<int>& nodes, UnsupportedOps& found) {
  for (const int id : nodes) {
    const SymbolNode& node = symbol.nodes[id];
    if (node.is_variable()) continue;
    if (node.op == "Custom") {
      found.add("Custom " + Attributes(node.attributes).text("op_type", ""), node.name);
    } else if (find_rule(node.op) == nullptr) {
      found.add(node.op, node.name);
    } else {
      for (const Symbol& inner : node.subgraphs) collect_unsupported(inner, inner.nodes_for_heads(), found);
    }
  }
}

std::vector<UnsupportedOp> unsupported_among(const Symbol& symbol, const std::vector<int>& nodes) {
  UnsupportedOps found;
  collect_unsupported(symbol, nodes, found);
  return found.list();
}

// A float takes the type of whatever it meets, so it is float32 unless the symbol asks for more.
Value weight_value(Builder& b, const SymbolNode& variable, const Tensor& stored) {
  b.set_origin({variable.name, "MXNet weight"});
  const ElementType type = declared_type(variable).value_or(is_float(stored.type()) ? ElementType::f32 : stored.type());
  return cast(b, b.constant(stored), is_float(type) && type != ElementType::f64 ? ElementType::f32 : type);
}

class MxnetSource final : public Source {
 public:
  MxnetSource(Symbol symbol, TensorMap weights)
      : symbol_(std::move(symbol)),
        weights_(std::move(weights)),
        names_(symbol_),
        facts_(input_facts(symbol_, weights_)) {
    // Checkpoints often keep the weights of layers that were cut off the symbol.
    std::set<std::string_view> variables;
    for (const SymbolNode& node : symbol_.nodes) variables.insert(node.name);
    std::erase_if(weights_, [&](const auto& entry) { return !variables.contains(entry.first); });

    Signature& signature = signatures_.emplace_back(Signature{.name = kDefaultSignature});
    std::set<std::string_view> listed;
    for (const int id : symbol_.nodes_for_heads()) {
      const SymbolNode& node = symbol_.nodes[id];
      if (!node.is_variable() || weights_.contains(node.name) || !listed.insert(node.name).second) continue;
      signature.inputs.push_back(input_port(node.name));
    }
    for (const auto& [name, entry] : names_.outputs()) signature.outputs.push_back({name, name});
    describe_outputs(signature);
  }

  std::string format() const override { return "MXNet"; }
  const std::vector<Signature>& signatures() const override { return signatures_; }
  std::vector<UnsupportedOp> unsupported_ops() const override {
    return unsupported_among(symbol_, symbol_.nodes_for_heads());
  }
  bool has_tensor(std::string_view tensor) const override { return names_.find(tensor).has_value(); }

  size_t weight_bytes() const override {
    size_t bytes = 0;
    for (const auto& [name, tensor] : weights_) bytes += tensor.byte_size();
    return bytes;
  }

  std::optional<Port> declared_input(std::string_view tensor) const override {
    const auto found = facts_.find(tensor);
    if (found == facts_.end() || (!found->second.type && !found->second.shape)) return std::nullopt;
    return input_port(found->first);
  }

  Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const override {
    int64_t budget = kMaxSubgraphNodes;
    Scope scope(builder, symbol_, budget);
    NamedValues variables;  // Variables of one name are one tensor.
    for (const auto& [name, value] : feeds) {
      const Entry entry = require_tensor(name);
      if (scope.has(entry)) throw invalid("tensor '{}' is given twice", name).with_remedy("Give it once.");
      builder.set_origin({name});
      scope.bind(entry, value);
      if (symbol_.nodes[entry.node].is_variable()) variables[symbol_.nodes[entry.node].name] = value;
    }
    std::vector<Entry> wanted;
    wanted.reserve(fetches.size());
    for (const std::string& fetch : fetches) wanted.push_back(require_tensor(fetch));

    const std::vector<int> nodes = symbol_.nodes_for(wanted, [&](Entry entry) { return scope.has(entry); });
    refuse_unsupported(unsupported_among(symbol_, nodes), "MXNet",
                       "Save the symbol without them, or ask for outputs that come before them.");
    bind_variables(builder, scope, nodes, std::move(variables));
    scope.import(nodes);
    Values outputs;
    for (const Entry entry : wanted) outputs.push_back(scope.fetch(entry));
    return outputs;
  }

 private:
  Port input_port(const std::string& name) const {
    const InputFacts& facts = facts_.at(name);
    return {name, name, facts.type.value_or(ElementType::f32), facts.shape};
  }

  Entry require_tensor(std::string_view name) const {
    if (const std::optional<Entry> entry = names_.find(name)) return *entry;
    throw not_found("the model has no tensor or node named '{}'", name)
        .with_remedy("Run `inferry inspect` for its inputs and outputs.");
  }

  void bind_variables(Builder& builder, Scope& scope, const std::vector<int>& nodes, NamedValues known) const {
    std::vector<Port> missing;
    for (const int id : nodes) {
      const SymbolNode& node = symbol_.nodes[id];
      if (!node.is_variable()) continue;
      const auto [place, is_new] = known.try_emplace(node.name);
      const auto stored = weights_.find(node.name);
      if (is_new && stored != weights_.end()) place->second = weight_value(builder, node, stored->second);
      if (place->second) scope.bind({id}, place->second);
      if (is_new && !place->second) missing.push_back({node.name});
    }
    refuse_missing(missing);
  }

  // The signature's outputs, for inputs of this rank wherever theirs is open.
  std::vector<Type> output_types(const Signature& signature, int rank) const {
    Builder builder;
    NamedValues feeds;
    for (const Port& input : signature.inputs) {
      Type type{input.type};
      for (const int64_t size : input.shape.value_or(Shape::filled(rank, -1))) {
        type.dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
      }
      feeds[input.name] = builder.input(type);
    }
    std::vector<std::string> fetches;
    fetches.reserve(signature.outputs.size());
    for (const Port& output : signature.outputs) fetches.push_back(output.name);
    std::vector<Type> types;
    for (const Value output : import(builder, feeds, fetches)) types.push_back(output.type().without_content());
    return types;
  }

  // Imports the model to learn the outputs' types, and to check the weights' shapes. Inputs of open rank are tried
  // with the usual ranks, and then the outputs' ranks are open too.
  void describe_outputs(Signature& signature) const {
    const bool has_ranks =
        std::ranges::all_of(signature.inputs, [](const Port& port) { return port.shape.has_value(); });
    const std::vector<int> ranks = has_ranks ? std::vector{0} : std::vector{2, 4, 3};
    std::vector<Error> misfits;
    for (const int rank : ranks) {
      try {
        for (auto port = signature.outputs.begin(); const Type& type : output_types(signature, rank)) {
          port->type = type.element;
          port++->shape = has_ranks ? std::optional(with_open_sizes(type.dims)) : std::nullopt;
        }
        return;
      } catch (const WeightMisfit& misfit) {
        misfits.push_back(misfit);
      } catch (const Error&) {
        continue;  // The part of the graph that a caller asks for may be sound, and the rest says its error then.
      }
    }
    if (misfits.size() == ranks.size()) throw Error(misfits.front());
  }

  Symbol symbol_;
  TensorMap weights_;
  TensorNames names_;
  std::map<std::string, InputFacts, std::less<>> facts_;
  std::vector<Signature> signatures_;
};

}  // namespace

std::shared_ptr<const Source> make_source(Symbol symbol, TensorMap weights) {
  weights.erase("data");  // Some converters save an executor's last batch among the weights.
  return std::make_shared<const MxnetSource>(std::move(symbol), std::move(weights));
}

}  // namespace inferry::mxnet
