#pragma once

#include "graph/graph.h"

namespace inferry {

// Where all that read a value take the same part of it, computes only that part, as far back as that holds. So a
// transformer's last layer works on the class token alone, and a layer before a strided 1 x 1 on the pixels it keeps.
Graph skip_unread_parts(Graph graph);

}  // namespace inferry
