#pragma once

#include "convert/target.h"
#include "ops/recurrent.h"

namespace inferry::conversion {

// Adds a format's own recurrent op, which reads the first `lengths` steps of each row of x and gives zeros after them.
// The lengths are int32, or null for every step. The outputs are laid out as Recurrent's.
using PaddedLayer = FunctionRef<Values(Value x, Value lengths)>;

// The Recurrent at this site, with its mask turned into lengths.
Values with_lengths(const Site& s, const Recurrent& op, PaddedLayer layer);

// The same, as forward Recurrents that take every step.
Values without_mask(const Site& s, const Recurrent& op);

inline std::string name_of(Direction direction) { return word_for(direction, {"forward", "reverse", "bidirectional"}); }

// The functions that the cell applies, in the order in which both formats list them.
std::vector<Unary> activations_of(const Recurrent& op);

// The Recurrent as a loop, for a cell that the format has no op for.
Values as_loop(const Site& s, const Recurrent& op);

}  // namespace inferry::conversion
