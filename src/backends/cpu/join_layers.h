#pragma once

#include "graph/graph.h"

namespace inferry::cpu {

// Joins the recurrent layers that can run at the same time, such as two directions, and tells each whether anything
// reads its output at every step.
Graph join_layers(Graph graph);

}  // namespace inferry::cpu
