#pragma once

#include <limits>

#include "passes/rewrite.h"

namespace inferry {

// What is known of the elements of a value that comes out of a quantiser, NaN aside.
struct Grid {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  double step = 0;  // They are whole multiples of this, unless it is 0.

  // In steps. Infinite where there are none.
  double largest() const;
};
Grid grid_of(Value value);

// Keeps a quantised model's whole numbers in float32, where it stores them as integers only to read them back.
Values drop_integer_casts(const Patch& p);

}  // namespace inferry
