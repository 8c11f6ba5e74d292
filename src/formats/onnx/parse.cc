#include <algorithm>

#include "base/errors.h"
#include "formats/onnx/model.h"
#include "formats/protobuf.h"

// The field numbers are those of onnx.proto.

namespace inferry::onnx {
namespace {

std::string domain_name(std::string_view domain) { return domain == "ai.onnx" ? "" : std::string(domain); }

void parse_opset(std::string_view message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) domain = domain_name(field.bytes());
    if (field.number() == 2) version = field.integer();
  }
  opsets[domain] = std::max(opsets[domain], version);
}

Shape parse_shape(std::string_view message) {
  Shape shape;
  for (Fields field(message); field.next();) {
    if (field.number() != 1) continue;
    int64_t size = -1;
    for (Fields dim(field.bytes()); dim.next();) {
      if (dim.number() == 1) size = std::max<int64_t>(dim.integer(), -1);
    }
    shape.push_back(size);
  }
  return shape;
}

void parse_tensor_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    if (field.number() == 2) info.port.shape = parse_shape(field.bytes());
    if (field.number() != 1) continue;
    const int64_t code = field.integer();
    if (const std::optional<ElementType> type = find_element_type(code)) {
      info.port.type = *type;
    } else if (code != 0) {
      info.refused_type = type_name(code);
    }
  }
}

ValueInfo named_value(const std::string& name) { return {.port = {.name = name, .tensor = name}}; }

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) info.port.name = info.port.tensor = field.text();
    if (field.number() != 2) continue;
    for (Fields type(field.bytes()); type.next();) {
      switch (type.number()) {
        case 1: parse_tensor_type(type.bytes(), info); break;
        case 4: info.port.type = ElementType::list; break;
        case 5: info.refused_type = "map"; break;
        case 7: info.refused_type = "opaque"; break;
        case 8: info.refused_type = "sparse tensor"; break;
        case 9: info.refused_type = "optional"; break;
        default: break;
      }
    }
  }
  return info;
}

class Parser {
 public:
  Parser(const FileBytes& bytes, const std::filesystem::path& file) : tensors_(bytes, file) {}

  ModelProto model(std::string_view message) {
    ModelProto model;
    bool has_graph = false;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case 7:
          model.graph = graph(field.bytes(), 0);
          has_graph = true;
          break;
        case 8: parse_opset(field.bytes(), model.opsets); break;
        case 25: model.functions.push_back(function(field.bytes())); break;
        default: break;
      }
    }
    if (!has_graph || model.opsets.empty()) {
      throw invalid("the file has no {}, so it is cut short or not an ONNX model", has_graph ? "opset" : "graph")
          .with_remedy("Copy or export the model again.");
    }
    model.weight_bytes = tensors_.total_bytes();
    model.node_count = node_count_;
    return model;
  }

 private:
  AttributeProto attribute(std::string_view message, int depth) {
    AttributeProto attribute;
    int64_t type = 0;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case 1: attribute.name = field.text(); break;
        case 2:
        case 7: field.append_to(attribute.reals); break;
        case 3:
        case 8: field.append_to(attribute.integers); break;
        case 4:
        case 9: attribute.texts.push_back(field.text()); break;
        case 5: attribute.tensor = std::make_unique<StoredTensor>(tensors_.dense(field.bytes())); break;
        case 6: attribute.graph = std::make_unique<GraphProto>(graph(field.bytes(), depth + 1)); break;
        case 20: type = field.integer(); break;
        case 21: attribute.reference = field.text(); break;
        case 22: attribute.tensor = std::make_unique<StoredTensor>(tensors_.sparse(field.bytes())); break;
        default: break;
      }
    }
    // A proto3 writer leaves out a value that is zero or empty.
    if (type == 1) attribute.reals.resize(1);
    if (type == 2) attribute.integers.resize(1);
    if (type == 3) attribute.texts.resize(1);
    return attribute;
  }

  NodeProto node(std::string_view message, int depth) {
    NodeProto node;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case 1: node.inputs.push_back(field.text()); break;
        case 2: node.outputs.push_back(field.text()); break;
        case 3: node.name = field.text(); break;
        case 4: node.op_type = field.text(); break;
        case 5: node.attributes.push_back(attribute(field.bytes(), depth)); break;
        case 7: node.domain = domain_name(field.bytes()); break;
        case 8: node.overload = field.text(); break;
        default: break;
      }
    }
    for (const std::string& output : node.outputs) {
      if (node.name.empty()) node.name = output;
    }
    ++node_count_;
    return node;
  }

  GraphProto graph(std::string_view message, int depth) {
    if (depth > kMaxNesting) {
      throw over_limit("subgraphs are nested more than {} deep", kMaxNesting).with_remedy("Flatten the control flow.");
    }
    GraphProto graph;
    const auto add_initializer = [&](const StoredTensor& tensor) { graph.initializers[tensor.name] = tensor; };
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case 1: graph.nodes.push_back(node(field.bytes(), depth)); break;
        case 5: add_initializer(tensors_.dense(field.bytes())); break;
        case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
        case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
        case 15: add_initializer(tensors_.sparse(field.bytes())); break;
        default: break;
      }
    }
    return graph;
  }

  FunctionProto function(std::string_view message) {
    FunctionProto function;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case 1: function.name = field.text(); break;
        case 4: function.body.inputs.push_back(named_value(field.text())); break;
        case 5: function.body.outputs.push_back(named_value(field.text())); break;
        case 7: function.body.nodes.push_back(node(field.bytes(), 0)); break;
        case 9: parse_opset(field.bytes(), function.opsets); break;
        case 10: function.domain = domain_name(field.bytes()); break;
        case 11: function.defaults.push_back(attribute(field.bytes(), 0)); break;
        case 13: function.overload = field.text(); break;
        default: break;
      }
    }
    return function;
  }

  TensorReader tensors_;
  int64_t node_count_ = 0;
};

}  // namespace

ModelProto parse_model(const FileBytes& bytes, const std::filesystem::path& file) {
  return Parser(bytes, file).model(bytes.view());
}

}  // namespace inferry::onnx
