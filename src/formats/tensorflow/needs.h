#pragma once

#include <set>

#include "base/function_ref.h"
#include "formats/tensorflow/graph_def.h"

namespace inferry::tensorflow {

// Whether control inputs are followed, or only what decides the values.
enum class Controls : uint8_t { followed, skipped };

// The nodes and outputs of a graph that some of its edges and nodes depend on.
class Needs {
 public:
  // What is behind a `fed` edge is not needed for it.
  Needs(const GraphDef& graph, Controls controls, std::set<Edge> fed = {})
      : graph_(&graph), controls_(controls), fed_(std::move(fed)), has_node_(graph.nodes.size()) {}

  void add(Edge edge);
  void add_node(int node);

  const GraphDef& graph() const { return *graph_; }
  Controls controls() const { return controls_; }
  bool is_fed(Edge edge) const { return fed_.contains(edge); }
  bool has(Edge edge) const { return edges_.contains(edge); }
  const std::vector<int>& nodes() const { return nodes_; }
  // The nodes that must run before this one.
  std::vector<int> predecessors(int node) const;

 private:
  const GraphDef* graph_;
  Controls controls_;
  std::set<Edge> fed_;
  std::set<Edge> edges_;
  std::vector<bool> has_node_;
  std::vector<int> nodes_;
};

// What a node needs of a function that it calls, and which of the results it takes.
struct CallNeeds {
  Needs needs;
  std::vector<bool> results;
};

// One for each function that the node calls: its branches in order, or a loop's condition and body.
std::vector<CallNeeds> calls_of(const Library& library, const Needs& caller, int node);

// Visits the needed nodes, and those needed in the functions that they call.
void visit_needed(const Library& library, const Needs& needs, FunctionRef<void(const NodeDef&)> visit);

}  // namespace inferry::tensorflow
