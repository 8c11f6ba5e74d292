#pragma once

#include "graph/builder.h"

namespace inferry {

// (x, faults) gives x, or the error `cause` if any of the booleans is true.
struct Check {
  static constexpr std::string_view name = "Check";
  std::string cause;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Check&) const = default;
};

// The same, without a node if the faults are known to be false.
Value unless(Builder& b, Value x, Value faults, std::string cause);

}  // namespace inferry
