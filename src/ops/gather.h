#pragma once

#include "graph/op.h"

namespace inferry {

// (data, indices): replaces `axis` of the data with the axes of the int32 or int64 indices.
// An index outside the axis is an error.
struct Gather {
  static constexpr std::string_view name = "Gather";
  int axis = 0;
  bool negative_from_end = true;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Gather&) const = default;

  // The row that `index`, found at `position` among the indices, selects. Throws if there is none.
  int64_t checked_row(int64_t index, int64_t position, int64_t rows) const;
};

}  // namespace inferry
