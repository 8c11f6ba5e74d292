#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "inferry/tensor.h"

namespace inferry::python {

// A tensor on the object's own memory, if that is dense, aligned and of a numeric type. Release it with the GIL.
std::optional<Tensor> borrow_buffer(nanobind::handle object);

// Takes what _arrays.for_engine() returns: such a buffer, a tuple of a shape and strings, or a list of either.
Tensor to_tensor(nanobind::handle prepared);

// A NumPy array that keeps the tensor's memory alive, or a list of them. bfloat16 becomes float32.
nanobind::object to_array(Tensor tensor);

}  // namespace inferry::python
