#pragma once

#include "graph/graph.h"

namespace inferry::gpu {

// Nodes that the device computes in one go, between two visits to the host.
struct Piece {
  Graph graph;
  // By input: whether a Script is written for its value, and not only for its shape.
  std::vector<bool> deciding;
  // By output: whether only other pieces read it, so that it can stay on the device.
  std::vector<bool> resident;
};

// Decides where each node runs, in the bodies of the host's loops and branches too. Each of the fewest pieces that the
// device's nodes make is replaced by one node, with the op that `fuse` gives for it.
Graph place_nodes(const Graph& graph, FunctionRef<Op(Piece)> fuse);

}  // namespace inferry::gpu
