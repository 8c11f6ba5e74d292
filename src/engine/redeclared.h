#pragma once

#include <memory>

#include "graph/source.h"

namespace inferry {

// The same graph under other signatures. What their inputs declare takes the place of what the file does.
std::shared_ptr<const Source> redeclare(std::shared_ptr<const Source> source, std::vector<Signature> signatures);

// The same graph with other shapes for some inputs, and the outputs' shapes that follow. Throws if they cannot fit it.
std::shared_ptr<const Source> reshape_inputs(std::shared_ptr<const Source> source,
                                             const std::map<std::string, Shape>& shapes);

// A port for any tensor of the model, with as much of its type and shape as can be known before a run.
Port describe_tensor(const Source& source, const std::string& tensor);

}  // namespace inferry
