#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `embed` step: pools an output into one vector.
OutputStep make_embed_step(const Setting& setting, const Port& port, Scope& scope);

}  // namespace inferry::pipeline
