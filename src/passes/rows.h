#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

namespace inferry {

// Whether the graph is shown to compute row i of every output from row i of its inputs alone, so that calls may be
// joined along the first axis. The proof holds for any number of rows, and for the other sizes in `shapes`, one for
// each input. Scalar inputs belong to all rows. An op without a rule here counts as mixing rows.
bool keeps_rows_apart(const Graph& graph, std::span<const Shape> shapes);

// The types of a graph's values when every size is a number but for the count of rows.
class RowTypes {
 public:
  RowTypes(const Graph& graph, std::span<const Type> inputs) : types_(graph.infer_nodes(inputs)) {}

  const Type& operator()(Value value) const { return types_[value.node->position][value.index]; }

 private:
  std::vector<std::vector<Type>> types_;
};

// Whether a Scan runs until its longest row ends, and leaves each row alone once it has ended, as TensorFlow's
// dynamic_rnn does. Its count of turns then hangs on all the rows, yet changes no row's answer.
bool idles_after_each_row(const Node& scan, const RowTypes& types);

}  // namespace inferry
