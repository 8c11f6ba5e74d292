#include "convert/onnx/onnx.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/errors.h"
#include "base/pending_file.h"
#include "convert/formulas.h"
#include "convert/onnx/rules.h"
#include "formats/onnx/tensors.h"

// The field numbers are those of onnx.proto.

namespace inferry::conversion {
namespace {

namespace fs = std::filesystem;
using Message = protozero::pbf_writer;

// A model is written in the usual opset, unless it has an op that only the newer one has.
constexpr int kUsualOpset = 17;
constexpr int kNewerOpset = 20;
constexpr const char* kMachineLearningDomain = "ai.onnx.ml";

// Protobuf's limit is 2 GiB. This leaves room for the nodes.
constexpr uint64_t kMostInlineBytes = 2'000'000'000;
// Shape inference has to read the small tensors.
constexpr size_t kSmallestExternalBytes = 1024;
// So that a reader can map them.
constexpr uint64_t kExternalAlignment = 4096;

void add_text(Message& message, uint32_t field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

void add_attribute(Message& node, const Attribute& attribute) {
  Message message(node, 5);
  add_text(message, 1, attribute.name);
  const auto add = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, float>) {
      message.add_float(2, value);
      return 1;
    } else if constexpr (std::is_integral_v<T>) {
      message.add_int64(3, value);
      return 2;
    } else if constexpr (std::is_same_v<T, std::string>) {
      add_text(message, 4, value);
      return 3;
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      for (const float item : value) message.add_float(7, item);
      return 6;
    } else if constexpr (std::is_same_v<T, Integers>) {
      for (const int64_t item : value) message.add_int64(8, item);
      return 7;
    } else {
      for (const std::string& item : value) add_text(message, 9, item);
      return 8;
    }
  };
  message.add_enum(20, std::visit(add, attribute.value));
}

class GraphWriter {
 public:
  // With `data`, the larger tensors go there, and are said to be in the file `location`.
  GraphWriter(PendingFile* data, std::string location) : data_(data), location_(std::move(location)) {}

  void write_main(Message& message, const NamedGraph& model) {
    const Values& inputs = model.graph.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      names_[inputs[i]] = taken_.unique(model.inputs[i]);
      for (int axis = 0; axis < inputs[i].rank(); ++axis)
        symbols_.try_emplace(to_string(inputs[i].dim(axis)), fmt::format("{}_dim{}", model.inputs[i], axis));
      declare(message, 11, model.inputs[i], inputs[i].type(), true);
    }
    for (size_t i = 0; i < model.outputs.size(); ++i) {
      const std::string& name = model.outputs[i];
      const auto known = names_.find(model.graph.outputs()[i]);
      if ((known != names_.end() && known->second == name) || taken_.unique(name) == name) continue;
      throw unsupported("'{}' names both an input and an output, which is not supported in ONNX", name)
          .with_remedy("Name the output by its tensor, with --output.");
    }
    write_graph(message, model.graph, model.outputs, true);
  }

 private:
  // Adds a ValueInfoProto. Only the main graph's open sizes have names, since a body's may change from turn to turn.
  void declare(Message& graph, uint32_t field, const std::string& name, const Type& type, bool names_sizes) const {
    Message info(graph, field);
    add_text(info, 1, name);
    Message outer(info, 2);
    std::optional<Message> sequence;
    std::optional<Message> item;
    if (!type.is_tensor()) item.emplace(sequence.emplace(outer, 4), 1);
    Message tensor(item ? *item : outer, 1);
    tensor.add_int64(1, onnx::type_code(type.element));
    if (!type.is_tensor()) return;
    // protozero drops a nested message that stays empty, and a scalar's shape and an open size are such.
    std::string shape;
    for (const Dim& dim : type.dims) {
      std::string size;
      Message message(size);
      const auto symbol = symbols_.find(to_string(dim));
      if (dim.is_fixed()) {
        message.add_int64(1, dim.value());
      } else if (names_sizes && symbol != symbols_.end()) {
        add_text(message, 2, symbol->second);
      }
      Message(shape).add_message(1, size);
    }
    tensor.add_message(2, shape);
  }

  void write_graph(Message& message, const Graph& graph, const std::vector<std::string>& outputs, bool is_main) {
    add_text(message, 2, taken_.unique("graph"));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (graph.outputs()[i].made_by<TargetOp>() != nullptr) names_.try_emplace(graph.outputs()[i], outputs[i]);
    }
    for (const auto& node : graph.nodes()) {
      const Value first{node.get()};
      if (const auto* op = node->op.as<TargetOp>()) {
        if (!is_omitted(*op)) write_node(message, *node, *op);
      } else if (first.constant() != nullptr && !names_.contains(first)) {
        write_tensor(message, names_[first] = taken_.unique(*node), *first.constant());
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value output = graph.outputs()[i];
      if (names_.at(output) != outputs[i]) {
        Message copy(message, 1);
        add_text(copy, 1, names_.at(output));
        add_text(copy, 2, outputs[i]);
        add_text(copy, 4, "Identity");
      }
      declare(message, 12, outputs[i], output.type(), is_main);
    }
  }

