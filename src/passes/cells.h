#pragma once

#include "passes/rewrite.h"

namespace inferry {

enum class Purpose : uint8_t {
  writing,  // Any cell will do, and the layer takes just the steps that the loop does.
  running,  // Only a layer that needs no more products than the loop. It masks spare steps, so that its sizes are
            // known.
};

// A Scan whose body is an LSTM, GRU or simple cell, masked or not, becomes a Recurrent.
Rule recurrent_rule(Purpose purpose);

// A Scan's collected values, with zeros for the entries from `turns` up to `length`.
Value padded_to_length(Builder& b, Value collected, Value turns, Value length);

}  // namespace inferry
