#pragma once

#include "formats/tensorflow/graph_def.h"

namespace inferry::tensorflow {

// Where the output, or the list of outputs, of this name starts among all those of the node.
int first_output_named(const NodeDef& node, std::string_view name);

}  // namespace inferry::tensorflow
