#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `text` step: cleans a text, splits it, and gives the tokens' ids, or for a string input the tokens themselves.
ItemStep make_text_step(const Setting& setting, const Port& port);

// The `length` step: how many positions of a text input are not padding.
DerivedStep make_length_step(const Setting& setting, const Port& port, const Scope& scope);

// The `mask` step: 1 at each of those positions, and 0 at padding.
DerivedStep make_mask_step(const Setting& setting, const Port& port, const Scope& scope);

}  // namespace inferry::pipeline
