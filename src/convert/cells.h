#pragma once

#include "passes/rewrite.h"

namespace inferry::conversion {

// A Scan whose body is an LSTM, GRU or simple cell, masked or not, becomes a Recurrent.
Values recognise_recurrent(const Patch& p);

}  // namespace inferry::conversion
