#pragma once

#include <span>
#include <vector>

#include "serving/model.h"

// Joins runs along their first axis, and takes their results apart again. Whether the model keeps rows apart is for
// the caller to ask.

namespace inferry::serving {

// The first size that all its inputs but the scalars share. 0 if there is none, and then it cannot be merged.
int64_t count_rows(const Inference& inference);

// Whether they differ in nothing but their rows. Both must have some.
bool can_merge(const Inference& a, const Inference& b);

Inference merge(std::span<const Inference* const> parts);

// Each part's own rows. Throws unless every output has all of the rows.
std::vector<TensorMap> split(const TensorMap& outputs, std::span<const Inference* const> parts);

}  // namespace inferry::serving
