#pragma once

#include <optional>

#include "graph/builder.h"

namespace inferry {

// Whether the elements are 0, 1, 2 and so on.
bool counts_from_zero(Value value);

// The integers in a Loop's body that go up by one at each turn, and the trip count that follows from them.
class Counters {
 public:
  // `loop_inputs` are the Loop node's.
  Counters(const Graph& body, const Values& loop_inputs);

  // Whether this state, by its position among the body's inputs, is a counter.
  bool is_counter(int position) const;
  // Whether the value is 0 at the first turn, 1 at the second, and so on.
  bool is_turn_number(Value value) const;

  // The number of turns as an int64 scalar, if the body's condition only compares counters with limits. `outside` gives
  // the value outside the loop of one that never changes, and null for any other.
  std::optional<Value> trip_count(Builder& b, FunctionRef<Value(Value)> outside) const;

 private:
  // A counter among the body's inputs, plus a number.
  struct Offset {
    int position;
    int64_t plus;
  };
  std::optional<Offset> offset_of(Value value) const;
  // The same, from any input.
  std::optional<Offset> offset_from_input(Value value) const;

  const Graph& body_;
  const Values& loop_inputs_;
};

}  // namespace inferry
