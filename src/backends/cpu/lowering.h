#pragma once

#include "graph/graph.h"
#include "runtime/weight_store.h"

namespace inferry::cpu {

// Replaces the nodes of a simplified graph with the CPU's kernels wherever there is one; the rest keep their reference
// evaluation. `store` must outlive the result.
Graph lower(Graph graph, WeightStore& store);

}  // namespace inferry::cpu
