#pragma once

#include "convert/target.h"
#include "ops/scan.h"

namespace inferry::conversion {

// A loop as both formats have it. It is a Loop whose body gives more values after the state, each of which comes out
// stacked over the turns.
struct StackingLoop {
  static constexpr std::string_view name = "Loop";
  static constexpr OpTraits traits = kNeverEvaluated;
  int states = 0;
  std::vector<Type> outputs;
  Bodies bodies;

  void infer(Infer& in) const;
  bool operator==(const StackingLoop& other) const { return this == &other; }
};

// Makes every Loop and Scan a StackingLoop. A list that is read from a tensor, or only collected into one, goes.
Graph without_loop_lists(Graph graph);

// What build_scan() does, as a StackingLoop of `turns` turns. The states are matrices, which may gain rows.
Values stepping_loop(Builder& b, Value turns, const Values& state, const Values& sequences, const ScanBuilder& body);

}  // namespace inferry::conversion
