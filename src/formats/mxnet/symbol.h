#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "formats/mxnet/attributes.h"

namespace inferry::mxnet {

// One output of a node.
struct Entry {
  int node = 0;
  int index = 0;

  auto operator<=>(const Entry&) const = default;
};

struct Symbol;

struct SymbolNode {
  std::string op;  // By today's name. A variable has none.
  std::string name;
  AttributeMap attributes;
  std::vector<Entry> inputs;
  std::vector<Symbol> subgraphs;

  bool is_variable() const { return op.empty(); }
};

// A -symbol.json of any generation, brought up to date. A loss layer has lost its label, which inference never reads.
struct Symbol {
  std::vector<SymbolNode> nodes;
  std::vector<Entry> heads;

  // The nodes that `wanted` needs, each after its inputs, in MXNet's own order. It does not look behind `is_given`.
  std::vector<int> nodes_for(const std::vector<Entry>& wanted, FunctionRef<bool(Entry)> is_given) const;
  std::vector<int> nodes_for_heads() const;
};

Symbol parse_symbol(std::string_view text);

}  // namespace inferry::mxnet
