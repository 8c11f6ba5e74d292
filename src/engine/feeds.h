#pragma once

#include "graph/type.h"
#include "inferry/error.h"
#include "inferry/signature.h"

namespace inferry {

bool fits_shape(const Port& port, const Tensor& tensor);
// Throws, naming the input and what it should be, unless `tensor` fits the declaration.
void check_feed(const Port& port, const Tensor& tensor);

// TensorFlow never holds a feed to its placeholder's shape, and its own examples count on that. Two such liberties are
// allowed: any number of rows, and any rank where a row is one number. This is the port that `tensor` is then held to.
Port with_any_rows(Port port, const Tensor& tensor);
// Whether that could let a tensor in which the port itself refuses.
bool limits_rows(const Port& port);

Error unknown_tensor(std::string_view name);

// What a Program may assume of an input: the sizes that the model declares, and a symbol for each of the others.
Type declared_type(ElementType element, const Shape& declared);

}  // namespace inferry
