#pragma once

#include "graph/type.h"
#include "inferry/error.h"
#include "inferry/signature.h"

namespace inferry {

// Throws, naming the input and what it should be, unless `tensor` fits the declaration.
void check_feed(const Port& port, const Tensor& tensor);

Error unknown_tensor(std::string_view name);

// What a Program may assume of an input: the sizes that the model declares, and a symbol for each of the others.
Type declared_type(ElementType element, const Shape& declared);

}  // namespace inferry
