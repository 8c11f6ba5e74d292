#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `tag` step: gives a label to each token, word or entity of a text.
OutputStep make_tag_step(const Setting& setting, const Port& port, Scope& scope);

}  // namespace inferry::pipeline
