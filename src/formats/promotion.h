#pragma once

#include "inferry/element_type.h"

namespace inferry {

// The narrowest type that holds both, where a float goes before any integer.
// `past_int64` stands in for a type that would hold both uint64 and a signed one.
ElementType promoted(ElementType a, ElementType b, ElementType past_int64);

}  // namespace inferry
