#pragma once

#include "formats/tensorflow/needs.h"

namespace inferry::tensorflow {

// One tf.cond or tf.while_loop of TensorFlow 1, which is spread over Switch, Merge, Enter and Exit nodes.
struct Region {
  struct Result {
    int node = 0;      // A conditional's Merge, or a loop's Exit.
    int position = 0;  // Of the Merge's input that is taken if the condition holds, or of the Exit's state.
  };
  struct State {
    int merge = 0;
    Edge first;
    Edge next;
  };

  bool is_loop = false;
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
