#pragma once

#include "passes/rewrite.h"

namespace inferry {

// Drops nodes that change nothing, and recognises what exporters spell out.
std::vector<Rule> simplification_rules();

// Those of the above that recognise activations.
std::vector<Rule> activation_rules();

// Drops data movement that other movement undoes, or that leaves its input as it was.
std::vector<Rule> movement_rules();

// Folds per-channel arithmetic (BatchNorm, bias) and padding into the convolutions and products beside them.
std::vector<Rule> folding_rules();

// Moves Transposes towards the outputs until they meet and cancel. This is what keeps a channels-first model
// channels-last from its first convolution to its last.
std::vector<Rule> layout_rules();

// Turns recurrent Loops into Scans, with all that does not depend on their state moved out.
std::vector<Rule> loop_rules();

// All of the above, until nothing changes.
Graph simplify(Graph graph);

// Turns every float32 elementwise node that a Chain can hold into one, as long as can be without computing twice.
Graph fuse_chains(const Graph& graph);

}  // namespace inferry
