#pragma once

#include <functional>

#include "graph/builder.h"

namespace inferry {

// (condition, captures...). Runs bodies[0] if the condition's one element is true, else bodies[1], on the captures.
struct If {
  static constexpr std::string_view name = "If";
  static constexpr OpTraits traits{.makes_outputs = true};
  Bodies bodies;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const If&) const = default;
};

// (most turns, condition, state..., captures...) gives the last state. While the condition holds, the body maps
// (turn, state..., captures...) to (condition, state...). The state's sizes may change from turn to turn; its ranks
// not. A value that is collected over the turns is a list in the state.
struct Loop {
  static constexpr std::string_view name = "Loop";
  static constexpr OpTraits traits{.makes_outputs = true};
  Bodies bodies;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Loop&) const = default;
};

// The callbacks below add a body's nodes to the builder that they are given, and may use any value from outside it.
// They may be called more than once, or not at all.

// A constant condition adds only its branch. Branches that differ in rank need a constant condition.
using BranchBuilder = std::function<Values(Builder& body)>;
Values build_if(Builder& builder, Value condition, const BranchBuilder& if_true, const BranchBuilder& if_false);

// `most_turns` is an int64 and `condition` a boolean, of one element each. `body` returns the next condition and state.
using LoopBuilder = std::function<Values(Builder& body, Value turn, const Values& state)>;
Values build_loop(Builder& builder, Value most_turns, Value condition, const Values& state, const LoopBuilder& body);

}  // namespace inferry
