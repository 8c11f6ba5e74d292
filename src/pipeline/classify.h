#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `classify` step: turns one score for each class into the likeliest classes, with their labels.
OutputStep make_classify_step(const Setting& setting, const Port& port, Scope& scope);

}  // namespace inferry::pipeline
