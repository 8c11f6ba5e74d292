#pragma once

#include <filesystem>

#include "formats/tensorflow/cells.h"
#include "formats/tensorflow/regions.h"

namespace inferry::tensorflow {

class Checkpoint;

// What all the scopes of one import share.
struct Import {
  const Library& library;
  Cells cells;
  int64_t budget = 0;  // Counts down the nodes that may still be imported.
  int depth = 0;
  // Set only while the model is loaded, since nothing reads its files after that.
  const Checkpoint* checkpoint = nullptr;
  const std::filesystem::path* folder = nullptr;
};

// Imports the needed nodes of a graph or of a function's body, and holds their outputs.
class Scope {
 public:
  Scope(Import& import, Needs needs);

  void feed(Edge edge, Value value) { fed_[edge] = value; }
  // Imports these nodes, each after those that it depends on.
  void run(Builder& builder, const std::vector<int>& nodes);
  Items evaluate(Builder& builder, const std::vector<Edge>& edges);
  // The output of a node that has run.
  Item item(Edge edge) const;
  // The same, with a variable replaced by its present value.
  Item read(Edge edge) const;

  // Imports the body of a function. A result that `wanted` leaves out is an empty Item.
  Items call(Builder& builder, const Items& arguments, const std::vector<bool>& wanted);

  Import& import() const { return import_; }
  Cells& cells() const { return import_.cells; }
  std::vector<CallNeeds> calls_of(const NodeDef& node) const;

 private:
  struct Outputs {
    Items items;
    Item others;  // What any further output is.
  };
  class Nested;

  void set(int node, Outputs outputs);
  void run_node(Builder& builder, int node);
  void run_region(Builder& builder, const Region& region);
  Items run_conditional(Builder& builder, const Region& region);
  Items run_loop(Builder& builder, const Region& region);

  Import& import_;
  Needs needs_;
  const std::vector<NodeDef>& nodes_;
  Regions regions_;
  std::map<Edge, Value> fed_;
  std::vector<std::optional<Outputs>> outputs_;
  std::vector<int> done_;  // In order, so that those of a body can be forgotten.
};

Origin origin_of(const NodeDef& node);

}  // namespace inferry::tensorflow
