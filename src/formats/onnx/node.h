#pragma once

#include <initializer_list>

#include "formats/onnx/scope.h"
#include "formats/rule.h"

namespace inferry::onnx {

// A node as its rule sees it. The import fails if the rule leaves an attribute or a trailing input unread.
class OnnxNode final : public NodeInputs {
 public:
  OnnxNode(Builder& builder, Scope& scope, const NodeProto& proto);
  Values import();

  int64_t opset() const { return proto_.opset; }
  int input_count() const { return static_cast<int>(proto_.inputs.size()); }
  int output_count() const { return static_cast<int>(proto_.outputs.size()); }
  bool has_input(int index) { return static_cast<bool>(argument(index)); }
  bool has_output(int index) const { return index < output_count() && !proto_.outputs[index].empty(); }

  // These give tensors, and refuse sequences.
  Value input(int index) override;
  Value optional_input(int index);
  Values inputs();
  // A tensor or a sequence.
  Value any_input(int index);
  // For what an opset moved from an attribute to an input: whichever the node has.
  std::optional<Integers> attribute_or_input(std::string_view name, int index);

  // Attributes. One without a fallback is required.
  bool has(std::string_view name) { return find(name) != nullptr; }
  void ignore(std::string_view name) { find(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  // A required number of things, at least 1 and small enough to multiply by another.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  int axis(std::string_view name, int rank, std::optional<int64_t> fallback = {});
  float real(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, const char* fallback = nullptr);
  // An absent list is empty.
  Integers integers(std::string_view name);
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  const Tensor& tensor(std::string_view name);
  const GraphProto& graph(std::string_view name);

  // What a string attribute stands for. The first option is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> options) {
    const std::string chosen = text(name, options.begin()->first);
    for (const auto& [spelling, meaning] : options) {
      if (chosen == spelling) return meaning;
    }
    refuse_value(name, chosen);
  }

  Values import_subgraph(Builder& builder, const GraphProto& graph, const Values& inputs) {
    return scope_.import_subgraph(builder, graph, inputs);
  }

 private:
  [[noreturn]] static void refuse_value(std::string_view name, const std::string& value);
  const AttributeProto* find(std::string_view name);
  Value argument(int index);
  void require_all_read() const;

  Scope& scope_;
  const NodeProto& proto_;
  std::vector<bool> attribute_read_;
  int inputs_read_ = 0;
};

// Like widened(), but gives the float32 that x was rounded from, if there was one. ONNX Runtime computes so.
Value unrounded(Builder& b, Value x);

}  // namespace inferry::onnx
