#pragma once

#include "formats/keras/call.h"
#include "inferry/signature.h"

namespace inferry::keras {

// What has no rule among these layers and those within them.
std::vector<UnsupportedOp> unsupported_among(std::vector<const Layer*> layers);

// Adds the calls of a model's layers that `fetches` need, given `feeds`, and returns one tensor for each fetch.
// Throws naming every unsupported layer among them at once, or the inputs that are missing.
Flows import_network(Import& import, const Layer& model, std::map<Reference, Flow> feeds,
                     const std::vector<Reference>& fetches);

}  // namespace inferry::keras
