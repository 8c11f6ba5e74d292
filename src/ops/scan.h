#pragma once

#include "ops/control_flow.h"

namespace inferry {

// A loop whose body returns `collected` more values after the condition and the state. Gives the last state, and then
// each of those values stacked over the turns on a new first axis.
Values build_collecting_loop(Builder& builder, Value most_turns, Value condition, const Values& state, int collected,
                             const LoopBuilder& body);

// Steps along the first axis of `sequences`, which have one length. The body returns the next state and `collected`
// more values; the result is as above.
using ScanBuilder = std::function<Values(Builder& body, const Values& state, const Values& steps)>;
Values build_scan(Builder& builder, const Values& state, const Values& sequences, int collected,
                  const ScanBuilder& body);

}  // namespace inferry
