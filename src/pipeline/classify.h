#pragma once

#include "pipeline/setting.h"
#include "pipeline/steps.h"

namespace inferry::pipeline {

// The `classify` step: turns one score for each class into the likeliest classes, with their labels.
OutputStep make_classify_step(const Setting& setting, const Port& port);

}  // namespace inferry::pipeline