  void write_node(Message& graph, const Node& node, const TargetOp& op) {
    Message message(graph, 1);
    const bool is_loop = op.spelling.type == "Loop";
    const size_t before_captures = is_loop ? 2 + op.states : 1;
    const size_t own_inputs = op.bodies.empty() ? node.inputs.size() : before_captures;
    std::vector<std::string> inputs;
    for (const Value input : std::span(node.inputs).first(own_inputs)) inputs.push_back(names_[input]);
    while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
    for (const std::string& input : inputs) add_text(message, 1, input);

    const std::string name = taken_.unique(node);
    for (int index = 0; index < std::ssize(node.outputs); ++index) {
      std::string& output = names_[{&node, index}];
      if (output.empty()) output = taken_.unique(fmt::format("{}_output_{}", name, index));
      add_text(message, 2, output);
    }
    add_text(message, 3, name);
    add_text(message, 4, op.spelling.type);
    if (op.spelling.type == "LabelEncoder") add_text(message, 7, kMachineLearningDomain);
    for (const Attribute& attribute : op.attributes) add_attribute(message, attribute);
    for (size_t i = 0; i < op.bodies.size(); ++i) {
      Message attribute(message, 5);
      add_text(attribute, 1, is_loop ? "body" : word_for(i, {"then_branch", "else_branch"}));
      attribute.add_enum(20, 5);
      Message body(attribute, 6);
      write_body(body, *op.bodies[i], name, std::span(node.inputs).subspan(own_inputs));
    }
  }

  // A body reads its captures by their names outside it.
  void write_body(Message& message, const Graph& body, const std::string& owner, std::span<const Value> captures) {
    for (const auto& node : body.nodes()) {
      for (int index = 0; index < std::ssize(node->outputs); ++index) names_.erase({node.get(), index});
    }
    const size_t own_inputs = body.inputs().size() - captures.size();
    for (size_t i = 0; i < body.inputs().size(); ++i) {
      const Value input = body.inputs()[i];
      names_[input] = i < own_inputs ? taken_.unique(owner + "/input") : names_.at(captures[i - own_inputs]);
      if (i >= own_inputs) continue;
      declare(message, 11, names_[input], input.type(), false);
      if (i == 0) declare(message, 11, taken_.unique(owner + "/condition"), {ElementType::boolean}, false);
    }
    std::vector<std::string> outputs(body.outputs().size());
    for (std::string& output : outputs) output = taken_.unique(owner + "/output");
    write_graph(message, body, outputs, false);
  }

  void write_tensor(Message& graph, const std::string& name, const Tensor& tensor) {
    Message message(graph, 5);
    for (const int64_t size : tensor.shape()) message.add_int64(1, size);
    message.add_int64(2, onnx::type_code(tensor.type()));
    add_text(message, 8, name);
    if (tensor.type() == ElementType::string) {
      for (const std::string& text : tensor.values<std::string>()) add_text(message, 6, text);
    } else if (data_ == nullptr || tensor.byte_size() < kSmallestExternalBytes) {
      add_text(message, 9, bytes_of(tensor));
    } else {
      data_->append(std::string(-data_->size() % kExternalAlignment, '\0'));
      for (const auto& [key, value] : {std::pair("location", location_),
                                       {"offset", std::to_string(data_->size())},
                                       {"length", std::to_string(tensor.byte_size())}}) {
        Message entry(message, 13);
        add_text(entry, 1, key);
        add_text(entry, 2, value);
      }
      message.add_enum(14, 1);
      data_->append(bytes_of(tensor));
    }
  }

  PendingFile* data_;
  std::string location_;
  Names taken_;
  std::map<Value, std::string> names_;
  std::map<std::string, std::string> symbols_;  // The names of the inputs' open sizes.
};

Graph translated(const Graph& graph, int opset) {
  std::vector<Rule> rules = common_rules();
  rules.insert(rules.end(), {onnx_math_rule(opset), onnx_movement_rule(), onnx_layer_rule(opset)});
  return translate(graph, rules, "ONNX");
}

struct Needs {
  int opset = kUsualOpset;
  bool machine_learning_domain = false;
  uint64_t weight_bytes = 0;
};

Needs needs_of(const Graph& graph) {
  Needs needs;
  for_each_node(graph, [&](const Node& node) {
    if (const Tensor* constant = Value{&node}.constant()) needs.weight_bytes += constant->byte_size();
    const auto* op = node.op.as<TargetOp>();
    if (op != nullptr && op->spelling.opset > kUsualOpset) needs.opset = kNewerOpset;
    needs.machine_learning_domain |= op != nullptr && op->spelling.type == "LabelEncoder";
  });
  return needs;
}

void add_opset(Message& model, std::string_view domain, int version) {
  Message opset(model, 8);
  add_text(opset, 1, domain);
  opset.add_int64(2, version);
}

}  // namespace

void write_onnx(NamedGraph model, const fs::path& path) {
  const Graph fused = rewrite(model.graph, onnx_fusions());
  model.graph = translated(fused, kUsualOpset);
  const Needs needs = needs_of(model.graph);
  if (needs.opset != kUsualOpset) model.graph = translated(fused, needs.opset);

  PendingFile file(path);
  const fs::path data_path = fs::path(path) += ".data";
  std::optional<PendingFile> data;
  if (needs.weight_bytes > kMostInlineBytes) data.emplace(data_path);

  std::string bytes;
  Message message(bytes);
  message.add_int64(1, needs.opset == kUsualOpset ? 8 : 9);  // The versions of the IR that came with those opsets.
  add_text(message, 2, "inferry");
  {
    Message graph(message, 7);
    GraphWriter(data ? &*data : nullptr, data_path.filename().string()).write_main(graph, model);
  }
  add_opset(message, "", needs.opset);
  if (needs.machine_learning_domain) add_opset(message, kMachineLearningDomain, 2);
  if (bytes.size() > INT32_MAX) {
    throw over_limit("the model takes {} bytes besides its larger numeric tensors, and ONNX allows 2 GiB",
                     bytes.size());
  }
  file.append(bytes);
  file.flush();
  if (data) data->commit();
  file.commit();
}

}  // namespace inferry::conversion
