#pragma once

#include <string>
#include <string_view>

#include "inferry/tensor.h"

// Tensors as the text of Python's nested lists.
namespace inferry::serving {

// Takes JSON, and what Python adds to it: tuples, trailing commas, and numbers such as `1.` and `+2`. The result is
// float64.
Tensor parse_python_list(std::string_view text);

// As `str(array.tolist())`.
std::string print_python_list(const Tensor& tensor);

}  // namespace inferry::serving
