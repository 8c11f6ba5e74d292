#pragma once

#include "convert/target.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduce.h"

namespace inferry::conversion {

// What ops are made of where a format lacks them. Each gives nothing if it has no such form.

// The rules for ops that neither format has, and for those that have a plainer form. They come before a format's own.
std::vector<Rule> common_rules();

Values spelled_out(const Site& s, const Unary& op);
Values spelled_out(const Site& s, const Binary& op);
Values spelled_out(const Site& s, const Normalize& op);
Values spelled_out(const Site& s, const Pad& op);

// The node computed in another type: its inputs of type `from` are cast, and its outputs cast back.
Values computed_in(const Site& s, ElementType from, ElementType to);

// A Pad's amounts for every axis, before and after.
std::pair<Value, Value> padding_of_every_axis(const Site& s, const Pad& op);
// Whether a mirrored Pad is known to crop, or to reach further than the formats allow.
bool is_unusual_mirror(const Site& s, const Pad& op);

// A RoiPool's regions, as rows of the batch index and the corners.
Value indexed_regions(const Site& s);

// Constant sizes that give a Reshape's output, where a 0 copies the input's size, if there are any.
std::optional<Integers> constant_sizes(const Dims& input, const Dims& output);

}  // namespace inferry::conversion
