#pragma once

#include "formats/tensorflow/meta_graph.h"
#include "formats/tensorflow/scope.h"

namespace inferry::tensorflow {

// How many nodes one import of the model may expand to.
int64_t import_budget(const GraphFile& file);

// Runs the restore op on the checkpoint at `prefix`, and then the init op, which may read files below `folder`.
// Either path is empty if there is none.
StoredCells initialize(const MetaGraph& meta, const std::filesystem::path& prefix, const std::filesystem::path& folder);

// The cells that some signature may write, with the values that they start from.
TensorMap written_cells(const MetaGraph& meta, const StoredCells& stored);

// What the outputs of a signature need, given its inputs.
Needs needs_of(const GraphDef& graph, const Signature& signature, Controls controls);

}  // namespace inferry::tensorflow
