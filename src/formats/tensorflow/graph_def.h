#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file_bytes.h"
#include "inferry/tensor.h"

namespace inferry::tensorflow {

// One output of a node, by its position in the graph.
struct Edge {
  int node = 0;
  int index = 0;

  auto operator<=>(const Edge&) const = default;
};

// The field numbers of an AttrValue, which its ListValue shares up to `tensor`.
enum class AttributeKind : uint8_t { list = 1, text, integer, real, flag, type, shape, tensor, placeholder, function };

// An AttrValue. It holds either one value or a list of them.
struct Attribute {
  std::optional<AttributeKind> kind;  // Absent for an empty list.
  bool is_list = false;
  std::vector<int64_t> integers;  // Flags and types too.
  std::vector<float> reals;
  std::vector<std::string_view> bytes;  // Texts, encoded shapes and tensors, and the names of functions.

  size_t size() const { return integers.size() + reals.size() + bytes.size(); }
};

// The result refers to `message`.
Attribute parse_attribute(std::string_view message);

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<Edge> inputs;
  std::vector<int> controls;
  std::vector<std::pair<std::string, std::string>> attributes;  // Encoded, since most are never read.
  std::optional<Tensor> content;  // A Const's value, in place of the attribute, if the file spells it out.

  // Empty if there is none.
  Attribute attribute(std::string_view key) const;
};

// A model's graph, or a function's body. The arguments of a function are its first nodes.
struct GraphDef {
  std::vector<NodeDef> nodes;
  std::unordered_map<std::string_view, int> by_name;
  int argument_count = 0;
  std::vector<Edge> results;
  std::vector<int> effects;  // Nodes that a call runs even if no result needs them.

  // "node" or "node:index".
  std::optional<Edge> find(std::string_view tensor) const;
};

// A model's functions. Each is parsed when it is first asked for, since most are for training or for Python.
class Library {
 public:
  void add(std::string_view function_def);
  bool contains(std::string_view name) const { return functions_.contains(name); }
  int64_t bytes() const { return bytes_; }
  // Thread-safe. Throws if there is none.
  const GraphDef& get(std::string_view name) const;

 private:
  struct Function {
    std::mutex parsing;
    std::string message;
    std::optional<GraphDef> body;
  };
  std::map<std::string, std::unique_ptr<Function>, std::less<>> functions_;
  int64_t bytes_ = 0;
};

// A GraphDef message.
struct GraphFile {
  GraphDef graph;
  Library library;
  int64_t producer = 0;  // The version of TensorFlow's graph format.
};

// `message` lies in `bytes`. Its constants are released as they are decoded.
GraphFile parse_graph(const FileBytes& bytes, std::string_view message);

// The key and the value of an entry in a protobuf map of strings to strings or messages.
std::pair<std::string_view, std::string_view> parse_entry(std::string_view message);
// The last field of this number, which is a string or a message. Empty if there is none.
std::string_view field_of(std::string_view message, uint32_t number);
std::vector<std::string_view> fields_of(std::string_view message, uint32_t number);

}  // namespace inferry::tensorflow
