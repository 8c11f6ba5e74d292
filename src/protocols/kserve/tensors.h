#pragma once

#include <string>
#include <string_view>

#include "protocols/tensor_budget.h"

// KServe's names for types, and its binary form of a tensor.
namespace inferry::protocols::kserve {

std::string_view datatype_name(ElementType type);
ElementType parse_datatype(std::string_view name);

// Little-endian elements with no padding; each string follows its 32-bit length. The bytes must fill the shape.
Tensor decode_tensor(ElementType type, const Shape& shape, std::string_view bytes, TensorBudget& budget);
void append_tensor(std::string& bytes, const Tensor& tensor);

}  // namespace inferry::protocols::kserve
