#pragma once

#include "formats/mxnet/symbol.h"
#include "graph/builder.h"

namespace inferry::mxnet {

// The values of one symbol's tensors during an import.
// What MXNet keeps in 16-bit floats is computed in float32, and is rounded only by a Cast and when it is fetched.
class Scope {
 public:
  // `budget` is how many more nodes of subgraphs the whole import may take.
  Scope(Builder& builder, const Symbol& symbol, int64_t& budget)
      : builder_(builder), symbol_(symbol), budget_(budget) {}

  const Symbol& symbol() const { return symbol_; }
  bool has(Entry entry) const { return values_.contains(entry); }
  // The first value that an entry is given stays.
  void bind(Entry entry, Value value);
  // The nodes come after their inputs, and their variables are bound.
  void import(const std::vector<int>& nodes);
  Value fetch(Entry entry);

  Values import_subgraph(Builder& builder, const Symbol& subgraph, const Values& inputs);

 private:
  struct Bound {
    Value value;
    ElementType stored;  // Its type in MXNet.
  };

  const Bound& find(Entry entry) const;
  void import_node(int id);
  Error explained(const Error& error, const SymbolNode& node) const;

  Builder& builder_;
  const Symbol& symbol_;
  int64_t& budget_;
  std::map<Entry, Bound> values_;
};

}  // namespace inferry::mxnet
