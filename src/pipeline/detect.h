#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `detect` step: turns a detector's outputs into labelled boxes in the picture's own pixels.
OutputStep make_detect_step(const Setting& setting, const Port& port, Scope& scope);

}  // namespace inferry::pipeline
