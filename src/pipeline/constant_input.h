#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `constant` step: gives an input the same value on every run.
DerivedStep make_constant_step(const Setting& setting, const Port& port, const Scope& scope);

}  // namespace inferry::pipeline
