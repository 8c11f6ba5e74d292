#pragma once

#include "formats/mxnet/symbol.h"

namespace inferry::mxnet {

using Names = std::initializer_list<std::string_view>;
bool is_among(std::string_view name, Names names);
bool has_ending(std::string_view name, Names endings);

// The name that MXNet 1.9 has for an op, or for the one that computes the same in inference.
std::string_view current_name(std::string_view op);

// Whether the op's inputs after the first matter only in training.
bool is_loss_layer(std::string_view op);

// Whether an attribute only steers training, placement or the choice of a kernel.
bool is_note(std::string_view attribute);

// As list_outputs() has it: "conv1_output", "split0_output2", "rpn_score".
std::string output_name(const SymbolNode& node, int index);

// Finds tensors by their output_name(), or by their node's name with an optional ":N".
class TensorNames {
 public:
  explicit TensorNames(const Symbol& symbol);

  // The heads, each once. One whose name an earlier one has gets "_1", "_2" and so on.
  const std::vector<std::pair<std::string, Entry>>& outputs() const { return outputs_; }
  // Throws if several nodes have the name.
  std::optional<Entry> find(std::string_view name) const;

 private:
  std::optional<int> node_named(std::string_view name) const;

  const Symbol& symbol_;
  std::vector<std::pair<std::string, Entry>> outputs_;
  std::map<std::string, Entry, std::less<>> heads_;
  std::multimap<std::string_view, int> nodes_;
  std::map<std::string_view, int> variables_;
};

}  // namespace inferry::mxnet
