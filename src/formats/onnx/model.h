#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/onnx/tensors.h"
#include "inferry/signature.h"

namespace inferry::onnx {

// What inferry keeps of the messages in onnx.proto.

// How deep subgraphs and function calls may nest.
inline constexpr int kMaxNesting = 64;

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

struct GraphProto;
struct FunctionProto;
struct Rule;

// A single number or string is a list of one.
struct AttributeProto {
  std::string name;
  std::string reference;  // Inside a function: the caller's attribute that gives the value.
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::unique_ptr<StoredTensor> tensor;
  std::unique_ptr<GraphProto> graph;
};

struct NodeProto {
  std::string name;  // That of its first output, if the file gives none.
  std::string op_type;
  std::string domain;  // Empty for the standard one.
  std::string overload;
  std::vector<std::string> inputs;  // An empty name leaves an optional one out.
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;

  // Set by link().
  int64_t opset = 0;
  const Rule* rule = nullptr;
  const FunctionProto* function = nullptr;
  std::vector<std::string> reads;  // Its inputs, and what its subgraphs use from outside themselves.

  // As "Conv" or "com.microsoft.Attention".
  std::string full_type() const { return domain.empty() ? op_type : domain + '.' + op_type; }
};

struct ValueInfo {
  Port port;
  std::string refused_type;  // As "float8e5m2" or "optional", if inferry has no such type.
};

struct GraphProto {
  std::vector<NodeProto> nodes;  // After link(), each follows those that it reads.
  ByName<StoredTensor> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

// The version of each domain.
using Opsets = ByName<int64_t>;

struct FunctionProto {
  std::string name;
  std::string domain;
  std::string overload;
  Opsets opsets;
  GraphProto body;
  std::vector<AttributeProto> defaults;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  std::vector<FunctionProto> functions;
  size_t weight_bytes = 0;
  int64_t node_count = 0;  // In every graph and function.
};

ModelProto parse_model(const FileBytes& bytes, const std::filesystem::path& file);

// Orders every graph's nodes, and finds the rule or function behind each. Throws on a cycle, and on a name that is
// defined twice or never.
void link(ModelProto& model);

}  // namespace inferry::onnx
