#pragma once

#include "formats/tensorflow/needs.h"

namespace inferry::tensorflow {

// One tf.cond, tf.switch_case or tf.while_loop that is spread over Switch, Merge, Enter and Exit nodes.
struct Region {
  enum class Kind : uint8_t { conditional, indexed, loop };
  struct Result {
    int node = 0;                // A Merge, or a loop's Exit.
    std::vector<Edge> branches;  // The Merge's inputs: for false and true, or by index.
    int state = 0;               // Which of them the Exit gives.
  };
  struct State {
    int merge = 0;
    Edge first;
    Edge next;
  };

  Kind kind = Kind::conditional;
  Edge condition;  // For a loop, its LoopCond.
  std::vector<Result> results;
  std::vector<State> states;
  std::vector<int> needs;  // The nodes outside that it reads.
};

// Finds the regions among the needed nodes of a graph.
class Regions {
 public:
  explicit Regions(const Needs& needs);

  // The region that the node is a result of, or null.
  const Region* ending_in(int node) const;

 private:
  class Finder;

  std::vector<Region> regions_;
  std::unordered_map<int, size_t> by_result_;
};

// The op without the "Ref" of its form for variables.
std::string_view plain_op(const NodeDef& node);

}  // namespace inferry::tensorflow
