#pragma once

#include "convert/target.h"
#include "graph/source.h"
#include "inferry/convert.h"

namespace inferry::conversion {

struct Traced {
  NamedGraph model;
  std::vector<std::string> notes;  // What was assumed.
};

// Imports one graph that serves every run. Where the engine would wait for the inputs, this looks for the rank, the
// flag or the branch that the rest of the model accepts.
Traced trace(const Source& source, const WriteOptions& options);

}  // namespace inferry::conversion
