#pragma once

#include "passes/rewrite.h"

namespace inferry {

// every_h[-1] -> the last h, which spares a forward layer the writing of all the others.
Values take_last_state(const Patch& p);

// A forward layer on reversed steps -> a reverse layer, which shares its inputs with the other direction.
Values read_backwards(const Patch& p);

}  // namespace inferry
