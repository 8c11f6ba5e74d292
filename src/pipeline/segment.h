#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `segment` step: gives each pixel of the picture its class.
OutputStep make_segment_step(const Setting& setting, const Port& port, Scope& scope);

}  // namespace inferry::pipeline
