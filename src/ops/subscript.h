#pragma once

#include <optional>

#include "ops/compose.h"
#include "ops/movement.h"

namespace inferry {

// Slicing and indexing composed from common ops. Axes are in [0, rank), and bounds are int64 scalars.

// Element `position` of an integer tensor in row-major order, as an int64 scalar. Where the tensor was stacked from
// parts it comes from its own part, so that what is known of it is not lost beside an element that is unknown.
Value element_at(Builder& b, Value x, int64_t position);
// The number in an integer of one element, if it is known.
std::optional<int64_t> known(Value x);

// Gathers the cuts of several axes into one Slice.
class Cuts {
 public:
  Cuts(Builder& b, Value x) : b_(b), x_(x) {}

  void add(int axis, Value start, Value end, int64_t step = 1);
  Value apply() const;

 private:
  Builder& b_;
  Value x_;
  Slice op_;
  Values starts_;
  Values ends_;
};

// A Python subscript with one item for each of `steps`. Bit i of each mask is about item i.
struct Subscript {
  static constexpr int64_t kMostItems = 32;
  Value starts;  // Integer vectors.
  Value ends;
  std::vector<int64_t> steps;
  uint64_t open_start = 0;
  uint64_t open_end = 0;
  uint64_t ellipsis = 0;
  uint64_t new_axis = 0;
  uint64_t single = 0;  // An index, which takes its axis away.
};
Value subscripted(Builder& b, Value x, const Subscript& subscript);

// x, with `update` broadcast into the elements that `choose` takes from any tensor of its shape.
Value assigned(Builder& b, Value x, FunctionRef<Value(Value)> choose, Value update);

// Cuts x into `count` equal parts.
Values split_evenly(Builder& b, Value x, int axis, int64_t count);
// Cuts x into `count` parts by a vector of sizes, one of which may be -1 for whatever is left.
Values split_with_rest(Builder& b, Value x, int axis, Value sizes, int64_t count);

// Gathers along `axis`, where x and the indices share their first `batch_axes` axes.
Value gather_batches(Builder& b, Value x, Value indices, int axis, int batch_axes);
// Moves each element `shift` places on, and those at the end round to the start.
Value rolled(Builder& b, Value x, int axis, Value shift);

}  // namespace inferry
